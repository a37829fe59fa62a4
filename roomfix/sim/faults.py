"""What real drivers get wrong, as changes to single messages of the `wheeled` robot with rgb8 frames."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.io.messages.fields import stamp_of
from roomfix.sim import messages
from roomfix.sim.drivers import Drivers
from roomfix.sim.truth import START

DRIVERS = Drivers(image_topic="camera/image_raw", encoding="rgb8")
ODOM, IMU, MAG, IMAGE = SENSOR_TOPICS = ("odom", DRIVERS.imu_topic, DRIVERS.mag_topic, DRIVERS.image_topic)
MOUNTS = {"flipped_link": (0, 0, 0, math.pi, 0, 0), "turned_link": (0, 0, 0, 0, 0, math.pi / 2)}
"""The frames that faults move sensors into, and that /tf_static has."""
CLOCK_ERRORS = {
    "a clock months ahead": 90 * 86400.0,
    "simulated time": 100 - START,
    "a clock 3 s ahead": 3.0,
    "a clock 3 s behind": -3.0,
}

_RAIL = 200e-6
_FLIP = np.array([1, -1, -1])


@dataclass(frozen=True)
class Fault:
    topics: tuple[str, ...]
    change: Callable[[Any], Any]
    """It may alter the message that it gets, and returns the one to send."""
    named: str = ""
    """Words of the finding that it should cause. Empty where such messages are legitimate."""


def _vectors(change: Callable[[Floats], Any], frame: str = "", only: str = "") -> Callable[[Any], Any]:
    """Changes the vectors of an IMU's or a magnetometer's message, and the frame that it names."""

    def changed(message: Any) -> Any:
        message.header.frame_id = frame or message.header.frame_id
        for name in [only] if only else ["linear_acceleration", "angular_velocity", "magnetic_field"]:
            if vector := getattr(message, name, None):
                vector.x, vector.y, vector.z = map(float, change(np.array([vector.x, vector.y, vector.z])))
        return message

    return changed


def _nan_odometry(message: Any) -> Any:
    message.pose.pose.position.x = math.nan
    return message


def _huge_covariance(message: Any) -> Any:
    message.pose.covariance = message.twist.covariance = (np.eye(6) * sys.float_info.max).ravel()
    return message


def _other_quaternion(message: Any) -> Any:
    """The same turn, as a driver sends it that wraps its yaw elsewhere than at 180°."""
    turn = message.pose.pose.orientation
    turn.z, turn.w = -turn.z, -turn.w
    return message


def _restamped(change: Callable[[float], float], message: Any) -> Any:
    message.header = messages.header(max(change(stamp_of(message)), 0.0), message.header.frame_id)
    return message


def _disordered(stamp: float) -> float:
    return stamp - 0.6 * (round(stamp * 20) % 3 == 0)


def _encoded(encoding: str, message: Any) -> Any:
    if getattr(message, "encoding", "") != "rgb8" or message.step != 3 * message.width:
        return message  # Another fault has it already.
    picture = message.data.reshape(message.height, message.width, 3)
    if encoding == "torn":
        torn = messages.image(message.header, picture, "jpeg")
        torn.data = torn.data[: len(torn.data) // 2]
        return torn
    if encoding == "nv21":
        return messages.image(message.header, picture, encoding)
    rows = _PACKINGS[encoding](picture).reshape(message.height, -1).view(np.uint8)
    message.encoding = "rgb8" if encoding == "padded" else encoding
    message.step, message.data = rows.shape[1], rows.ravel()
    return message


def _mosaic(picture: Any) -> Any:
    cells = picture[..., 1].copy()
    cells[::2, ::2], cells[1::2, 1::2] = picture[::2, ::2, 0], picture[1::2, 1::2, 2]
    return cells


_PACKINGS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("yuv422", "uyvy"), partial(cv2.cvtColor, code=cv2.COLOR_RGB2YUV_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), partial(cv2.cvtColor, code=cv2.COLOR_RGB2YUV_YUY2)),
    "bayer_rggb8": _mosaic,
    "mono8": partial(cv2.cvtColor, code=cv2.COLOR_RGB2GRAY),
    "mono16": lambda picture: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.uint16) * 257,
    "padded": lambda picture: np.pad(picture.reshape(len(picture), -1), ((0, 0), (0, 20))),
}

_STAMP_FAULTS: dict[str, tuple[Callable[[float], float], str]] = {
    "zero stamps": (lambda stamp: 0.0, "stamps are zero"),
    "stamps out of order": (_disordered, "out of order"),
    **{name: (error.__add__, "clock") for name, error in CLOCK_ERRORS.items()},
}

FAULTS = {
    "field in gauss": Fault((MAG,), _vectors(lambda field: field * 1e4), "mag_unit to gauss"),
    "field in microtesla": Fault((MAG,), _vectors(lambda field: field * 1e6), "mag_unit to microtesla"),
    "normalised field": Fault(
        (MAG,), _vectors(lambda field: field / (math.hypot(*field) or 1)), "normalised"
    ),
    "zero field": Fault((MAG,), _vectors(np.zeros_like), "all zeros"),
    "NaN field": Fault((MAG,), _vectors(lambda field: field * math.nan), "field is NaN"),
    "saturated field": Fault((MAG,), _vectors(lambda field: (_RAIL, *field[1:])), "saturated"),
    "IMU upside down, in TF": Fault((IMU,), _vectors(_FLIP.__mul__, "flipped_link")),
    "magnetometer in its own frame": Fault((MAG,), _vectors(lambda f: (f[1], -f[0], f[2]), "turned_link")),
    "NED without TF": Fault((IMU, MAG), _vectors(_FLIP.__mul__, "ned_link"), "imu_rotation"),
    "negated acceleration": Fault(
        (IMU,), _vectors(np.negative, only="linear_acceleration"), "acceleration_negated"
    ),
    "no static transform": Fault((IMU, MAG, IMAGE), _vectors(np.positive, "unlisted_link"), "no transform"),
    "NaN odometry": Fault((ODOM,), _nan_odometry, "pose is NaN"),
    "covariance of 1.8e308": Fault((ODOM,), _huge_covariance),
    "yaw wrapped elsewhere": Fault((ODOM,), _other_quaternion),
    **{
        f"{encoding} frames": Fault((IMAGE,), partial(_encoded, encoding))
        for encoding in (*_PACKINGS, "nv21")
    },
    "torn JPEGs": Fault((IMAGE,), partial(_encoded, "torn"), "is torn"),
    **{
        f"{name} on {topic}": Fault((topic,), partial(_restamped, change), named)
        for name, (change, named) in _STAMP_FAULTS.items()
        for topic in SENSOR_TOPICS
    },
}
