"""What the commands that start ROS nodes share."""

from typing import Annotated, Any

import typer

from roomfix.core.errors import SettingsError
from roomfix.core.settings.base import Settings

RosArguments = Annotated[
    list[str] | None,
    typer.Argument(metavar="[-- --ros-args ...]", help="ROS's own: remappings and so on."),
]


def check_ros_arguments(arguments: list[str], remedy: str) -> None:
    """ROS would pass over a stray word in silence."""
    if arguments and arguments[0] != "--ros-args":
        raise SettingsError(f"unexpected argument {arguments[0]}; {remedy}")


def as_parameters(*groups: Settings) -> dict[str, Any]:
    """The values that were set."""
    return {name: value for group in groups for name, value in group.model_dump(exclude_unset=True).items()}
