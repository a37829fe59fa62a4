"""Plain values from the fields of ROS messages, whether rclpy or rosbags made them."""

import math
from typing import Any, TypeAlias

from roomfix.core.geometry import Pose2D, Quaternion

Message: TypeAlias = Any
Vector: TypeAlias = tuple[float, float, float]

INVALID_POSE = "a pose is NaN or absurd, or its quaternion is not of length 1"

_FARTHEST = 1e8
"""Metres. UTM coordinates stay below it; the squares of what is beyond it ruin a filter."""


def stamp_of(message: Message) -> float:
    stamp = message.header.stamp
    seconds: float = stamp.sec + stamp.nanosec * 1e-9
    return seconds


def frame_name(frame_id: str) -> str:
    """Without the leading slash of ROS 1."""
    return frame_id.lstrip("/")


def rigid(position: Message, orientation: Message) -> tuple[Vector, Quaternion] | None:
    """A position and a unit quaternion, or None if they are not finite or the quaternion is all zeros."""
    p, q = position, orientation
    return rigid_of(p.x, p.y, p.z, q.x, q.y, q.z, q.w)


def rigid_of(
    x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float
) -> tuple[Vector, Quaternion] | None:
    length = math.hypot(qx, qy, qz, qw)
    if not (0.5 < length < 2 and math.hypot(x, y, z) < _FARTHEST):
        return None
    return (x, y, z), Quaternion(qx / length, qy / length, qz / length, qw / length)


def planar(message: Message) -> tuple[Pose2D, float] | None:
    """The pose and height in a PoseStamped, PoseWithCovarianceStamped or Odometry, if they are valid."""
    pose = getattr(message.pose, "pose", message.pose)
    if (valid := rigid(pose.position, pose.orientation)) is None:
        return None
    (x, y, z), orientation = valid
    return Pose2D(x, y, orientation.yaw), z
