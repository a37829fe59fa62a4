"""Decodes ROS messages and follows TF, whether rclpy or a bag delivered them."""
