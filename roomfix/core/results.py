"""What the Recognizer and the Localizer answer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Place:
    """Where the robot's base would stand if a frame showed the same as one survey view."""

    pose: Pose2D
    floor: int
    chance: float
    """That this is the place. A sighting's chances sum to less than one."""
    spread: float
    """How far off the pose is likely to be, in times the site's usual error."""
    view: int


@dataclass(frozen=True, slots=True)
class Sighting:
    """What one frame says, judged alone."""

    stamp: float
    room: str
    confidence: float
    scores: Floats
    """A probability for each of the site's rooms, in their order. Empty for an unusable frame."""
    places: tuple[Place, ...] = ()
    """The likeliest first."""


class Status(str, Enum):
    SEARCHING = "searching"
    """No pose since the start."""
    TRACKING = "tracking"
    """The sensors agree with the map."""
    COASTING = "coasting"
    """The pose rests on motion alone."""
    LOST = "lost"
    """There was a pose, and it no longer holds."""


@dataclass(frozen=True, slots=True)
class Fix:
    """A pose of the robot's base in the map frame."""

    pose: Pose2D
    covariance: Floats
    """3 x 3, of x, y and yaw."""
    floor: int
    height: float
    """The floor's height in metres."""
    weight: float = 1.0
    """Its probability among the competing hypotheses."""


@dataclass(frozen=True, slots=True)
class Estimate:
    stamp: float
    status: Status
    room: str
    confidence: float
    fix: Fix | None = None
    """None while searching or lost."""
    map_to_odom: Pose2D | None = None
    """The odometry frame's pose in the map, where there are both a fix and odometry."""
    cause: str = ""
    """Why there is no fix."""
