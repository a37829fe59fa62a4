"""`roomfix doctor`: checks a robot's sensors, live or in a bag."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.parameters import Parameters
from roomfix.ros.programs import require_ros

if TYPE_CHECKING:
    from roomfix.diagnosis.checkup import Checkup
    from roomfix.site.site import Site


@with_settings
def command(
    robot: RobotSettings,
    parameters: Parameters,
    bag: Annotated[
        Path | None, typer.Argument(help="A recording with some turning. Without one, it listens on ROS 2.")
    ] = None,
    site: Annotated[Path | None, typer.Option(help="A site to check the readings against.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="A parameter file for --robot: this robot's, with what was found.")
    ] = None,
    seconds: Annotated[int, typer.Option(min=1, help="How long it listens.")] = 10,
    namespace: Annotated[str, typer.Option(help="The namespace of the robot that it listens to.")] = "",
    replace: Replace = False,
) -> None:
    """Check a robot's sensors against each other, and write its file. Exits 1 if a problem remains."""
    from roomfix.diagnosis.checkup import examine_bag
    from roomfix.diagnosis.remarks import Level
    from roomfix.io.output import Result
    from roomfix.io.parameters import write_parameters
    from roomfix.site.laser import check_is_site
    from roomfix.site.site import Site

    # Naming one file as both --robot and --out asks for that file to be amended.
    if out and not parameters.is_from(out):
        check_outputs([out], Result.CHECKED_ROBOT_FILE, replace, [bag])
    opened = Site.open(site) if site else None
    if opened:
        check_is_site(opened)
    checkup = examine_bag(bag, robot, progress, opened) if bag else _listen(robot, seconds, namespace, opened)
    _show(checkup)
    problems = [remark for remark in checkup.remarks if remark.level is Level.PROBLEM]
    remaining = [problem for problem in problems if not problem.settings]
    say(f"\n{_verdict(len(problems), len(problems) - len(remaining))}")
    if out:
        values = robot.model_dump(exclude_unset=True) | checkup.settings
        listed = {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
        write_parameters(out, parameters, listed, Result.CHECKED_ROBOT_FILE)
        added = ", ".join(checkup.settings) or "no new setting"
        say(f"Wrote {out}, with {added}. Give the other commands --robot {shlex.quote(str(out))}")
    elif checkup.settings:
        say("Run this again with --out my_robot.yaml to write the settings above into a file for --robot.")
    if checkup.record_command:
        say(f"\nTo record this robot:\n{checkup.record_command}")
    if remaining if out else problems:
        raise typer.Exit(1)


def _verdict(problems: int, mended: int) -> str:
    if not problems:
        return "No problems found."
    found = f"{problems} problem{'s' * (problems > 1)} found."
    if mended == problems:
        return f"{found} Settings mend {'them all' if problems > 1 else 'it'}."
    return f"{found} Settings mend {mended} of them." if mended else found


def _listen(robot: RobotSettings, seconds: int, namespace: str, site: Site | None) -> Checkup:
    require_ros()
    from roomfix.ros.nodes.doctor import examine_robot
    from roomfix.ros.session import ros_session

    say(f"Listening for {seconds} s. Turn the robot meanwhile to cross-check its sensors.\n")
    with ros_session(["--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]) as session:
        return examine_robot(session, robot.model_dump(exclude_unset=True), seconds, site)


def _show(checkup: Checkup) -> None:
    from roomfix.diagnosis.remarks import Level

    if checkup.heard:
        width = max(len("Topic"), *(len(one.topic) for one in checkup.heard))
        say(f"{'Input':<19}{'Topic':<{width}}{'Messages':>10}{'Hz':>8}{'Dropped':>9}")
        for one in checkup.heard:
            rate = f"{one.rate:.1f}" if one.rate else "-"
            say(f"{one.role.value:<19}{one.topic:<{width}}{one.messages:>10}{rate:>8}{one.dropped:>9}")
    for title, lines in (
        ("Good for", checkup.uses),
        *((level.value, checkup.lines(level)) for level in Level),
    ):
        if lines:
            say("\n- ".join([f"\n{title}:", *lines]))
