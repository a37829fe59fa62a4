"""Starts a server's part: the edge node for many robots, or one robot's whole recognizer."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

OPTIONS = {
    "edge_name": "The name under which the server and its robots meet.",
    "most_robots": "How many robots the edge node takes on.",
    "threads": "The processor threads that the network may use.",
    "image_topic": "A robot's camera, ending in /compressed: start its recognizer here, and no edge node.",
    "robot": "With image_topic: a known robot, or a parameter file.",
}


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("site", description="A copy of the robots' site."),
            *(
                DeclareLaunchArgument(name, default_value="", description=text)
                for name, text in OPTIONS.items()
            ),
            DeclareLaunchArgument(
                "namespace", default_value="", description="With image_topic: the robot's."
            ),
            OpaqueFunction(function=_process),
        ]
    )


def _process(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    parameters = {name: given[name] for name in ("site", *OPTIONS) if given[name]}
    for name in parameters.keys() & {"site", "robot"}:
        parameters[name] = str(Path(given[name]).expanduser())
    return [
        Node(
            package="roomfix",
            executable="roomfix_recognizer" if given["image_topic"] else "roomfix_edge",
            namespace=given["namespace"] or None,
            parameters=[parameters],
            output="screen",
        )
    ]
