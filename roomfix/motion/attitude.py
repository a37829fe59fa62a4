"""Tilt and yaw from an IMU: the VQF orientation filter, with its tilt shrunk to what the IMU can resolve.

A robot on wheels keeps the tilt of its IMU's mount, and shakes. An IMU that samples the shaking too slowly
reports a tilt that wanders by degrees, and each degree moves a microtesla between the field's components. So
the filter's tilt counts only as far as it exceeds its own noise. The rest is the long-term mean of gravity.
"""

import math
import statistics

import numpy as np
from vqf import VQF

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Quaternion
from roomfix.core.readings import Imu

Vector = tuple[float, float, float]
VERTICAL = (0.0, 0.0, 1.0)

_INTERVALS_TO_LEARN_RATE = 5
_LONGEST_GAP_S = 1.0
_FILTER_TIME_S = 3.0
"""VQF's default time constant, over which the accelerometer corrects the gyro."""
_MEAN_TIME_S = 300.0
"""Long enough to average the shaking of a 2 Hz IMU to a quarter of a degree."""
_NOISE_TIME_S = 30.0
"""Ten of the filter's time constants, which measures a variance to about a third."""
_RESOLVED, _UNRESOLVED = 0.4, 0.6
"""The tilt's predicted noise over its observed spread. Noise alone gives over 0.6, a walk under 0.4."""


class Attitude:
    def __init__(self) -> None:
        self.stamp = -math.inf
        self.yaw = 0.0
        """Drifts freely: the magnetometer plays no part, since a building bends the field."""
        self.up = VERTICAL
        """The vertical, as a unit vector in the base frame."""
        self.is_too_slow = False
        self._tilt = _Tilt()
        self._filter: VQF | None = None
        self._period = 0.0
        self._waiting: list[tuple[float, Imu]] = []

    @property
    def ready(self) -> bool:
        return self._filter is not None

    def feed(self, imu: Imu) -> None:
        interval, self.stamp = imu.stamp - self.stamp, imu.stamp
        self.is_too_slow = _LONGEST_GAP_S <= interval < math.inf
        if not 0 < interval < _LONGEST_GAP_S:
            return
        self._waiting.append((interval, imu))
        if self._filter is None:
            if len(self._waiting) < _INTERVALS_TO_LEARN_RATE:
                return
            self._period = max(statistics.fmean(interval for interval, _ in self._waiting), 1e-3)
            self._filter = VQF(self._period, tauAcc=_FILTER_TIME_S)
        for interval, waiting in self._waiting:
            # VQF assumes a fixed period. Scaling the rate keeps the angle right when stamps are uneven.
            rate = np.asarray(waiting.angular_velocity, float) * (interval / self._period)
            self._filter.update(rate, np.array(waiting.acceleration, float))
            self._tilt.feed(waiting, interval)
        self._waiting.clear()
        w, x, y, z = self._filter.getQuat6D().tolist()
        self.yaw = Quaternion(x, y, z, w).yaw
        self.up = self._tilt.shrink(2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y))

    @property
    def mean_up(self) -> Vector:
        """The vertical over the last minutes, which is the tilt of the IMU's mount."""
        return self._tilt.mean

    def level(self, vector: Floats) -> Floats:
        """A vector of the base frame, as a level robot with the same yaw would measure it."""
        return np.array(levelled(self.up, *vector.tolist()))


def levelled(up: Vector, x: float, y: float, z: float) -> Vector:
    """Takes roll and pitch out of a vector. Plain floats, since NumPy is slower on three numbers."""
    up_x, up_y, up_z = up
    cos_pitch = max(math.hypot(up_y, up_z), 1e-9)
    height = up_x * x + up_y * y + up_z * z
    return (x - up_x * height) / cos_pitch, (up_z * y - up_y * z) / cos_pitch, height


class _Tilt:
    """Shrinks the filter's vertical towards the mean direction of gravity, by its signal-to-noise ratio."""

    def __init__(self) -> None:
        self._mean = (0.0, 0.0, 0.0)
        self._seconds = self._share = self._noise = self._variance = 0.0
        self._rates = (0.0, 0.0, 0.0, 0.0)

    def feed(self, imu: Imu, interval: float) -> None:
        self._seconds += interval
        share = interval / min(self._seconds, _MEAN_TIME_S)
        (x, y, z), (a, b, c) = self._mean, imu.acceleration.tolist()
        self._mean = x + share * (a - x), y + share * (b - y), z + share * (c - z)
        # Motion that the IMU resolves is smooth, so second differences hold noise: six times its variance.
        (roll, pitch, _), (roll_1, pitch_1, roll_2, pitch_2) = imu.angular_velocity.tolist(), self._rates
        white = ((roll - 2 * roll_1 + roll_2) ** 2 + (pitch - 2 * pitch_1 + pitch_2) ** 2) / 6
        self._rates = roll, pitch, roll_1, pitch_1
        self._share = interval / min(self._seconds, _NOISE_TIME_S)
        self._noise += self._share * (white * interval * _FILTER_TIME_S - self._noise)

    @property
    def mean(self) -> Vector:
        (x, y, z), gravity = self._mean, math.hypot(*self._mean)
        return (x / gravity, y / gravity, z / gravity) if gravity else VERTICAL

    def shrink(self, x: float, y: float, z: float) -> Vector:
        mean_x, mean_y, mean_z = self.mean
        x, y, z = x - mean_x, y - mean_y, z - mean_z
        self._variance += self._share * (x * x + y * y + z * z - self._variance)
        ratio = math.sqrt(self._noise / (self._variance + 1e-12))
        gain = min(max((_UNRESOLVED - ratio) / (_UNRESOLVED - _RESOLVED), 0.0), 1.0)
        x, y, z = mean_x + gain * x, mean_y + gain * y, mean_z + gain * z
        length = math.hypot(x, y, z) or 1.0
        return x / length, y / length, z / length
