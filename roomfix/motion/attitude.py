"""Which way is up, and how far the robot has turned, from an IMU."""

import math
import statistics

import numpy as np
from vqf import VQF

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Quaternion
from roomfix.core.readings import Imu

_INTERVALS_TO_LEARN_RATE = 5
_LONGEST_GAP_S = 0.5


class Attitude:
    def __init__(self) -> None:
        self.stamp = -math.inf
        self.yaw = 0.0
        """Drifts freely: the magnetometer plays no part, since a building bends the field."""
        self._orientation = Quaternion()
        self._filter: VQF | None = None
        self._period = 0.0
        self._waiting: list[tuple[float, Imu]] = []

    @property
    def ready(self) -> bool:
        return self._filter is not None

    def feed(self, imu: Imu) -> None:
        interval, self.stamp = imu.stamp - self.stamp, imu.stamp
        if not 0 < interval < _LONGEST_GAP_S:
            return
        self._waiting.append((interval, imu))
        if self._filter is None:
            if len(self._waiting) < _INTERVALS_TO_LEARN_RATE:
                return
            self._period = max(statistics.fmean(interval for interval, _ in self._waiting), 1e-3)
            self._filter = VQF(self._period)
        for interval, waiting in self._waiting:
            # VQF assumes a fixed period. Scaling the rate keeps the angle right when stamps are uneven.
            rate = np.asarray(waiting.angular_velocity, float) * (interval / self._period)
            self._filter.update(rate, np.array(waiting.acceleration, float))
        self._waiting.clear()
        w, x, y, z = self._filter.getQuat6D().tolist()
        self._orientation = Quaternion(x, y, z, w)
        self.yaw = self._orientation.yaw

    def level(self, vector: Floats) -> Floats:
        """A vector of the base frame, as a level robot with the same yaw would measure it."""
        # Plain floats: NumPy is slower on three numbers.
        (i, j, k, w), (x, y, z) = self._orientation, vector.tolist()
        a, b, c = 2 * (j * z - k * y), 2 * (k * x - i * z), 2 * (i * y - j * x)
        x, y, z = x + w * a + j * c - k * b, y + w * b + k * a - i * c, z + w * c + i * b - j * a
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([cos * x + sin * y, cos * y - sin * x, z])
