"""`roomfix doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.core.settings.robot import RobotSettings
from roomfix.ros.programs import require_ros

if TYPE_CHECKING:
    from roomfix.io.checkup import Checkup


@with_settings
def command(
    robot: RobotSettings,
    bag: Annotated[Path | None, typer.Argument(help="A recording. Without one, it listens on ROS 2.")] = None,
    seconds: Annotated[int, typer.Option(min=1, help="How long it listens.")] = 10,
) -> None:
    """Check a robot's topics or a bag: what is wrong, and the setting that mends it. Exits 1 on a problem."""
    from roomfix.io.checkup import examine_bag

    checkup = examine_bag(bag, robot, progress) if bag else _listen(robot, seconds)
    show(checkup)
    if checkup.problems:
        raise typer.Exit(1)


def _listen(robot: RobotSettings, seconds: int) -> Checkup:
    require_ros()
    from roomfix.ros.doctor import examine_robot
    from roomfix.ros.session import ros_session

    say(f"Listening for {seconds} s\n")
    with ros_session() as session:
        return examine_robot(session, robot.model_dump(exclude_unset=True), seconds)


def show(checkup: Checkup) -> None:
    if checkup.heard:
        width = max(len("Topic"), *(len(one.topic) for one in checkup.heard))
        say(f"{'Input':<19}{'Topic':<{width}}{'Messages':>10}{'Hz':>8}{'Dropped':>9}")
        for one in checkup.heard:
            rate = f"{one.rate:.1f}" if one.rate else "-"
            say(f"{one.role.value:<19}{one.topic:<{width}}{one.messages:>10}{rate:>8}{one.dropped:>9}")
    for title, lines in (
        ("Good for", checkup.uses),
        ("Notes", checkup.notes),
        ("Problems", checkup.problems),
    ):
        if lines:
            say("\n- ".join([f"\n{title}:", *lines]))
    if not checkup.problems:
        say("\nNo problems found.")
