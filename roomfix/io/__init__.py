"""Bags, photos, tables and the intake of ROS messages, without rclpy."""
