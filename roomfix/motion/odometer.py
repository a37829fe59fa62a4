"""Dead reckoning from whichever of odometry and steps there is."""

import math
from bisect import bisect_left
from collections import deque
from enum import IntEnum

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Imu, MagneticField, Odometry
from roomfix.motion.attitude import Attitude, Vector, levelled
from roomfix.motion.steps import Pedometer

STALE_S = 1.0
"""A sensor that has been silent this long has stopped."""

HISTORY_S = 5.0
_EXTRAPOLATION_S = 0.2
_SPEED_WINDOW_S = 0.5
"""Long enough to span a burst of messages that are stamped on arrival."""
_MISTIMED_TURN = 0.1
"""Radians. A reading that is paired with a heading this far off misses the map by 2 µT."""


class Source(IntEnum):
    NONE = 0
    STEPS = 1
    ODOMETRY = 2


class Odometer:
    """Keeps one unbroken path, in a frame of its own, while sources come and go."""

    def __init__(self) -> None:
        self.pose = Pose2D()
        self.walked = Pose2D()
        """The path by steps alone, whatever the source."""
        self.attitude = Attitude()
        self.odometry: Odometry | None = None
        self._pedometer = Pedometer()
        self.walks = False
        """Whether the robot has ever made steps."""
        self._pose_at_odometry = Pose2D()
        self._history: deque[tuple[float, Pose2D]] = deque()

    def source(self, stamp: float) -> Source:
        if self.odometry and stamp - self.odometry.stamp < STALE_S:
            return Source.ODOMETRY
        # Wheels make no steps, so a quiet IMU means standing still only on a robot that has walked.
        if self.walks and self.has_imu(stamp):
            return Source.STEPS
        return Source.NONE

    def has_imu(self, stamp: float) -> bool:
        return stamp - self.attitude.stamp < STALE_S

    def feed(self, reading: Imu | Odometry) -> None:
        if isinstance(reading, Imu):
            self._walk(reading)
            return
        previous, self.odometry = self.odometry, reading
        if previous and not reading.jumped:
            # After a gap the odometry knows the whole way better than the steps that stood in for it.
            x, y, turn = previous.pose.step_to(reading.pose)
            self.pose = self._pose_at_odometry.compose(Pose2D(x * reading.scale, y * reading.scale, turn))
        if previous and reading.stamp - previous.stamp > STALE_S and not self.walks:
            self._history.clear()  # It holds a standstill that never was, and would make the return a leap.
        self._pose_at_odometry = self.pose
        self._remember(reading.stamp)

    def pose_at(self, stamp: float) -> Pose2D:
        """Within the last few seconds, or a moment ahead."""
        history = self._history
        if len(history) < 2:
            return self.pose
        later = len(history) - 1
        if stamp < history[-2][0]:
            later = max(bisect_left(history, stamp, key=lambda entry: entry[0]), 1)
        (start, before), (end, after) = history[later - 1], history[later]
        if stamp > end + _EXTRAPOLATION_S:
            return after
        share = min(max((stamp - start) / (end - start), 0.0), 3.0)
        return Pose2D(
            before.x + share * (after.x - before.x),
            before.y + share * (after.y - before.y),
            before.yaw + share * wrap(after.yaw - before.yaw),
        )

    def timing_error(self, stamp: float) -> float:
        """Seconds by which `pose_at(stamp)` may be off in time, through late or badly stamped odometry."""
        if not self.odometry or self.source(stamp) is not Source.ODOMETRY:
            return 0.0
        late = stamp - self.odometry.stamp
        return self.odometry.stamp_sigma + late * (late > _EXTRAPOLATION_S)

    def speeds(self) -> tuple[float, float]:
        """The latest, in m/s and rad/s."""
        if not self._history:
            return 0.0, 0.0
        end, after = self._history[-1]
        step = self.pose_at(end - _SPEED_WINDOW_S).step_to(after)
        return math.hypot(step.x, step.y) / _SPEED_WINDOW_S, abs(wrap(step.yaw)) / _SPEED_WINDOW_S

    def in_odometry_frame(self, pose: Pose2D) -> Pose2D | None:
        """A pose of this path, as the robot's own odometry would name it."""
        return self.odometry.pose.compose(self._pose_at_odometry.step_to(pose)) if self.odometry else None

    def can_use(self, reading: MagneticField) -> bool:
        """Whether it is fit to hold against a map: in true units, at a known tilt and heading."""
        mistimed = reading.stamp_sigma + (self.odometry.stamp_sigma if self.odometry else 0.0)
        if mistimed and mistimed * self.speeds()[1] > _MISTIMED_TURN:
            return False
        awaits_tilt = self.has_imu(reading.stamp) and not (self.attitude.ready or self.attitude.is_too_slow)
        return not (reading.direction_only or awaits_tilt)

    def up(self, stamp: float) -> Vector:
        """The vertical in the base frame. With a silent IMU it is the usual one, or else the z axis."""
        return self.attitude.up if self.has_imu(stamp) else self.attitude.mean_up

    def level(self, vector: Floats, stamp: float) -> Floats:
        """Takes out the robot's tilt."""
        return np.array(levelled(self.up(stamp), *vector.tolist()))

    def _walk(self, imu: Imu) -> None:
        yaw = self.attitude.yaw
        self.attitude.feed(imu)
        step = Pose2D(self._pedometer.feed(imu), 0.0, wrap(self.attitude.yaw - yaw))
        self.walks |= self._pedometer.walks
        self.walked = self.walked.compose(step)
        if self.source(imu.stamp) is not Source.ODOMETRY:
            self.pose = self.pose.compose(step)
            self._remember(imu.stamp)

    def _remember(self, stamp: float) -> None:
        history = self._history
        if stamp > (history[-1][0] if history else -math.inf):
            history.append((stamp, self.pose))
            while history[0][0] < stamp - HISTORY_S and len(history) > 2:
                history.popleft()
