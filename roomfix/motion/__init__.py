"""How the robot moved, from wheels or from an IMU."""
