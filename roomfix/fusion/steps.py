"""Cuts the robot's path into filter steps, by distance and not by time.

A fast sensor then costs little and adds no false certainty, and a slow robot is treated as a fast one is.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import MagneticField
from roomfix.magnetic.samples import MICROTESLA
from roomfix.motion.attitude import VERTICAL, Vector, levelled
from roomfix.motion.odometer import STALE_S, Odometer, Source

LONGEST_TURN = 0.4
"""Radians. Averaging the field over a turn this wide shortens its horizontal part by under 1 %."""
_BLIND_STEP_S = 0.25
_INTERVAL_S = 0.5


@dataclass(frozen=True, slots=True)
class FilterStep:
    """The input of one filter cycle: the motion since the last one, and the mean field on the way."""

    pose: Pose2D
    """The pose by dead reckoning."""
    motion: Pose2D
    """The motion since the previous step."""
    source: Source = Source.ODOMETRY
    field: Floats | None = None
    """The mean field around `pose`, in µT. It is levelled, which means that roll and pitch are removed."""
    up: Vector = VERTICAL
    """The mean vertical in the base frame, by which the field was levelled."""
    walking: bool = False
    blind_s: float = 0.0
    """Seconds for which no sensor reported the robot's motion."""
    begins_dropout: bool = False
    """The odometry has just fallen silent."""
    broken: bool = False
    """The odometry is back after a dropout, and cannot tell the motion across it."""

    @property
    def length(self) -> float:
        return math.hypot(self.motion.x, self.motion.y)


@dataclass(frozen=True, slots=True)
class Interval:
    """The readings of half a second. Kidnap detection uses these, since a robot at rest makes no steps."""

    stamp: float
    end: Pose2D
    pose: Pose2D
    """The mean pose of its readings."""
    field: Vector | None
    """The mean levelled field, in µT."""
    blind: bool


class _Mean:
    """The running mean of the poses, fields and verticals of some readings."""

    def __init__(self, yaw: float) -> None:
        self._yaw, self._count, self._sums = yaw, 0, [0.0] * 9

    def add(self, pose: Pose2D, field: Vector, up: Vector) -> None:
        row = (pose.x, pose.y, wrap(pose.yaw - self._yaw), *field, *up)
        self._count, self._sums = self._count + 1, [a + b for a, b in zip(self._sums, row, strict=True)]

    def result(self) -> tuple[Pose2D, Vector, Vector] | None:
        if not self._count:
            return None
        x, y, turn, *rest = (total / self._count for total in self._sums)
        return Pose2D(x, y, self._yaw + turn), (rest[0], rest[1], rest[2]), (rest[3], rest[4], rest[5])


class Stepper:
    def __init__(self, odometer: Odometer, length: float) -> None:
        self.pose = odometer.pose
        """Where the last step ended."""
        self._odometer, self._length = odometer, length
        self._cut_pose, self._source = odometer.pose, Source.NONE
        self._seen_at = self._interval_began = math.nan
        self._step_mean, self._interval_mean = _Mean(self.pose.yaw), _Mean(self.pose.yaw)

    def add(self, reading: MagneticField) -> None:
        odometer = self._odometer
        up = odometer.up(reading.stamp)
        x, y, z = levelled(up, *reading.field.tolist())
        pose, field = odometer.pose_at(reading.stamp), (x / MICROTESLA, y / MICROTESLA, z / MICROTESLA)
        self._step_mean.add(pose, field, up)
        self._interval_mean.add(pose, field, up)

    def across_dropout(self, stamp: float, broken: bool) -> FilterStep:
        """The step across an odometry dropout. Its field readings have no pose, so they are dropped."""
        self._step_mean, self._interval_mean = _Mean(self.pose.yaw), _Mean(self.pose.yaw)
        return replace(self._cut(self._odometer.source(stamp)), broken=broken)

    def step(self, stamp: float) -> FilterStep | None:
        """The next step, where one is due."""
        before, self._source = self._source, self._odometer.source(stamp)
        if self._source is not Source.NONE or math.isnan(self._seen_at):
            pose, cut, self._seen_at = self._odometer.pose, self._cut_pose, stamp
            due = pose.distance_to(cut) >= self._length or abs(wrap(pose.yaw - cut.yaw)) >= LONGEST_TURN
            return self._cut(self._source) if due else None
        # A source counts as stopped only once it has been silent for a while.
        blind_s = stamp - self._seen_at + STALE_S * (before is not Source.NONE)
        if blind_s < _BLIND_STEP_S:
            return None
        self._seen_at = stamp
        return replace(self._cut(Source.NONE), blind_s=blind_s, begins_dropout=before is Source.ODOMETRY)

    def interval(self, stamp: float) -> Interval | None:
        """The next interval, where one is due."""
        if stamp - self._interval_began < _INTERVAL_S:
            return None
        mean, pose = self._interval_mean.result(), self._odometer.pose
        self._interval_began, self._interval_mean = stamp, _Mean(pose.yaw)
        return Interval(stamp, pose, mean[0] if mean else pose, mean and mean[1], self._source is Source.NONE)

    def _cut(self, source: Source) -> FilterStep:
        mean, self._cut_pose = self._step_mean.result(), self._odometer.pose
        self._step_mean = _Mean(self._cut_pose.yaw)
        pose, field, up = (mean[0], np.array(mean[1]), mean[2]) if mean else (self._cut_pose, None, VERTICAL)
        motion, self.pose = self.pose.step_to(pose), pose
        return FilterStep(pose, motion, source, field, up, self._odometer.walks)
