"""Notices a laser that was knocked along its own track, which in one frame looks like an obstacle.

A real step between two surfaces shifts a spot less the farther away it is. A knocked laser shifts it
by the same pixels at any range.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from roomfix.core.arrays import Floats

_ALTERNATING = np.array([1, -1, 1, -1])
_FLAT = 3.0  # standard deviations
_TWISTED = 6.0
_FRAMES = 8
_RANGE_RATIO = 1.3  # over which a real step's shift changes by 70 %


class KnockWatch:
    def __init__(self) -> None:
        self._run: deque[tuple[float, float]] = deque(maxlen=600)
        self._knocked = False

    def knocked(self, depths: Floats, twist: float) -> bool:
        """Takes each frame's depths and `Plane.twist`. It stays true until the hits lie flat again."""
        if twist < _FLAT:
            self._run.clear()
            self._knocked = False
        elif twist > _TWISTED and not self._knocked:
            # On any plane, the sum of inverse depths is the same across both diagonals.
            shift = float(_ALTERNATING @ (1 / depths))
            if self._run and abs(shift - self._run[0][0]) > 0.15 * abs(shift):
                self._run.clear()
            self._run.append((shift, float(np.median(depths))))
            ranges = [distance for _, distance in self._run]
            self._knocked = len(ranges) >= _FRAMES and max(ranges) > _RANGE_RATIO * min(ranges)
        return self._knocked
