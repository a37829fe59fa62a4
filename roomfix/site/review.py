"""What a survey says of itself, for the report and for RViz."""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from roomfix.core.arrays import Bools, Floats, Ints

PATH_FILE = "survey.tum"


class Want(IntEnum):
    """Why a stretch needs another pass, the gravest last."""

    ONE_PASS = 1
    ONE_WAY = 2
    LOOSE = 3
    FEATURELESS = 4

    @property
    def reason(self) -> str:
        return (
            "passed only once",
            "seen in one direction only",
            "held by too few loops",
            "with a field that tells no place",
        )[self - 1]


@dataclass(frozen=True)
class Review:
    PART: ClassVar[str] = "review"

    loops: Floats
    """Match x 2 x (x, y): the points of two passes that were found to be one place."""
    loop_floors: Ints
    loops_by_field: Bools
    """Else by the camera."""
    wanted: Floats
    """Points of the path, half a metre apart, where another pass is needed."""
    wanted_floors: Ints
    wants: Ints
    """A `Want` for each."""
    doubts: tuple[str, ...]
    """Why the map cannot be trusted. Empty if it can."""
