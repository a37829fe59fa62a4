"""Finds a gyro's axis that repeats one value. Noise and cross-talk change a sound one whenever it moves."""

from collections.abc import Sequence

_REPEATS, _SECONDS = 10, 1.0
_MOTION = 0.1
"""Rad/s by which another axis must have changed meanwhile. At rest a coarse gyro may repeat itself."""


class StuckAxes:
    def __init__(self) -> None:
        self._first: list[Sequence[float]] = [(0.0, 0.0, 0.0)] * 3
        """For each axis, the sample in which it took its present value."""
        self._since, self._repeats, self._moved = [0.0] * 3, [0] * 3, [False] * 3

    def feed(self, stamp: float, rates: Sequence[float], scale: float) -> str:
        """The name of a stuck axis, if any. `scale` gives rad/s. Zero is what a missing axis reports."""
        stuck = ""
        for axis, rate in enumerate(rates):
            first = self._first[axis]
            if rate != first[axis] or not rate:
                self._first[axis], self._since[axis] = rates, stamp
                self._repeats[axis], self._moved[axis] = 0, False
                continue
            self._repeats[axis] += 1
            change = max(abs(now - then) for now, then in zip(rates, first, strict=True))
            self._moved[axis] |= change * scale > _MOTION
            if (
                self._moved[axis]
                and self._repeats[axis] >= _REPEATS
                and stamp - self._since[axis] >= _SECONDS
            ):
                stuck = "xyz"[axis]
        return stuck
