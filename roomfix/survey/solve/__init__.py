"""A survey's path from the drive alone: a pose graph over odometry and the places passed twice."""
