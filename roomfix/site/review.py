"""What a survey measured of its own quality, from which the site's verdict follows."""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

from roomfix.core.arrays import Bools, Floats, Ints

PATH_FILE = "survey.tum"
REVIEW_SPACING_M = 0.5


class Weakness(IntEnum):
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
    """A `Weakness` for each."""
    doubts: tuple[str, ...]
    """Why the map cannot be trusted. Empty if it can."""
    unplaced: tuple[str, ...] = ()
    """The recordings that could not be joined to the map."""
    field_gaps: tuple[str, ...] = ()
    """A sentence for each floor on which much was driven without a field reading, and without a camera."""
    path_error: float = 0.0
    """Metres by which a path that was solved without a reference may be off."""


@dataclass(frozen=True)
class FieldTest:
    """How a simulated robot with no start pose fared on stretches of the survey, by the field alone."""

    PART: ClassVar[str] = "field_test"

    tried: int
    found: int
    held_out: bool
    """The stretches were left out of the map. If not, the figures are optimistic."""
    distance: float
    """The median metres until it had a pose."""
    error: float
    """The median error from then on, in metres."""
    flawless: bool
    """There were enough stretches, and it found itself on all, held out or not."""

    @property
    def is_poor(self) -> bool:
        return 2 * self.found < self.tried

    def __str__(self) -> str:
        if not self.tried:
            return "Field: mapped, but no pass is long enough to test whether a robot will find itself"
        if not self.found:
            return f"Field: poor. A robot found itself on none of {self.tried} test stretches"
        grade = "poor, so give robots a start pose" if self.is_poor else "good" if self.flawless else "usable"
        basis = "left out of the map" if self.held_out else "of the map itself, so expect worse"
        return (
            f"Field: {grade}. A robot finds itself after about {self.distance:.1f} m, "
            f"to about {max(self.error, 0.01):.2f} m "
            f"(it did on {self.found} of {self.tried} stretches {basis})"
        )


@dataclass(frozen=True)
class RoomTest:
    """The cross-validation of the room model."""

    PART: ClassVar[str] = "room_test"

    confusion: Ints
    """Held-out views, by their true room and the room that was named. All zero if none could be held out."""
