"""One program for each node, for `ros2 run`. They import late, so that an early Ctrl-C is quiet too."""

import logging
import sys
from importlib import import_module
from importlib.util import find_spec

from roomfix.core.errors import RoomfixError


def localizer() -> int:
    return _run("nodes.localizer", "LocalizerNode")


def recognizer() -> int:
    return _run("nodes.recognizer", "RecognizerNode")


def edge() -> int:
    return _run("edge.server", "EdgeNode")


def ranger() -> int:
    return _run("nodes.ranger", "RangerNode")


def positioner() -> int:
    return _run("nodes.positioner", "PositionerNode")


def require_ros() -> None:
    if not find_spec("rclpy"):
        raise RoomfixError("the live nodes need ROS 2: source it, or run `make install` in roomfix's folder")
    if not find_spec("roomfix_msgs"):
        raise RoomfixError("roomfix_msgs is not found: build and source it, as docs/installing.md shows")


def _run(module: str, node: str) -> int:
    name = node.removesuffix("Node").lower()
    logging.basicConfig(format=f"{name}: %(levelname)s: %(message)s")
    try:
        require_ros()
        from roomfix.ros.session import ros_session

        with ros_session(sys.argv[1:]) as session:
            session.add(getattr(import_module(f"roomfix.ros.{module}"), node)())
            session.spin()
    except RoomfixError as error:
        logging.getLogger(__name__).error("%s", error)
        return 1
    except KeyboardInterrupt:
        pass
    return 0
