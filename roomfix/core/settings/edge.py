"""Settings of an edge server, and of the robots that hand it work."""

from typing import Literal

from roomfix.core.settings.base import Settings, setting


class EdgeSettings(Settings):
    edge_name: str = setting(
        "edge",
        "The name under which a server and its robots meet. Each server needs its own.",
        pattern=r"^[A-Za-z][A-Za-z0-9_]*$",
        max_length=64,
    )


class PlacementSettings(Settings):
    placement: Literal["robot", "split", "server"] = setting(
        "robot", "Where the network runs: all on the robot, its tails on an edge server, or all there."
    )
    edge_timeout: float = setting(
        0.3, "How long the robot waits for the server before it judges a frame itself.", "s", ge=0.01, le=10
    )


class ServerSettings(Settings):
    most_robots: int = setting(32, "An edge server takes on this many robots at most.", ge=1, le=1000)
