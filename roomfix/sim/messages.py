"""Builds ROS messages, as rosbags serializes them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Floats, Image
from roomfix.sim.render import Lens

TYPES = get_typestore(Stores.ROS2_JAZZY)
JPEG_QUALITY = 40

SixAxes = Sequence[float]
"""x, y, z, roll, pitch and yaw."""


def nanoseconds(stamp: float) -> int:
    """To the microsecond, which is all that a float holds of a date."""
    return round(stamp * 1e6) * 1000


def header(stamp: float, frame: str) -> Any:
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", *divmod(nanoseconds(stamp), 10**9)), frame)


def text(content: str) -> Any:
    return _new("std_msgs/String", content)


def pose_stamped(head: Any, pose: SixAxes) -> Any:
    return _new("geometry_msgs/PoseStamped", head, _pose(pose))


def odometry(head: Any, child: str, pose: SixAxes, velocity: SixAxes) -> Any:
    twist = _new("geometry_msgs/Twist", _vector(velocity[:3]), _vector(velocity[3:]))
    return _new(
        "nav_msgs/Odometry",
        head,
        child,
        _new("geometry_msgs/PoseWithCovariance", _pose(pose), np.zeros(36)),
        _new("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )


def imu(head: Any, acceleration: Floats, angular_velocity: Floats, disowned: bool) -> Any:
    not_reported = np.array([-1.0] + [0.0] * 8)
    covariance = not_reported if disowned else np.zeros(9)
    orientation = _quaternion(0.0, 0.0, 0.0), not_reported
    turning, force = _vector(angular_velocity), _vector(acceleration)
    return _new("sensor_msgs/Imu", head, *orientation, turning, covariance, force, covariance)


def magnetic_field(head: Any, field: Floats) -> Any:
    return _new("sensor_msgs/MagneticField", head, _vector(field), np.zeros(9))


def transforms(*links: tuple[Any, str, SixAxes]) -> Any:
    """Each link is its parent's header, its own frame and its pose there."""

    def stamped(head: Any, child: str, pose: SixAxes) -> Any:
        transform = _new("geometry_msgs/Transform", _vector(pose[:3]), _quaternion(*pose[3:]))
        return _new("geometry_msgs/TransformStamped", head, child, transform)

    return _new("tf2_msgs/TFMessage", [stamped(*link) for link in links])


def jpeg(head: Any, file: bytes) -> Any:
    return _new(
        "sensor_msgs/CompressedImage", head, "rgb8; jpeg compressed bgr8", np.frombuffer(file, np.uint8)
    )


def restamped(head: Any, children: Iterable[str], transform: Any) -> list[Any]:
    """One transform for many frames, which is far quicker than building each."""
    stamped = TYPES.types["geometry_msgs/msg/TransformStamped"]
    return [stamped(head, child, transform) for child in children]


def empty_picture() -> Any:
    return _new("sensor_msgs/CompressedImage", header(0.0, ""), "", np.empty(0, np.uint8))


def image(head: Any, picture: Image, encoding: str) -> Any:
    rows, columns = picture.shape[:2]
    if encoding == "jpeg":
        options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        _, data = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)
        return jpeg(head, data.tobytes())
    if encoding == "nv21":
        planar = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_YV12)
        data, step = np.r_[planar[:rows].ravel(), planar[rows:].reshape(2, -1).T.ravel()], columns
    else:
        data, step = (picture[..., ::-1] if encoding == "bgr8" else picture).ravel(), 3 * columns
    return _new("sensor_msgs/Image", head, rows, columns, encoding, 0, step, data)


def camera_info(head: Any, lens: Lens) -> Any:
    matrices = lens.matrix.ravel(), np.eye(3).ravel(), np.c_[lens.matrix, np.zeros(3)].ravel()
    whole = _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    size = lens.height, lens.width
    return _new(
        "sensor_msgs/CameraInfo", head, *size, lens.model, np.array(lens.distortion), *matrices, 0, 0, whole
    )


def _new(kind: str, *fields: Any) -> Any:
    return TYPES.types[kind.replace("/", "/msg/")](*fields)


def _vector(values: Sequence[float] | Floats) -> Any:
    return _new("geometry_msgs/Vector3", *values)


def _pose(pose: SixAxes) -> Any:
    return _new("geometry_msgs/Pose", _new("geometry_msgs/Point", *pose[:3]), _quaternion(*pose[3:]))


def _quaternion(roll: float, pitch: float, yaw: float) -> Any:
    parts = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat().astype(np.float32)
    return _new("geometry_msgs/Quaternion", *parts.tolist())
