"""Settings of laser heads: how one is calibrated, how it ranges, and which ones a robot has."""

import math
from typing import Literal

from pydantic import PositiveFloat, ValidationInfo, field_validator

from roomfix.core.geometry import Pose2D
from roomfix.core.settings.base import Settings, setting
from roomfix.core.settings.robot import RobotSettings


class LaserCalibrationSettings(Settings):
    laser_colour: Literal["red", "green"] = setting("red", "The colour of the lasers.")
    beam_spacing: float = setting(
        0.1, "The side of the square that the four beams leave from.", "m", ge=0.02, le=0.5
    )
    lbp_steps: int = setting(
        2000, "Training steps for the LBP-CNN. 0: calibrate without it, and without torch.", ge=0, le=20000
    )


class RangerSettings(Settings):
    range_method: Literal["combined", "triangulation", "lra", "lbp"] = setting(
        "combined",
        "How a laser head ranges: by triangulation with obstacles judged together with the LBP-CNN, "
        "by triangulation alone, by the paper's LRA, or by the paper's LBP-CNN.",
    )
    track_tolerance: float = setting(
        0.6,
        "How far a spot may lie off its calibrated track before the head counts as bumped.",
        "px",
        ge=0,
        le=5,
    )
    range_scale_tolerance: float = setting(
        0.1,
        "The share by which ranges may differ from the odometry before the zoom counts as changed.",
        gt=0,
    )


HEADS = ("laser", "laser2")
"""The heads' names, which also begin their topics and their settings."""


def _mount(head: str) -> tuple[float, ...]:
    return setting((), f"x, y and yaw of the {head} head's camera on the base. Empty: from TF.", "m, m, deg")


class LaserSettings(Settings):
    laser: str = setting("", "The folder that `roomfix calibrate laser` made for the robot's head.")
    laser_mount: tuple[float, ...] = _mount("first")
    laser2: str = setting("", "The same for a second head.")
    laser2_mount: tuple[float, ...] = _mount("second")
    laser2_image_topic: str = setting("laser2/image", "The topic of the second head's images.", min_length=1)
    room_size: tuple[PositiveFloat, ...] = setting(
        (), "The length along x and y of a rectangular room, in which two heads give the position.", "m"
    )

    @field_validator("laser_mount", "laser2_mount", "room_size")
    @classmethod
    def _complete(cls, values: tuple[float, ...], field: ValidationInfo) -> tuple[float, ...]:
        count = 2 if field.field_name == "room_size" else 3
        if len(values) not in (0, count):
            raise ValueError(f"it takes {count} numbers")
        return values

    def mount_of(self, head: str) -> Pose2D | None:
        if not (given := getattr(self, f"{head}_mount")):
            return None
        return Pose2D(given[0], given[1], math.radians(given[2]))

    def robot_for(self, head: str, robot: RobotSettings) -> RobotSettings:
        """The robot's settings, with that head's camera as the laser camera."""
        topics = {"laser_image_topic": self.laser2_image_topic, "laser_camera_info_topic": ""}
        return robot if head == HEADS[0] else robot.model_copy(update=topics)


class RangerNodeSettings(Settings):
    laser_head: Literal["laser", "laser2"] = setting("laser", "Which head a ranger node serves.")
