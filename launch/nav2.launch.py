"""Starts roomfix and Nav2, without AMCL and without a map server: roomfix stands in for both."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.conditions import IfCondition
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterFile
from launch_ros.substitutions import FindPackageShare

SERVERS = {
    "controller_server": "nav2_controller",
    "planner_server": "nav2_planner",
    "behavior_server": "nav2_behaviors",
    "bt_navigator": "nav2_bt_navigator",
}
BODY = {
    "base_frame": "The robot's frame on the floor, without its prefix.",
    "robot_radius": "In metres.",
    "max_speed": "In metres a second.",
    "stamped_cmd_vel": "The driver takes TwistStamped. Humble's Nav2 always sends Twist.",
}
_NAO = ("base_footprint", "0.2", "0.08", "false")
BODIES = {
    "nao": _NAO,
    "nao_magnetometer": _NAO,
    "turtlebot3": ("base_footprint", "0.15", "0.18", "true"),
    "turtlebot4": ("base_link", "0.18", "0.25", "true"),
}
OTHER_BODY = ("base_link", "0.22", "0.15", "false")
CURVE_SHARE = 0.3
"""Of the top speed: the least to which the controller slows down, in curves and before the goal."""
DRIVEN_RADIUS = 0.05
"""The robot has fitted on driven ground already, so plans need not keep its radius from the edge."""


def generate_launch_description() -> LaunchDescription:
    by_robot = [(name, f"{text} Empty: the robot's.") for name, text in BODY.items()]
    return LaunchDescription(
        [
            DeclareLaunchArgument("site", description="The folder that `roomfix survey` made."),
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in by_robot),
            DeclareLaunchArgument("params_file", default_value="", description="A copy of nav2.yaml."),
            OpaqueFunction(function=_check),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(str(Path(__file__).with_name("roomfix.launch.py"))),
                launch_arguments={"site": LaunchConfiguration("site")}.items(),
            ),
            OpaqueFunction(function=_servers),
        ]
    )


def _check(context: LaunchContext) -> None:
    """Before anything starts, since a process that is still starting outlives a failed launch."""
    if context.launch_configurations.get("bag"):
        raise RuntimeError("Nav2 cannot drive a bag: play it with roomfix.launch.py")
    _variables(context.launch_configurations)
    if not (file := _params_file(context)).is_file():
        raise RuntimeError(f"params_file {file} does not exist")
    for package in (*SERVERS.values(), "nav2_lifecycle_manager"):
        FindPackageShare(package).perform(context)


def _params_file(context: LaunchContext) -> Path:
    shipped = Path(FindPackageShare("roomfix").perform(context), "config", "nav2", "nav2.yaml")
    return Path(context.launch_configurations["params_file"] or shipped).expanduser()


def _variables(given: Mapping[str, str]) -> dict[str, str]:
    """Those that nav2.yaml names."""
    namespace, prefix = given.get("namespace", "").strip("/"), given.get("frame_prefix", "")
    robot_file = Path(given.get("robot", "")).expanduser()
    settings = _flattened(yaml.safe_load(robot_file.read_bytes())) if robot_file.is_file() else {}
    usual = BODIES.get(settings.get("body") or robot_file.stem.lower(), OTHER_BODY)
    body = {name: given[name] or value for name, value in zip(BODY, usual, strict=True)}
    speed, radius = (_positive(name, body[name]) for name in ("max_speed", "robot_radius"))
    has_walls = given.get("walls") or settings.get("walls")
    return {
        "root": f"/{namespace}" if namespace else "",
        "map_frame": settings.get("map_frame", "map"),
        "odom_frame": f"{prefix}odom",
        "base_frame": prefix + body["base_frame"],
        "stamped_cmd_vel": body["stamped_cmd_vel"],
        "max_speed": str(speed),
        "curve_speed": str(CURVE_SHARE * speed),
        "robot_radius": str(radius),
        "planning_radius": str(radius if has_walls else DRIVEN_RADIUS),
    }


def _servers(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    given.update(_variables(given))
    file = ParameterFile(_params_file(context), allow_substs=True)
    clock = {"use_sim_time": IfCondition(LaunchConfiguration("use_sim_time")).evaluate(context)}
    common = {"namespace": given["root"] or None, "output": "screen"}
    own_tf = (
        [] if given["frame_prefix"] else [(topic, given["root"] + topic) for topic in ("/tf", "/tf_static")]
    )
    # No name is given: that would also rename the costmaps, which are nodes in the same processes.
    servers = [
        Node(package=package, executable=server, parameters=[file, clock], remappings=own_tf, **common)
        for server, package in SERVERS.items()
    ]
    manager = Node(
        package="nav2_lifecycle_manager",
        executable="lifecycle_manager",
        name="lifecycle_manager_navigation",
        parameters=[file, {"autostart": True, "node_names": list(SERVERS)}, clock],
        **common,
    )
    return [*servers, manager]


def _positive(name: str, text: str) -> float:
    """A float even if whole, since Nav2 refuses an integer where it declared a float."""
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise RuntimeError(f"{name} must be a positive number, not {text!r}")


def _flattened(section: dict[str, Any] | None) -> dict[str, Any]:
    """roomfix's own reader needs its virtual environment, outside which launch files run."""
    settings: dict[str, Any] = {}
    for name, value in (section or {}).items():
        settings |= _flattened(value) if isinstance(value, dict) else {name: value}
    return settings
