"""The few numbers that roomfix needs of an IMU's or a magnetometer's message, from an object or from CDR."""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import NamedTuple

from roomfix.io.messages.fields import Message, frame_name, stamp_of

_LITTLE_ENDIAN = b"\0\1"
_HEADER = struct.Struct("<2s2xiII")
"""The encapsulation, the stamp's seconds and nanoseconds, and the length of the frame's name."""
_BODIES = {
    "sensor_msgs/msg/Imu": struct.Struct("<104x3d72x3d72x"),
    "sensor_msgs/msg/MagneticField": struct.Struct("<3d72x"),
}
"""What follows the header. The orientation and the covariances are skipped."""


class Sample(NamedTuple):
    stamp: float
    frame: str
    values: tuple[float, ...]
    """As sent: the field, or the angular velocity followed by the acceleration."""


def sample_of(message: Message) -> Sample:
    if field := getattr(message, "magnetic_field", None):
        values: tuple[float, ...] = (field.x, field.y, field.z)
    else:
        spin, force = message.angular_velocity, message.linear_acceleration
        values = (spin.x, spin.y, spin.z, force.x, force.y, force.z)
    return Sample(stamp_of(message), frame_name(message.header.frame_id), values)


def sample_from_cdr(data: bytes, type_name: str) -> Sample | None:
    """A shortcut past the general decoder, which spends most of its time on fields that are never read.

    None for another type, a big-endian message or a damaged one: the general decoder judges those.
    """
    if (body := _BODIES.get(type_name)) is None:
        return None
    try:
        encapsulation, seconds, nanoseconds, length = _HEADER.unpack_from(data)
        # CDR aligns a double to 8 bytes, counted from the end of the 4 bytes of encapsulation.
        start = (length + 19 & -8) + 4
        # A writer may pad the message to a multiple of 4 bytes.
        if encapsulation != _LITTLE_ENDIAN or len(data) - start - body.size > 3:
            return None
        values = body.unpack_from(data, start)
        return Sample(seconds + nanoseconds * 1e-9, _frame(data[16 : 16 + length]), values)
    except (struct.error, ValueError):
        return None


@lru_cache(maxsize=64)
def _frame(text: bytes) -> str:
    if not text.endswith(b"\0"):
        raise ValueError("The string is not terminated.")
    return frame_name(text[:-1].decode())
