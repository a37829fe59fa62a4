"""Room, pose and range for robots without a lidar."""
