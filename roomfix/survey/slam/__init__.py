"""Graph SLAM: a survey's path from odometry and loop closures, where there is no reference."""
