"""Starts a site's nodes: on a robot, or where no robot can hear them, on a bag or a simulated robot."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    SetEnvironmentVariable,
    UnsetEnvironmentVariable,
)
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage, FindPackageShare

from roomfix.ros.isolation import free_domain, isolated
from roomfix.ros.visualization.rviz_config import fitted_config
from roomfix.site.site import Site

OPTIONS = {
    "robot": "A known robot, or a parameter file.",
    "image_topic": "The camera's topic. With none, no recognizer starts: it runs on a server.",
    "placement": "robot, split or server: where the network runs. The last two need server.launch.py.",
    "edge_name": "The name under which the edge server and its robots meet.",
    "edge_timeout": "Seconds to wait for the edge server before a frame is judged here.",
    "laser": "The folder that `roomfix calibrate laser` made, to start a ranger.",
    "laser2": "The same for a second head.",
    "room_size": "X,Y in metres: the rectangular room in which two heads give the position.",
    "walls": "A map_server map of each floor, for Nav2 to plan on and for the heads to measure against.",
    "start_pose": "X,Y,YAW in metres and degrees: where the robot stands. Without it, that is searched for.",
    "start_floor": "The floor of start_pose; the lowest is 0.",
    "bag": "A bag whose sensor topics are played to the nodes, on this computer and an unused domain.",
    "speed": "How fast the time of a bag or a simulated robot passes; 1 is real time.",
    "out": "A folder to record poses and rooms into.",
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("site", description="The folder that `roomfix survey` made."),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in OPTIONS.items()
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="Show it all in RViz."),
            DeclareLaunchArgument(
                "simulate",
                default_value="false",
                description="Also start a simulated robot, on this computer and an unused domain.",
            ),
            DeclareLaunchArgument("namespace", default_value="", description="The robot's namespace."),
            DeclareLaunchArgument(
                "frame_prefix",
                default_value="",
                description="What the robot's frames begin with. With one, RViz hears the global TF.",
            ),
            DeclareLaunchArgument(
                "use_sim_time", default_value="false", description="Take the time from /clock."
            ),
            OpaqueFunction(function=_processes),
        ]
    )


def _processes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    simulate = IfCondition(LaunchConfiguration("simulate")).evaluate(context)
    if simulate and given["bag"]:
        raise RuntimeError("give either bag or simulate")
    rviz_arguments = []
    if IfCondition(LaunchConfiguration("rviz")).evaluate(context):
        # Fails before anything starts: a process that is still starting outlives a failed launch.
        FindPackageShare("rviz2").perform(context)
        rviz_arguments = ["--display-config", str(_rviz_config(context))]
    options = _options(context, [name for name in OPTIONS if not (simulate and name == "speed")])
    first: list[Action] = []
    if simulate or given["bag"]:
        # The domain is picked here, so that RViz and Nav2 can join it.
        claim = ExitStack()
        atexit.register(claim.close)
        domain = claim.enter_context(free_domain())
        first = [_simulator(context, domain), *_moving_to(domain)] if simulate else []
        given["use_sim_time"] = "true"
    simulated = IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context)
    if simulated:
        options.append("--use-sim-time")
    environment = None
    if given["bag"]:
        options.append(f"--domain={domain}")
        environment = isolated(os.environ, domain)
    common = {"namespace": given["namespace"] or None, "output": "screen"}
    return [
        *first,
        Node(
            package="roomfix",
            executable="roomfix",
            arguments=["run", *options, "--", _expanded(given["site"])],
            on_exit=_stop_on_failure,
            **common,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=rviz_arguments,
            parameters=[{"use_sim_time": simulated}],
            remappings=[]
            if given["frame_prefix"] or given["bag"]
            else [("/tf", "tf"), ("/tf_static", "tf_static")],
            env=environment,
            condition=IfCondition(LaunchConfiguration("rviz")),
            **common,
        ),
    ]


def _rviz_config(context: LaunchContext) -> Path:
    template = Path(FindPackageShare("roomfix").perform(context), "config", "roomfix.rviz")
    site = Site.read(_expanded(context.launch_configurations["site"]))
    folder = TemporaryDirectory(prefix="roomfix-")
    atexit.register(folder.cleanup)
    path = Path(folder.name, template.name)
    path.write_text(fitted_config(template, site), encoding="utf-8")
    return path


def _options(context: LaunchContext, names: list[str]) -> list[str]:
    given = context.launch_configurations
    return [f"--{name.replace('_', '-')}={_expanded(given[name])}" for name in names if given[name]]


def _simulator(context: LaunchContext, domain: int) -> Action:
    given = context.launch_configurations
    options = [*_options(context, ["robot", "speed", "frame_prefix"]), f"--domain={domain}"]
    if namespace := given["namespace"].strip("/"):
        options.append(f"--topic-namespace={namespace}")
    if given.get("stamped_cmd_vel"):
        stamped = IfCondition(LaunchConfiguration("stamped_cmd_vel")).evaluate(context)
        options.append("--stamped-cmd-vel" if stamped else "--no-stamped-cmd-vel")
    return ExecuteProcess(
        cmd=[ExecutableInPackage("roomfix", "roomfix"), "simulate", "--live", *options],
        name="simulator",
        # On a busy computer the simulated time then slows down, and the nodes do not fall behind it.
        prefix="nice",
        # It moves to the domain by itself, once it has checked that this shell's robot is not there.
        env=dict(os.environ),
        output="screen",
        on_exit=_stop_on_failure,
    )


def _moving_to(domain: int) -> list[Action]:
    """For every process that starts later, so that Nav2's commands reach no real robot."""
    wanted = isolated(os.environ, domain)
    return [
        *(UnsetEnvironmentVariable(name) for name in os.environ if name not in wanted),
        *(SetEnvironmentVariable(name, text) for name, text in wanted.items() if name.startswith("ROS_")),
    ]


def _stop_on_failure(event: Any, context: LaunchContext) -> None:
    """Otherwise Nav2's complaints would bury the cause. Unlike Shutdown, raising makes launch exit with 1."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed: its last line above says why")


def _expanded(value: str) -> str:
    """Shells leave the ~ in site:=~/home as it is."""
    return os.path.expanduser(value)  # noqa: PTH111 - pathlib would rewrite what is no path
