"""Reads rosbag2 and ROS 1 recordings, whole or damaged."""
