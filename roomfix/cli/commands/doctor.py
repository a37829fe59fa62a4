"""`roomfix doctor`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.core.settings.robot import RobotSettings

if TYPE_CHECKING:
    from roomfix.io.checkup import Checkup


@with_settings
def command(
    bag: Annotated[Path, typer.Argument(help="A recording of the robot.")], robot: RobotSettings
) -> None:
    """Check a bag: what it holds, what is wrong, and the setting that mends it. Exits 1 on a problem."""
    from roomfix.io.checkup import examine_bag

    checkup = examine_bag(bag, robot, progress)
    show(checkup)
    if checkup.problems:
        raise typer.Exit(1)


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
