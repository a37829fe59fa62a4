"""What the commands that start ROS nodes share."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

from roomfix.cli.console import say
from roomfix.core.errors import SettingsError
from roomfix.core.settings.base import Settings
from roomfix.ros.isolation import free_domain, isolated, usual_domain

RosArguments = Annotated[
    list[str] | None,
    typer.Argument(metavar="[-- --ros-args ...]", help="ROS's own: remappings and so on."),
]


def check_ros_arguments(arguments: list[str], remedy: str) -> None:
    """ROS would pass over a stray word in silence."""
    if arguments and arguments[0] != "--ros-args":
        raise SettingsError(f"unexpected argument {arguments[0]}; {remedy}")


def check_playback(speed: float, domain: int | None) -> None:
    """The options of a played bag or a simulated robot."""
    if not 0.01 <= speed <= 100:
        raise SettingsError(f"--speed cannot be {speed:g}: it must be from 0.01 to 100")
    if domain == usual_domain():
        raise SettingsError(
            f"a robot may be listening on this shell's domain, {domain}: name another --domain"
        )


@contextmanager
def own_domain(domain: int | None, activity: str) -> Iterator[int]:
    """Moves this process to where no real robot hears it: by default, to an unused domain."""
    with ExitStack() as claim:
        domain = claim.enter_context(free_domain()) if domain is None else domain
        environment = isolated(os.environ, domain)
        os.environ.clear()
        os.environ.update(environment)
        say(f"{activity} on this computer only, with ROS_DOMAIN_ID={domain}")
        yield domain


def as_parameters(*groups: Settings) -> dict[str, Any]:
    """The values that were set."""
    return {name: value for group in groups for name, value in group.model_dump(exclude_unset=True).items()}
