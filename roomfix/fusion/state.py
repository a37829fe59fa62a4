"""What each EKF estimates, by position in its state vector."""

X, Y, YAW = 0, 1, 2
POSITION, POSE = slice(0, 2), slice(0, 3)

SCALE = 3
"""True metres for each reckoned one."""
DRIFT = 4
"""Radians a metre that dead reckoning misses."""
SLIP = 5
"""Radians between facing and going."""
MOTION = slice(3, 6)

BIAS = slice(6, 9)
GAIN = slice(9, 12)
"""Beyond one."""
LEVER = 12
"""Metres that the magnetometer sits ahead of the base."""
FIELD_ERROR = slice(13, 16)
"""The field map's error here, in standard deviations. It persists, so it is not believed twice."""
VIEW_ERROR = slice(16, 19)
"""Likewise the error of matching frames to the survey's: in x, y and yaw."""
PASS_ERROR = slice(19, 21)
"""Likewise how far off, in x and y, the passes of a rough map lie here."""

SIZE = 21
