"""A tilt-compensated compass: which way the robot faces, by its magnetometer."""

import math

from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, MagneticField
from roomfix.motion.attitude import Attitude

_STALE_S = 0.5
_LEAST_LEVEL_SHARE = 0.05
"""Where the field is nearly vertical, its direction on the floor is noise."""


class Compass:
    """Tilt-compensated where there is an IMU; a robot without one is taken to be level."""

    def __init__(self) -> None:
        self._attitude = Attitude()
        self._field: MagneticField | None = None

    def feed(self, reading: Imu | MagneticField) -> None:
        if isinstance(reading, Imu):
            self._attitude.feed(reading)
        else:
            self._field = reading

    def heading(self, stamp: float, turn: float = 0.0) -> float | None:
        """Counter-clockwise from magnetic east, of something turned by `turn` on the base."""
        if self._field is None or abs(stamp - self._field.stamp) > _STALE_S:
            return None
        field = self._field.field
        forward, left, up = (self._attitude.level(field) if self._attitude.ready else field).tolist()
        if math.hypot(forward, left) <= _LEAST_LEVEL_SHARE * abs(up):
            return None
        return wrap(math.atan2(forward, left) + turn)
