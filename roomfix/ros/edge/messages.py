"""What travels between a robot and an edge server, and on which topics."""

from __future__ import annotations

import io
import math
from array import array
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from roomfix_msgs.msg import EdgeRequest

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera
from roomfix.io.messages.fields import Message
from roomfix.vision.encoder import InputTransform

NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""What is sent again comes too late, and a reliable writer keeps sending to a peer that is gone."""

_JPEG_QUALITY = 90


def request_topic(server: str, robot: str) -> str:
    """`robot` is its namespace."""
    return f"/{server}/request{robot}".rstrip("/")


def answer_topic(server: str, robot: str) -> str:
    return f"/{server}/answer{robot}".rstrip("/")


def robot_of(server: str, topic: str) -> str | None:
    """The namespace that asks on `topic`, if it is one of this server's."""
    robot = topic.removeprefix(request_topic(server, "/")) or "/"
    return robot if robot.startswith("/") and request_topic(server, robot) == topic else None


def request_message(
    camera: Camera, heading: float | None, code: bytes = b"", picture: bytes = b""
) -> Message:
    return EdgeRequest(
        heading=_or_nan(heading),
        mount=np.array(camera.mount, float),
        height=_or_nan(camera.height),
        pitch=float(camera.pitch),
        field_of_view=_or_nan(camera.field_of_view),
        code=array("B", code),
        picture=array("B", picture),
    )


def view_from(request: Message) -> tuple[Camera, float | None]:
    """The camera and its heading."""
    optional = (request.heading, request.height, request.field_of_view)
    if not np.isfinite([*request.mount, request.pitch]).all() or np.isinf(optional).any():
        raise InputError("a camera or a heading that is not finite")
    if request.field_of_view <= 0:
        raise InputError("a field of view that is not positive")
    heading, height, field_of_view = (None if math.isnan(value) else value for value in optional)
    return Camera(Pose2D(*request.mount.tolist()), height, request.pitch, field_of_view), heading


def unpacked(data: bytes, kind: Any) -> Message:
    """Both sides subscribe to raw bytes, since rclpy ends the process on a message that it cannot read."""
    try:
        return deserialize_message(data, kind)
    except RuntimeError:
        raise InputError(f"bytes that are no {kind.__name__}") from None


def as_jpeg(image: Image) -> bytes:
    import PIL.Image

    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "JPEG", quality=_JPEG_QUALITY)
    return file.getvalue()


def from_jpeg(data: bytes, transform: InputTransform) -> Image:
    """Only the network's own size is decoded, so that no picture takes longer than another."""
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(data), formats=("JPEG",)) as picture:
            if picture.size == (transform.width, transform.height):
                return np.asarray(picture.convert("RGB"))
    except (OSError, ValueError, PIL.Image.DecompressionBombError):
        pass
    raise InputError(f"a picture that is no whole JPEG of {transform.width} x {transform.height}")


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)
