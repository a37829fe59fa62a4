"""Detects dropouts of the odometry, and bridges them. Meanwhile the robot moves unseen."""

import math
import statistics
from collections import deque
from dataclasses import replace

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Odometry
from roomfix.fusion.ekf import YAW
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.steps import FilterStep
from roomfix.motion.odometer import STALE_S, Source

_SHORTEST_S = 0.3
_MISSED_MESSAGES = 2.5
_LONGEST_BRIDGED_S = 10.0
_VAGUEST_HEADING = 0.4
"""Radians. With a more uncertain heading, an EKF converges wherever the field first fits."""


class DropoutDetector:
    """Times silence from when odometry last arrived, so that a constant delay is not taken for a dropout."""

    def __init__(self) -> None:
        self._stamp = self._fed_at = math.inf
        self._allowed = STALE_S
        self._intervals: deque[float] = deque(maxlen=5)

    def overdue(self, now: float) -> float:
        """For how long the odometry has been silent, if that is longer than usual; else zero."""
        return now - self._fed_at if now - self._fed_at > self._allowed else 0.0

    def feed(self, odometry: Odometry, now: float) -> tuple[Odometry, bool]:
        """The reading to use, and whether it ends a dropout."""
        gap, interval = self.overdue(now), odometry.stamp - self._stamp
        self._stamp, self._fed_at = odometry.stamp, now
        if interval > 0:
            # The median, or one dropout would pass for the odometry's rate and hide a second right after it.
            self._intervals.append(interval)
            usual = statistics.median(self._intervals)
            self._allowed = min(max(_MISSED_MESSAGES * usual, _SHORTEST_S), STALE_S)
        # After a long one, what the other sensors have found is worth more than the motion that it reports.
        return (replace(odometry, jumped=True) if gap > _LONGEST_BRIDGED_S else odometry), gap > 0


class DropoutBridge:
    """The first pose after a dropout gives the whole motion, so hypotheses go on from before it."""

    def __init__(self) -> None:
        self._before: tuple[GaussianSum, Pose2D] | None = None

    def forget(self) -> None:
        self._before = None

    def cross(self, hypotheses: GaussianSum, step: FilterStep, stood: bool) -> tuple[GaussianSum, FilterStep]:
        """The hypotheses to move, and the step to move them by. `stood` says that it was last at rest."""
        if step.begins_dropout:
            self._before = hypotheses.copy(), step.pose.compose(step.motion.inverse())
        if step.source is Source.NONE:
            return hypotheses, step
        before, self._before = self._before, None
        if step.broken and not stood:
            return hypotheses[hypotheses.variances[:, YAW] < _VAGUEST_HEADING**2], step
        if not before or step.broken or step.source is Source.STEPS:
            return hypotheses, step
        return before[0], replace(step, motion=before[1].step_to(step.pose))
