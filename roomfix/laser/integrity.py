"""Integrity monitors: they notice, over several frames, a head that no longer fits its calibration.

In one frame, a laser that was knocked along its track looks like an obstacle, and a changed zoom like a
nearer or farther wall.
"""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, wrap
from roomfix.laser.plane import Plane

_ALTERNATING = np.array([1, -1, 1, -1])


@dataclass(frozen=True)
class MonitorParameters:
    frames: int = 8
    """Averaging this many leaves a third of a spot's noise."""
    flat: float = 3.0
    twisted: float = 6.0
    """Standard deviations by which four hits miss one plane: below the first they lie on it."""
    same_shift: float = 0.15
    """The share by which a knocked laser's shift may vary: a standard deviation at `twisted`."""
    range_ratio: float = 1.3
    """Over this change of range, the shift by a real step changes by 30 to 70 %."""
    sweep: float = 2.5
    """Beam spacings of sideways motion. After one, a corner catches another beam or none."""
    baseline: float = 0.4
    """Metres towards a wall that measure the scale, to 2 % if each range is good to 5 mm."""
    sigmas: float = 2.0
    """An approach goes on until the tolerance is this many standard deviations. A far wall takes longer."""
    approaches: int = 3
    """Their median outvotes one with slipping wheels or a moving door."""
    widest_zoom: float = 2.5
    """A ratio beyond it is a robot that is stuck, or follows something."""
    jump: float = 0.05
    """Metres by which the range may differ from the expected one in a frame, on the same wall."""


PARAMETERS = MonitorParameters()


class TrackMonitor:
    """The mean distance of each spot from its track. It shows a smaller change than one frame can."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._misses: deque[Floats] = deque(maxlen=PARAMETERS.frames)

    def is_off(self, misses: Floats, sigmas: Floats) -> bool:
        """Both are in pixels, for each beam."""
        self._misses.append(misses)
        allowed = self._tolerance + 3 * sigmas / math.sqrt(len(self._misses))
        return bool((np.median(self._misses, axis=0) > allowed).any())


class KnockMonitor:
    """A knocked laser shifts its spot by the same pixels wherever the head looks. A real step does not."""

    def __init__(self, beam_spacing: float) -> None:
        self._sweep = PARAMETERS.sweep * beam_spacing
        self._history: deque[tuple[float, float]] = deque(maxlen=600)
        self._first_pose: Pose2D | None = None
        self._knocked = False

    def is_knocked(self, depths: Floats, twist: float, pose: Pose2D | None) -> bool:
        """`pose` is the head's by odometry. It stays true until the hits lie flat again."""
        if twist < PARAMETERS.flat:
            self._history.clear()
            self._knocked = False
        elif twist > PARAMETERS.twisted and not self._knocked:
            # On any plane, the sum of inverse depths is the same across both diagonals.
            shift = float(_ALTERNATING @ (1 / depths))
            if self._history and abs(shift - self._history[0][0]) > PARAMETERS.same_shift * abs(shift):
                self._history.clear()
            if not (self._history and self._first_pose and pose):
                self._first_pose = pose
            self._history.append((shift, float(np.median(depths))))
            ranges = [distance for _, distance in self._history]
            approached = max(ranges) > PARAMETERS.range_ratio * min(ranges)
            swept = self._swept(pose, float(depths.min()))
            self._knocked = len(ranges) >= PARAMETERS.frames and (approached or swept)
        return self._knocked

    def _swept(self, pose: Pose2D | None, distance: float) -> bool:
        if not (pose and self._first_pose):
            return False
        return abs(self._first_pose.step_to(pose).compose(Pose2D(distance)).y) > self._sweep


class _WallView(NamedTuple):
    pose: Pose2D
    plane: Plane

    @property
    def normal(self) -> float:
        """The direction into the wall, in the odometry's frame."""
        return self.pose.yaw + self.plane.angle

    def approach_since(self, earlier: _WallView) -> tuple[float, float]:
        """Metres by which the wall has come nearer: by the ranges, and by the odometry."""
        normal = min(self, earlier, key=lambda view: view.plane.angle_variance).normal
        before, now = (view.plane.range * math.cos(normal - view.pose.yaw) for view in (earlier, self))
        x, y = self.pose.x - earlier.pose.x, self.pose.y - earlier.pose.y
        return before - now, x * math.cos(normal) + y * math.sin(normal)

    def sigma_since(self, earlier: _WallView) -> float:
        """Of the difference between those two. The wall's angle counts as the beams sweep along it."""
        hits = [view.pose.compose(Pose2D(view.plane.range)) for view in (earlier, self)]
        best = min(self, earlier, key=lambda view: view.plane.angle_variance)
        swept = hits[0]._replace(yaw=best.normal).step_to(hits[1]).y
        return math.sqrt(earlier.plane.variance + self.plane.variance + best.plane.angle_variance * swept**2)


class ScaleMonitor:
    """A changed zoom scales every range, so a wall comes nearer faster or slower than the robot drives."""

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance
        self._first: _WallView | None = None
        self._last: _WallView | None = None
        self._ratios: deque[float] = deque(maxlen=PARAMETERS.approaches)

    @property
    def is_off(self) -> bool:
        """By a majority of the latest approaches, so it ends when the zoom is set back."""
        ratios = [*self._ratios, *[1.0] * (PARAMETERS.approaches - len(self._ratios))]
        return abs(math.log(statistics.median(ratios))) > math.log1p(self._tolerance)

    def update(self, wall: Plane | None, pose: Pose2D | None) -> None:
        """Takes each frame's wall, if it shows one, and the head's pose by odometry."""
        view = _WallView(pose, wall) if wall and pose else None
        last, self._last = self._last, view
        if not (view and last and self._first and _is_same_wall(last, view)):
            self._first = view
            return
        ranged, driven = view.approach_since(self._first)
        resolved = self._tolerance * abs(driven) > PARAMETERS.sigmas * view.sigma_since(self._first)
        if resolved and abs(driven) >= PARAMETERS.baseline:
            self._first = view
            if 1 / PARAMETERS.widest_zoom < ranged / driven < PARAMETERS.widest_zoom:
                self._ratios.append(ranged / driven)


def _is_same_wall(before: _WallView, now: _WallView) -> bool:
    ranged, driven = now.approach_since(before)
    angle_sigma = math.sqrt(before.plane.angle_variance + now.plane.angle_variance)
    parallel = abs(wrap(now.normal - before.normal)) < 3 * angle_sigma + 0.05
    return parallel and abs(ranged - driven) < PARAMETERS.jump + abs(driven)
