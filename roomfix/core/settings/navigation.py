"""Settings for taking AMCL's place under Nav2."""

from typing import Literal

from pydantic import field_validator

from roomfix.core.settings.base import Settings, setting


class StartSettings(Settings):
    start_pose: tuple[float, ...] = setting(
        (), "x, y and yaw of the robot when the live localizer starts. Empty: search for it.", "m, m, deg"
    )
    start_floor: int = setting(0, "The floor of start_pose; the lowest is 0.", ge=0, le=999)

    @field_validator("start_pose")
    @classmethod
    def _complete(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if len(values) not in (0, 3):
            raise ValueError("it takes 3 numbers")
        return values


class MapSettings(Settings):
    driven_width: float = setting(
        0.5, "Without walls: how wide a strip along the survey's path is free on the map.", "m", ge=0.2, le=2
    )


class BodySettings(Settings):
    body: Literal["", "nao", "turtlebot3", "turtlebot4"] = setting(
        "", "In a robot's file: whose size, speed and frames nav2.launch.py takes. Empty: by the file's name."
    )
