"""The survey trajectory with the room at each of its points, and the path prior that is learned from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.grid import TileGrid
from roomfix.core.neighbours import PointIndex, place_points

SPACING_M = 0.1
_NEAR_PATH_M = 3.0
DIRECTIONS = 60
"""Bins over half a turn, since a corridor is driven both ways."""


@dataclass(frozen=True)
class SurveyTrajectory:
    PART: ClassVar[str] = "ground"

    positions: Floats
    floors: Ints
    rooms: Ints
    """An index into the site's rooms, or -1 where the survey named none."""

    @property
    def length(self) -> float:
        return len(self.floors) * SPACING_M

    def nearest(self, positions: Floats, floors: Ints | int) -> tuple[Floats, Ints]:
        """For each position, the distance to the nearest point of the path and that point's index."""
        distances, indices = self._index.nearest(place_points(positions, floors))
        return distances[..., 0], indices[..., 0]

    def rooms_at(self, positions: Floats, floors: Ints | int) -> Ints:
        """The room of the nearest point of the path; -1 far from it."""
        distances, points = self.nearest(positions, floors)
        near = distances < _NEAR_PATH_M
        return np.where(near, self.rooms[points], -1)

    @cached_property
    def _index(self) -> PointIndex:
        return PointIndex(place_points(self.positions, self.floors))


@dataclass(frozen=True)
class PathPriorMap:
    """Where a building is driven, and in which directions.

    Both grids hold log likelihoods, less what the survey itself scored on average.
    """

    PART: ClassVar[str] = "ways"

    nearness: TileGrid
    directions: TileGrid
