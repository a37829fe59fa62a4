"""What the Recognizer and the Localizer answer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D

UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Place:
    """Where the robot's base would stand if a frame showed the same as one survey view."""

    pose: Pose2D
    floor: int
    chance: float
    """The probability that this is the place. A sighting's chances sum to less than one."""
    spread: float
    """How far off the pose is likely to be, in times the site's usual error."""
    view: int
    verifiable: bool = False
    """The site has enough landmarks there to check the match, so only a `VerifiedPose` may be believed."""


@dataclass(frozen=True, slots=True)
class VerifiedPose:
    """Where the robot's base stands by a frame's landmarks, if the camera is mounted as stated."""

    pose: Pose2D
    covariance: Floats
    """3 x 3, of x, y and yaw: the error of the fit, without that of the map."""
    floor: int
    chance: float
    """The probability that this pose is right. A sighting's chances sum to less than one."""
    landmarks: Ints
    """The inliers, as indices into the site's landmarks."""
    map_sigmas: tuple[float, float] = (0.0, 0.0)
    """How far the landmarks' keyframes lay from the survey's path: in metres on each axis, and in yaw."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """The Recognizer's result for one frame: its room, similar survey views and verified poses."""

    stamp: float
    room: str
    confidence: float
    """The probability of `room`, which allows for the frame showing none of the site's rooms."""
    scores: Floats
    """Each room's probability if the frame shows one of them, in their order. Empty for an unusable frame."""
    places: tuple[Place, ...] = ()
    """The likeliest first."""
    poses: tuple[VerifiedPose, ...] = ()
    """One for each place that the landmarks confirm, the likeliest first."""
    mount_known: bool = False
    """As in the frame's `Camera`."""
    motion: Pose2D | None = None
    """Where no pose is sure: the step since the frame before, scaled to a length of one or zero."""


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
    """The Localizer's result at one stamp: the status, the room and, if there is one, the pose."""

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
