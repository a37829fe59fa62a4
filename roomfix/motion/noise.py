"""The noise of dead reckoning, by wheels and by footsteps."""

from dataclasses import dataclass
from typing import ClassVar

from roomfix.motion.odometer import Source


@dataclass(frozen=True)
class MotionNoise:
    scale: float
    """True metres for each reckoned one."""
    scale_sigma: float
    drift_sigma: float
    """Radians a metre."""
    slip_sigma: float
    """Radians between where the robot faces and where it goes."""
    along: float
    """Metres after one metre; like the next two, it grows with the square root."""
    across: float
    turn: float
    """Radians after one metre."""


_WHEEL_ODOMETRY = MotionNoise(1.0, 0.04, 0.008, 0.01, 0.03, 0.02, 0.015)
_LEG_ODOMETRY = MotionNoise(1.0, 0.08, 0.015, 0.03, 0.05, 0.05, 0.025)
"""Feet slip, so a survey on wheels says nothing good of a walker."""
_STEPS = MotionNoise(1.0, 0.3, 0.005, 0.1, 0.2, 0.1, 0.02)


@dataclass(frozen=True)
class MotionModel:
    """The defaults stand where the survey had no such source to measure."""

    PART: ClassVar[str] = "motion"

    odometry: MotionNoise = _WHEEL_ODOMETRY
    steps: MotionNoise = _STEPS
    reference_error: float = 0.0
    """Metres, on each axis, by which the survey's own poses are off. No pose on this map is surer."""

    def of(self, source: Source, walking: bool) -> MotionNoise:
        if source is Source.STEPS:
            return self.steps
        return _LEG_ODOMETRY if walking and self.odometry.along < _LEG_ODOMETRY.along else self.odometry
