"""`roomfix goto`: sends Nav2 to a room."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import say
from roomfix.core.errors import InputError
from roomfix.ros.programs import require_ros


def command(
    site: Annotated[Path, typer.Argument(help="The site that the robot's localizer runs on.")],
    room: Annotated[str | None, typer.Argument(help="Without it, every room's goal is listed.")] = None,
    namespace: Annotated[str, typer.Option(help="The robot's namespace.")] = "",
    wait: Annotated[
        bool, typer.Option(help="Stay until Nav2 arrives or gives up. Ctrl-C then stops the robot.")
    ] = True,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=3600, help="Seconds for the localizer and for Nav2 to answer.")
    ] = 10.0,
) -> None:
    """Send the robot to a room, through Nav2."""
    from roomfix.navigation.goals import GOALS_FILE, goals_named, site_goals
    from roomfix.site.site import Site

    opened = Site.open(site)
    goals = site_goals(opened)
    if room is None:
        if not goals:
            raise InputError(f"{site} has no room along its path: name some with `roomfix rooms label`")
        say("\n".join(f"{goal}{f' (from {GOALS_FILE})' * goal.edited}" for goal in goals))
        return
    wanted = goals_named(room, opened, goals)
    require_ros()
    from roomfix.ros.navigation.goal_client import GoalClient
    from roomfix.ros.session import ros_session

    with ros_session() as session:
        client = GoalClient(session, namespace, timeout)
        goal = client.choose(wanted)
        client.send(goal)
        say(f"Sent to {goal}")
        if wait:
            client.follow()
            say(f"Arrived in {goal.room}")
