"""What sensors report: stamped in seconds, in SI units, and turned into the robot's base frame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from roomfix.core.arrays import Floats, Image, as_rgb
from roomfix.core.geometry import ORIGIN, Pose2D


@dataclass(frozen=True, slots=True)
class Imu:
    stamp: float
    acceleration: Floats
    """m/s², with +g on z at rest."""
    angular_velocity: Floats
    """rad/s."""


@dataclass(frozen=True, slots=True)
class MagneticField:
    stamp: float
    field: Floats
    """Tesla."""
    direction_only: bool = False
    """The driver normalised it: good for a compass, unfit for a map."""
    stamp_sigma: float = 0.0
    """Seconds by which the stamp may be off, where it had to be inferred from the time of arrival."""


@dataclass(frozen=True, slots=True)
class Odometry:
    stamp: float
    pose: Pose2D
    frame: str = "odom"
    base_frame: str = "base_link"
    jumped: bool = False
    """The pose was reset: the step from the previous reading to this one is no motion."""
    stamp_sigma: float = 0.0
    """Seconds by which the stamp may be off, where it had to be inferred from the time of arrival."""
    scale: float = 1.0
    """True metres for each one of `pose`, which stays as the robot sent it so that it agrees with TF."""


@dataclass(frozen=True, slots=True)
class Camera:
    """How a camera sat on the robot when it took a frame. None is unknown.

    The frame is rectified: it shows what an upright pinhole camera would have seen.
    """

    mount: Pose2D = ORIGIN
    """Its place on the base and the direction it looks in."""
    height: float | None = None
    """Metres above the floor."""
    pitch: float = 0.0
    """Radians below the horizon."""
    field_of_view: float | None = None
    """Radians, from the left edge to the right."""
    mount_known: bool = False
    """TF or the robot's settings state the mount. If not, it is a guess that the drive may correct."""

    @property
    def lever_arm_known(self) -> bool:
        """A mount exactly above the base's origin gives only a direction: nobody has measured its place."""
        return self.mount_known and bool(self.mount.x or self.mount.y)


@dataclass(frozen=True, slots=True)
class Frame:
    stamp: float
    image: Image
    camera: Camera = Camera()
    heading: float | None = None
    """Where the camera looks by a compass, counter-clockwise from east, if the source says."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "image", as_rgb(self.image))


@dataclass(frozen=True, slots=True)
class PendingFrame:
    """A frame that is not decoded yet, so that skipping it costs nothing."""

    stamp: float
    camera: Camera
    load: Callable[[int | None], Image]
    laser: bool = False
    """It comes from a laser head's camera."""

    def decode(self, short_side: int | None = None) -> Frame:
        """The picture, or InputError. It may be shrunk as far as `short_side` pixels, to save time."""
        return Frame(self.stamp, self.load(short_side), self.camera)


@dataclass(frozen=True, slots=True)
class InitialPose:
    """A start pose from the user, as on `initialpose`."""

    stamp: float
    pose: Pose2D
    covariance: Floats | None = None
    """3 x 3, of x, y and yaw."""
    height: float = 0.0


@dataclass(frozen=True, slots=True)
class ReferencePose:
    """The true pose in the map frame, for surveys and for scoring."""

    stamp: float
    pose: Pose2D
    height: float = 0.0


@dataclass(frozen=True, slots=True)
class RoomLabel:
    """The name of the room that the robot is in from this stamp on."""

    stamp: float
    room: str


@dataclass(frozen=True, slots=True)
class Restart:
    """Time ran backwards, as in a looped bag: forget everything."""

    stamp: float


Reading: TypeAlias = (
    Imu | MagneticField | Odometry | PendingFrame | InitialPose | ReferencePose | RoomLabel | Restart
)
