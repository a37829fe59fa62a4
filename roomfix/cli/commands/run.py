"""`roomfix run`: runs a site's ROS nodes in one process."""

import time
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import progress, quoted, say
from roomfix.cli.live import RosArguments, as_parameters, check_playback, check_ros_arguments, own_domain
from roomfix.cli.options import first_settings, with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.errors import SettingsError
from roomfix.core.settings.edge import EdgeSettings, PlacementSettings
from roomfix.core.settings.laser import LaserSettings, RangerSettings
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.navigation import MapSettings, StartSettings
from roomfix.core.settings.node import NodeSettings, OutputSettings, PaceSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.ros.programs import require_ros


@with_settings
@first_settings("start_pose", "walls", "laser", "image_topic")
def command(
    site: Annotated[Path, typer.Argument(help="The folder that survey made, or a laser head's calibration.")],
    robot: RobotSettings,
    recognizer: RecognizerSettings,
    pace: PaceSettings,
    placement: PlacementSettings,
    edge: EdgeSettings,
    localizer: LocalizerSettings,
    lasers: LaserSettings,
    ranger: RangerSettings,
    start: StartSettings,
    floor_map: MapSettings,
    output: OutputSettings,
    node: NodeSettings,
    ros_arguments: RosArguments = None,
    bag: Annotated[
        Path | None, typer.Option(help="Play its sensor topics to the nodes, where no robot can hear them.")
    ] = None,
    speed: Annotated[float, typer.Option(help="How fast the bag is played; 1 is as recorded.")] = 1.0,
    domain: Annotated[
        int | None, typer.Option(min=0, max=232, help="The ROS domain to play on. Default: an unused one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Record poses and rooms into this folder, in localize's files.")
    ] = None,
    replace: Replace = False,
) -> None:
    """Run the ROS 2 nodes on live topics, or on a bag."""
    from roomfix.io.output import Result
    from roomfix.io.runs import run_files, write_run
    from roomfix.site.laser import calibration_folders, is_calibration
    from roomfix.site.site import Site

    _check(bag, speed, domain, ros_arguments or [])
    opened, recording = Site.open(site), None
    heads = calibration_folders(lasers, opened)
    if bag or out:
        # These bring in the readers of bags, which a live robot would only carry in its memory.
        from roomfix.io.bags.bag import Bag
        from roomfix.io.tables.ranges import check_laser_topic, range_files, range_log
    if bag:
        recording = Bag(bag)
        for head in heads:
            check_laser_topic(bag, lasers.robot_for(head, robot), head)
    name = recording.name if recording else time.strftime("live-%Y%m%d-%H%M%S")
    if out:
        outputs = [] if is_calibration(opened) else run_files(out, name)
        outputs += range_files(out, name, lasers.room_size) if heads else []
        check_outputs(outputs, Result.RUN, replace)
    require_ros()
    from roomfix.ros.listener import LaserListener, Listener
    from roomfix.ros.run import start_nodes, watch
    from roomfix.ros.session import ros_session

    camera = (recognizer, pace, placement, edge)
    values = as_parameters(robot, *camera, localizer, lasers, ranger, start, floor_map, output, node)
    with ExitStack() as stack:
        if recording:
            values |= {"use_sim_time": True, "autostart": True}
            stack.enter_context(own_domain(domain, "Playing"))
        session = stack.enter_context(ros_session(ros_arguments or []))
        listener = session.add(Listener(say, recording=out is not None))
        if heads:
            record = stack.enter_context(range_log(out, name, lasers.room_size)) if out else None
            session.add(LaserListener(say, record))
        nodes = start_nodes(session, opened, values)
        if recording:
            from roomfix.ros.player import Playback, play

            estimates = play(session, nodes, listener, Playback(recording, speed, progress))
        else:
            estimates = watch(session, listener)
        stack.enter_context(closing(estimates))
        if out and not is_calibration(opened):
            write_run(out, name, estimates)
        else:
            deque(estimates, maxlen=0)
    if out:
        say(f"Recorded as {name} in {out}")
        if not is_calibration(opened):
            say(f"Next: plot it with `roomfix evaluate {quoted(out)}`.")


def _check(bag: Path | None, speed: float, domain: int | None, ros_arguments: list[str]) -> None:
    if not bag and (speed != 1 or domain is not None):
        raise SettingsError("--speed and --domain need --bag; live nodes are on ROS_DOMAIN_ID")
    check_playback(speed, domain)
    check_ros_arguments(ros_arguments, "a bag is given with --bag")
