"""Step detection and Weinberg's model of step length, for pedestrian dead reckoning."""

import math

from roomfix.core.readings import Imu

WEINBERG_CONSTANT = 0.45
"""A person's, roughly. The survey fits a factor to it, and the filter refines that."""

_SMOOTHING_S = 0.04
_BASELINE_S = 2.0
_SMALLEST_BOUNCE = 0.35  # m/s²
_STEP_PERIOD_S = (0.25, 1.0)
_STEPS_OF_A_WALKER = 3
_LONGEST_INTERVAL_S = 0.2
"""Two samples for each of 2.5 steps a second. A slower IMU cannot tell steps from shaking."""


class Pedometer:
    def __init__(self) -> None:
        self.last_step = -math.inf
        self.steps_in_a_row = 0
        self._stamp = -math.inf
        self._rough = self._smooth = self._baseline = 0.0
        self._peak = self._valley = 0.0
        self._usual_period, self._usual_swing = 0.55, 0.0
        self._owed = self._speed = 0.0

    @property
    def walks(self) -> bool:
        """Enough steps have followed each other that they were no bumps."""
        return self.steps_in_a_row >= _STEPS_OF_A_WALKER

    def feed(self, imu: Imu) -> float:
        """Metres walked since the previous reading. Each step's length is spread over the step after it."""
        magnitude = math.hypot(*imu.acceleration.tolist())
        interval, self._stamp = imu.stamp - self._stamp, imu.stamp
        if not 0 <= interval < _LONGEST_INTERVAL_S:
            self._rough = self._smooth = magnitude
            self._baseline = self._baseline or 9.81
            return 0.0
        share = 1 - math.exp(-interval / _SMOOTHING_S)
        self._rough += share * (magnitude - self._rough)
        self._smooth += share * (self._rough - self._smooth)
        self._baseline += interval / _BASELINE_S * (self._smooth - self._baseline)
        self._follow(self._smooth - self._baseline)
        walked = min(self._owed, self._speed * interval)
        self._owed -= walked
        return walked

    def _follow(self, bounce: float) -> None:
        self._peak = max(self._peak, bounce)
        if self._peak < _SMALLEST_BOUNCE:
            self._valley = min(self._valley, bounce)
        if self._peak < _SMALLEST_BOUNCE or bounce > -_SMALLEST_BOUNCE:
            return
        period = self._stamp - self.last_step
        if period >= _STEP_PERIOD_S[0]:
            self.steps_in_a_row = self.steps_in_a_row + 1 if period <= _STEP_PERIOD_S[1] else 1
            self._owed += self._length(self._peak - min(self._valley, bounce), period)
            self._speed = self._owed / self._usual_period
            self.last_step = self._stamp
        self._peak = self._valley = 0.0

    def _length(self, swing: float, period: float) -> float:
        """A bounce far weaker or quicker than this walker's usual one is a shuffle, and counts for little."""
        usual = self._usual_swing or swing
        self._usual_swing = usual = usual + (0.3 if swing > usual else 0.05) * (swing - usual)
        if period <= _STEP_PERIOD_S[1]:
            self._usual_period += 0.1 * min(swing / usual, 1) ** 2 * (period - self._usual_period)
        share = min(period / self._usual_period, 1) ** 2 / (1 + (usual / swing / 3) ** 4)
        return WEINBERG_CONSTANT * math.pow(swing, 0.25) * share
