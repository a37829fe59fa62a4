"""The path prior: where a building is driven, and in which directions."""

from dataclasses import dataclass
from typing import ClassVar

from roomfix.core.grid import TileGrid

DIRECTIONS = 60
"""Bins over half a turn, since a corridor is driven both ways."""


@dataclass(frozen=True)
class PathPriorMap:
    """Where a building is driven, and in which directions.

    Both grids hold log likelihoods, less what the survey itself scored on average.
    """

    PART: ClassVar[str] = "ways"

    nearness: TileGrid
    directions: TileGrid
