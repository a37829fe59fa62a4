"""Groups the points of a survey that need another pass into stretches, each with its place and room."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.site.review import REVIEW_SPACING_M, Review, Weakness


@dataclass(frozen=True)
class Location:
    x: float
    y: float
    floor: int
    room: str = ""

    def __str__(self) -> str:
        room, floor = f" in {self.room}" * bool(self.room), f" on floor {self.floor}" * bool(self.floor)
        return f"({self.x:.1f}, {self.y:.1f}){room}{floor}"


@dataclass(frozen=True)
class WeakStretch:
    kind: Weakness
    reason: str
    floor: int
    points: Floats
    length: float
    place: Location
    """Its middle."""


def weak_stretches(
    review: Review, trajectory: SurveyTrajectory | None = None, rooms: Sequence[str] = ()
) -> list[WeakStretch]:
    """The gravest kind first, and of those the longest. With the `trajectory`, each knows its room."""
    gaps = np.hypot(*np.diff(review.wanted, axis=0).T) > 2 * REVIEW_SPACING_M
    ends = np.flatnonzero(gaps | (np.diff(review.wants) != 0) | (np.diff(review.wanted_floors) != 0)) + 1
    runs = np.split(np.arange(len(review.wants)), ends) if len(review.wants) else []
    middles = np.array([run[len(run) // 2] for run in runs], int)
    named = np.full(len(runs), -1)
    if trajectory:
        named = trajectory.rooms_at(review.wanted[middles], review.wanted_floors[middles])
    found = []
    for run, middle, room in zip(runs, middles, named.tolist(), strict=True):
        kind, floor, (x, y) = (
            Weakness(review.wants[middle]),
            int(review.wanted_floors[middle]),
            review.wanted[middle],
        )
        place = Location(float(x), float(y), floor, rooms[room] if room >= 0 else "")
        found.append(
            WeakStretch(kind, kind.reason, floor, review.wanted[run], len(run) * REVIEW_SPACING_M, place)
        )
    return sorted(found, key=lambda stretch: (-stretch.kind, -stretch.length))
