"""Wheel odometry that falls silent and comes back. Meanwhile the robot moves unseen."""

import math
import statistics
from collections import deque
from dataclasses import replace

import numpy as np

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Odometry
from roomfix.fusion.bank import Bank
from roomfix.fusion.state import YAW
from roomfix.fusion.strides import Stride
from roomfix.motion.odometer import STALE_S, Source

_SHORTEST_S = 0.3
_MISSED_MESSAGES = 2.5
_LONGEST_BRIDGED_S = 10.0
_VAGUEST_TURN = 0.4
"""Radians. From a vaguer heading an EKF settles on the field wherever it first fits."""


class Silence:
    """Timed from when odometry was last fed, so that odometry which is always late is never silent."""

    def __init__(self) -> None:
        self._stamp = self._fed_at = math.inf
        self._allowed = STALE_S
        self._intervals: deque[float] = deque(maxlen=5)

    def overdue(self, now: float) -> float:
        """For how long it has been silent, if that is longer than usual; else zero."""
        return now - self._fed_at if now - self._fed_at > self._allowed else 0.0

    def end(self, odometry: Odometry, now: float) -> tuple[Odometry, bool]:
        """The reading to use, and whether it ends a gap."""
        gap, interval = self.overdue(now), odometry.stamp - self._stamp
        self._stamp, self._fed_at = odometry.stamp, now
        if interval > 0:
            # The median, or one gap would pass for the odometry's pace and hide a second right after it.
            self._intervals.append(interval)
            usual = statistics.median(self._intervals)
            self._allowed = min(max(_MISSED_MESSAGES * usual, _SHORTEST_S), STALE_S)
        # After a long one, what the other sensors have found is worth more than the way that it reports.
        return (replace(odometry, jumped=True) if gap > _LONGEST_BRIDGED_S else odometry), gap > 0


class Bridge:
    """The odometry's first pose after a gap tells the whole way, so hypotheses go on from before the gap."""

    def __init__(self) -> None:
        self._last: Stride | None = None
        self._before: tuple[Bank, Pose2D] | None = None
        self._stood = False

    def forget(self) -> None:
        self._before = None

    def cross(self, bank: Bank, stride: Stride) -> tuple[Bank, Stride]:
        """The hypotheses to move, and the stride to move them by."""
        last, self._last = self._last, stride
        if last and last.source is Source.ODOMETRY:
            self._stood = last.still
            if stride.source is Source.NONE:
                self._before = bank[np.arange(len(bank))], last.pose
        if stride.source is Source.NONE:
            return bank, stride
        before, self._before = self._before, None
        if stride.broken and not self._stood:
            return bank[bank.variances[:, YAW] < _VAGUEST_TURN**2], stride
        if not before or stride.broken or stride.source is Source.STEPS:
            return bank, stride
        step = before[1].step_to(stride.pose)
        return before[0], replace(stride, step=step, length=math.hypot(step.x, step.y))
