"""Recordings, photos, tables and the validation of ROS messages, without rclpy."""
