"""The range that a laser head measures. The head's frame has x along the beams, y to the left and z up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D


class Blindness(str, Enum):
    """Why a frame gave no range."""

    NO_SPOTS = "no laser spots: the lasers are off, or nothing in range reflects them"
    TOO_FEW = "too few laser spots: a beam is off, hidden from the camera or swallowed by a dark surface"
    DAZZLED = "the frame is white: shorten the camera's exposure"
    RESOLUTION = "the frame has another resolution than the calibration: set the camera to that one"
    BUMPED = (
        "the spots are off their calibrated tracks: the head was bumped or its zoom changed, "
        "so calibrate it again"
    )
    KNOCKED = "one spot is shifted wherever the head looks: a laser was knocked, so calibrate the head again"
    ZOOMED = (
        "the ranges do not change as the robot drives: the camera's zoom changed, "
        "so calibrate the head again; if a taped distance is right, correct odom_scale"
    )
    AMBIGUOUS = "two spots fit one beam: it is split by an edge, or another light lies on its track"
    IMPLAUSIBLE = "the chosen method's range does not fit the spots' places"
    UNREADABLE = "the frame could not be decoded"
    NO_FRAMES = "no frames: the camera is silent, or the ranger is stopped"


@dataclass(frozen=True, slots=True)
class RangeReading:
    stamp: float
    head: str = "laser"
    range: float = math.nan
    """Metres to the middle of the four spots on a wall, or to an obstacle's nearest.

    As in REP-117: -inf is too close, +inf is spots seen beyond the range, NaN is no reading.
    """
    variance: float = math.nan
    wall_angle: float = math.nan
    """The direction straight into the wall, counter-clockwise from the beams. NaN without a wall."""
    angle_variance: float = math.nan
    obstacle_probability: float = math.nan
    blindness: Blindness | None = None
    mount: Pose2D | None = None
    """The head's place on the robot's base, if that is known."""
    hits: Floats | None = None
    """4 x 3: where the beams landed, in the head's frame."""

    @property
    def cause(self) -> str:
        """Why there is no range in metres; empty if there is one."""
        if self.blindness:
            return str(self.blindness.value)
        return {-math.inf: "too close", math.inf: "beyond the head's range"}.get(self.range, "")

    @property
    def outcome(self) -> str:
        """In a few words: wall, obstacle, or what kept it from saying."""
        return self.cause.partition(":")[0] or ("obstacle" if self.is_obstacle else "wall")

    @property
    def is_wall(self) -> bool:
        return math.isfinite(self.range) and self.obstacle_probability < 0.5

    @property
    def is_obstacle(self) -> bool:
        return self.obstacle_probability >= 0.5

    @property
    def is_clear(self) -> bool:
        """The head sees, and sees no obstacle."""
        return self.obstacle_probability < 0.5
