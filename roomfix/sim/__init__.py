"""A simulated building and robot, with the truth."""
