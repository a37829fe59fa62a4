"""Cuts the path into strides: filters that advance by distance cost little, and learn nothing at rest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.readings import MagneticField
from roomfix.magnetic.samples import MICROTESLA
from roomfix.motion.odometer import Odometer, Source

_LONGEST_TURN = 0.4
_LONGEST_S = 2.0
_LONGEST_BLIND_S = 0.25
_STILL_M = 0.01
_STILL_TURN = 0.02


@dataclass(frozen=True, slots=True)
class Stride:
    pose: Pose2D
    """By dead reckoning."""
    step: Pose2D
    """From the stride before."""
    length: float
    duration: float
    source: Source
    field: Floats | None
    """The mean around `pose`, levelled, in µT."""
    walking: bool = False
    broken: bool = False
    """The odometry is back after a gap, and cannot tell the way across it."""

    @property
    def still(self) -> bool:
        return self.source is not Source.NONE and self.length < _STILL_M and abs(self.step.yaw) < _STILL_TURN


class Strider:
    def __init__(self, odometer: Odometer, length: float) -> None:
        self.pose = odometer.pose
        """Where the last stride ended."""
        self._odometer, self._length = odometer, length
        self._cut_pose, self._cut_stamp = odometer.pose, math.nan
        self._samples: list[tuple[float, ...]] = []

    def add(self, reading: MagneticField) -> None:
        field = self._odometer.level(reading.field, reading.stamp)
        self._samples.append((*self._odometer.pose_at(reading.stamp), *field.tolist()))

    def across_gap(self, stamp: float, broken: bool) -> Stride:
        """The field that was felt in a gap of the odometry belongs to no known place."""
        self._samples.clear()
        return replace(self._cut(stamp), broken=broken)

    def due(self, stamp: float) -> Stride | None:
        if math.isnan(self._cut_stamp):
            self._cut_stamp = stamp
        pose, source, duration = self._odometer.pose, self._odometer.source(stamp), stamp - self._cut_stamp
        if (
            duration < (_LONGEST_BLIND_S if source is Source.NONE else _LONGEST_S)
            and pose.distance_to(self._cut_pose) < self._length
            and abs(wrap(pose.yaw - self._cut_pose.yaw)) < _LONGEST_TURN
        ):
            return None
        return self._cut(stamp)

    def _cut(self, stamp: float) -> Stride:
        pose, source, duration = self._odometer.pose, self._odometer.source(stamp), stamp - self._cut_stamp
        self._cut_pose, self._cut_stamp, field = pose, stamp, None
        if self._samples:
            samples, self._samples = np.array(self._samples), []
            turns = wrap(samples[:, 2] - pose.yaw)
            x, y = samples[:, :2].mean(axis=0).tolist()
            pose = Pose2D(x, y, pose.yaw + float(turns.mean()))
            field = turned(samples[:, 3:], turns - turns.mean()).mean(axis=0) / MICROTESLA
        step, self.pose = self.pose.step_to(pose), pose
        return Stride(pose, step, math.hypot(step.x, step.y), duration, source, field, self._odometer.walks)
