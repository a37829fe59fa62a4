"""`roomfix simulate`: recordings of a simulated building, or a live robot in it."""

import os
from dataclasses import replace as changed
from pathlib import Path
from typing import Annotated, get_args

import typer

from roomfix.cli.console import progress, quoted, say
from roomfix.cli.live import check_playback, own_domain
from roomfix.cli.options import first_settings, with_settings
from roomfix.cli.overwriting import Replace, check_output_folder
from roomfix.core.errors import SettingsError
from roomfix.core.settings.navigation import BodySettings
from roomfix.core.settings.simulation import Imitation, SimulationSettings
from roomfix.io.parameters import Parameters
from roomfix.ros.programs import require_ros

_NEXT = {
    "survey": "survey {} --out SITE",
    "photos": "survey {} --out SITE",
    "laser": "calibrate laser {}/photos/distances.csv --out HEAD",
    "run": "localize SITE {} --out results",
    "map": "localize SITE BAG --out results --walls {}/floor-0.yaml",
}
"""The command that takes each output, in the order in which they are needed."""


@with_settings
@first_settings("outputs", "imitate", "layout", "room_count")
def command(
    settings: SimulationSettings,
    parameters: Parameters,
    out: Annotated[
        Path | None, typer.Argument(help="The folder that gets a subfolder for each output.")
    ] = None,
    replace: Replace = False,
    live: Annotated[
        bool, typer.Option("--live", help="Write nothing: run a robot on ROS that obeys cmd_vel.")
    ] = False,
    speed: Annotated[
        float, typer.Option(help="How fast the live robot's time passes; 1 is real time.")
    ] = 1.0,
    domain: Annotated[
        int | None, typer.Option(min=0, max=232, help="The live robot's ROS domain. Default: an unused one.")
    ] = None,
    stamped_cmd_vel: Annotated[
        bool | None,
        typer.Option(help="The live robot takes TwistStamped, not Twist. Default: as its driver does."),
    ] = None,
) -> None:
    """Make bags, photos and maps of a simulated building, or drive a live robot in it."""
    from roomfix.sim.scenario import simulate

    if live == (out is not None):
        raise SettingsError("give either a folder to write into, or --live")
    settings = _imitating(settings, parameters)
    if out is None:
        check_playback(speed, domain)
        _run_live(settings, speed, domain, stamped_cmd_vel)
        return
    if speed != 1 or domain is not None or stamped_cmd_vel is not None:
        raise SettingsError("--speed, --domain and --stamped-cmd-vel need --live")
    check_output_folder(out)
    say("\n".join(simulate(out, settings, progress, replace)))
    output = next(name for name in _NEXT if name in settings.outputs)
    say(f"Next: `roomfix {_NEXT[output].format(quoted(out / output))}`")


def _imitating(settings: SimulationSettings, parameters: Parameters) -> SimulationSettings:
    """`--robot` also chooses the imitation: by the file's name, or else by its `body`."""
    if not parameters.path or "imitate" in settings.model_fields_set:
        return settings
    for name in (parameters.path.stem, parameters.settings(BodySettings).body):
        if name in get_args(Imitation):
            return settings.model_copy(update={"imitate": name})
    raise SettingsError(f"There is no imitation of {parameters.path.stem}: choose one with --imitate")


def _run_live(settings: SimulationSettings, speed: float, domain: int | None, stamped: bool | None) -> None:
    from roomfix.sim.scenario import live_robot

    robot, drivers = live_robot(settings)
    require_ros()
    from roomfix.ros.nodes.simulator import SimulatorNode
    from roomfix.ros.session import ros_session

    if stamped is None:
        stamped = drivers.stamped_cmd_vel and os.environ.get("ROS_DISTRO") != "humble"
    # It is a robot that was set up as the manual says, so its camera sends no empty pictures.
    drivers = changed(drivers, stamped_cmd_vel=stamped, empty_compressed=False)
    with own_domain(domain, "Simulating") as domain, ros_session() as session:
        node = session.add(SimulatorNode(robot, drivers, "reference" not in settings.leave_out))
        say(
            f"The robot ({settings.imitate}) stands in {robot.room.name}, and takes "
            f"{'TwistStamped' if stamped else 'Twist'} on {drivers.topic('cmd_vel')}.\n"
            f"To join it: export ROS_DOMAIN_ID={domain}, and start nodes with use_sim_time."
        )
        node.run(session, speed)
    say(f"Stopped in {robot.room.name} after {robot.truth.seconds:.0f} s. Bumps: {robot.bumps}")
