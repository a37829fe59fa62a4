"""Starts a site's nodes: on a robot, or on a bag that no robot can hear."""

import atexit
import os
from contextlib import ExitStack
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.substitutions import FindPackageShare

from roomfix.ros.isolation import free_domain, isolated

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
    "speed": "How fast the bag is played; 1 is as recorded.",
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
    options = [f"--{name.replace('_', '-')}={_expanded(given[name])}" for name in OPTIONS if given[name]]
    simulated = bool(given["bag"]) or IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context)
    environment = None
    if simulated:
        options.append("--use-sim-time")
    if given["bag"]:
        # The domain is picked here, so that RViz can join it.
        claim = ExitStack()
        atexit.register(claim.close)
        domain = claim.enter_context(free_domain())
        options.append(f"--domain={domain}")
        environment = isolated(os.environ, domain)
    common = {"namespace": given["namespace"] or None, "output": "screen"}
    layout = Path(FindPackageShare("roomfix").perform(context), "config", "roomfix.rviz")
    return [
        Node(
            package="roomfix",
            executable="roomfix",
            arguments=["run", *options, "--", _expanded(given["site"])],
            **common,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            arguments=["--display-config", str(layout)],
            parameters=[{"use_sim_time": simulated}],
            remappings=[]
            if given["frame_prefix"] or given["bag"]
            else [("/tf", "tf"), ("/tf_static", "tf_static")],
            env=environment,
            condition=IfCondition(LaunchConfiguration("rviz")),
            **common,
        ),
    ]


def _expanded(value: str) -> str:
    """Shells leave the ~ in site:=~/home as it is."""
    return os.path.expanduser(value)  # noqa: PTH111 - pathlib would rewrite what is no path
