"""A survey recording with its path: where the robot was, on which floor and in which room, at any stamp."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import PendingFrame, Reading
from roomfix.core.track import travelled
from roomfix.survey.log import LOGGED_KINDS, DriveLog
from roomfix.survey.path import SurveyPath, path_from_reference

FLOOR_SPACING_M = 1.5
_SHORTEST_DRIVE_M = 1.0


@dataclass(frozen=True)
class Drive:
    name: str
    readings: Callable[[Collection[type]], Iterator[Reading]]
    """A fresh pass over the recording, for readings of the given kinds."""
    has_camera: bool
    log: DriveLog
    path: SurveyPath | None
    floor_heights: tuple[float, ...] = ()

    @classmethod
    def of(
        cls, name: str, readings: Callable[[Collection[type]], Iterator[Reading]], has_camera: bool
    ) -> Drive:
        """Makes a drive, with the path that its reference gives if it has one."""
        log = DriveLog.of(name, readings(LOGGED_KINDS))
        return cls(name, readings, has_camera, log, path_from_reference(log))

    @property
    def is_solvable(self) -> bool:
        """Whether it has no path, but has moved enough for SLAM to solve one."""
        return self.path is None and travelled(self.log.reckoned.poses).max(initial=0) >= _SHORTEST_DRIVE_M

    @cached_property
    def span(self) -> tuple[float, float]:
        """Its first and last stamps."""
        stamps = np.concatenate([self.log.reckoned.stamps, self.log.reference.stamps, self.log.field_stamps])
        if not len(stamps):
            stamps = np.array([frame.stamp for frame in self.readings((PendingFrame,))] or [0.0])
        return float(stamps.min()), float(stamps.max())

    def pose_at(self, stamp: float) -> Pose2D | None:
        if self.path is None or not self.path.covers(np.array(stamp)):
            return None
        x, y, yaw = self.path.track.at(np.array(stamp)).tolist()
        return Pose2D(x, y, wrap(yaw))

    def floors_at(self, stamps: Floats) -> Ints:
        if self.path is None:
            return np.zeros(stamps.shape, int)
        heights = np.interp(stamps, self.path.track.stamps, self.path.heights)
        floors: Ints = np.abs(np.subtract.outer(heights, self.floor_heights)).argmin(axis=-1)
        return floors

    def floor_at(self, stamp: float) -> int:
        return int(self.floors_at(np.array(stamp)))

    def room_at(self, stamp: float) -> str | None:
        latest = bisect_right(self.log.labels, stamp + 1e-3, key=lambda label: label.stamp)
        return self.log.labels[latest - 1].room or None if latest else None


def on_floors(drives: Sequence[Drive]) -> list[Drive]:
    """The drives, each with the floor heights that were found from all of them."""
    paths = [drive.path for drive in drives if drive.path]
    heights = floor_heights(paths) if paths else ()
    return [replace(drive, floor_heights=heights) for drive in drives]


def floor_heights(paths: Sequence[SurveyPath]) -> tuple[float, ...]:
    """The heights at which the robot stayed, lowest first. Stairs and lifts pass too quickly to count."""
    found: list[float] = []
    heights = np.concatenate([path.heights[:-1] for path in paths])
    seconds = np.concatenate([np.diff(path.track.stamps) * path.known for path in paths])
    while len(heights):
        levels, level = np.unique(np.round(heights / 0.25), return_inverse=True)
        dwell = np.bincount(level, seconds)
        if found and dwell.max() < 5.0:
            break
        near = np.abs(heights - levels[dwell.argmax()] * 0.25) < FLOOR_SPACING_M
        found.append(round(float(np.median(heights[level == dwell.argmax()])), 2))
        heights, seconds = heights[~near], seconds[~near]
    return tuple(sorted(found))
