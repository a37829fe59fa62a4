"""Averages a fast IMU or magnetometer over short windows, so that the later stages run 25 times a second.

Only samples that continue an accepted one are averaged: in the same frame, a moment later, and of similar
value. Any other sample is checked alone, as are all that follow until one is accepted again. So no fault is
hidden in a mean.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from roomfix.io.messages.samples import Sample
from roomfix.io.roles import Role

WINDOW = 0.04
"""Seconds. A robot moves 2 cm in it at 0.5 m/s, and the mean weakens the bounce of a 2 Hz walk by 1 %."""
_FAST = 1 / 75
"""Seconds between samples, below which they are averaged. It lies between the common 50 and 100 Hz."""
_PACE_WEIGHT = 0.1
"""The weight of a new interval in the running mean. A burst of late samples must not make a sensor fast."""
_SIMILAR = {Role.IMU: 0.9, Role.MAG: 0.5}
"""How far a sample may be from the accepted one, over that one's length. All zeros are at 1, so both are
less. The IMU's is as wide as that allows, since footfalls and vibration belong in the mean."""
NO_GRAVITY = 0.6
"""An acceleration below this has gravity removed: with it, it would be 1 even in units of g."""
_SHAKING = 3.0
"""m/s². How far a sample may be from an accepted one that has no gravity to compare with."""
_STALE = 0.25
"""Seconds. After a longer gap or step the clock may have moved on, so an unfinished window is discarded."""


class Window(NamedTuple):
    samples: Sequence[Sample]
    received_at: float
    """When the last sample arrived."""

    def mean(self) -> Sequence[float]:
        if len(self.samples) == 1:
            return self.samples[0].values
        rows = [sample.values for sample in self.samples]
        return [sum(column) / len(rows) for column in zip(*rows, strict=True)]

    @property
    def age(self) -> float:
        """Seconds from the middle of the window to its last sample."""
        return (self.samples[-1].stamp - self.samples[0].stamp) / 2


class Averager:
    def __init__(self, role: Role) -> None:
        self._similar = _SIMILAR[role]
        self._samples: list[Sample] = []
        self._stamp = self._received_at = self._closes_at = self._accepted_at = math.nan
        self._pace = 0.0
        """The usual seconds between samples. Zero until two have been accepted."""
        self._newest: Sample | None = None
        self._accepted: Sample | None = None
        """The sample that the open window continues. None while samples are checked alone."""
        self._tolerance = 0.0

    def add(self, sample: Sample, received_at: float) -> Sequence[Window]:
        """The windows that are complete now. Call `accept` for each that passes the checks."""
        stamp, frame, values = sample
        interval, accepted = stamp - self._stamp, self._accepted
        self._stamp, self._newest = stamp, sample
        if (
            accepted
            and 0 < interval < WINDOW
            and frame == accepted.frame
            and math.dist(values, accepted.values) < self._tolerance
        ):
            self._samples.append(sample)
            self._received_at = received_at
            return () if stamp < self._closes_at else (self._close(),)
        unfinished, alone = self._close(), Window((sample,), received_at)
        return (unfinished, alone) if unfinished.samples and abs(interval) < _STALE else (alone,)

    def accept(self, window: Window) -> None:
        last = window.samples[-1]
        interval, self._accepted_at = (last.stamp - self._accepted_at) / len(window.samples), last.stamp
        if interval > 0:
            self._pace += (_PACE_WEIGHT if self._pace else 1.0) * (min(interval, WINDOW) - self._pace)
        if 0 < self._pace < _FAST and last is self._newest:
            self._accepted, self._tolerance = last, self._similar * math.hypot(*last.values)
            if (force := last.values[3:]) and math.hypot(*force) < NO_GRAVITY:
                self._tolerance = _SHAKING
            self._closes_at = last.stamp + WINDOW - self._pace / 2

    def _close(self) -> Window:
        window, self._samples, self._accepted = Window(self._samples, self._received_at), [], None
        return window
