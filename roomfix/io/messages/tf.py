"""A TFMessage whose transforms are decoded one at a time, on demand.

A Nao sends its whole body, 84 transforms, 50 times a second. Decoding them all costs a node a tenth of a
core, and it needs at most seven.
"""

from __future__ import annotations

import struct
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from roomfix.core.geometry import Quaternion
from roomfix.io.messages.fields import Message, Vector, frame_name, rigid, rigid_of, stamp_of

TF_TYPE = "tf2_msgs/msg/TFMessage"

_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}
_ENCAPSULATION = 4
"""Bytes. CDR aligns each number to its size, counted from their end."""
_STAMP_BYTES, _POSE_BYTES = 8, 56
_MOST_LAYOUTS = 32
"""Each publisher of /tf has one."""

StampedPose = tuple[float, tuple[Vector, Quaternion] | None]
"""The pose is None if it is invalid."""


class TfMessage(NamedTuple):
    frames: Sequence[tuple[str, str]]
    """The parent and the child of each transform."""
    decode: Callable[[int], StampedPose]

    @classmethod
    def of(cls, message: Message) -> TfMessage:
        """From a message that rclpy or rosbags has deserialized."""
        all_sent = message.transforms

        def decode(index: int) -> StampedPose:
            sent = all_sent[index]
            return stamp_of(sent), rigid(sent.transform.translation, sent.transform.rotation)

        return cls([(frame_name(s.header.frame_id), frame_name(s.child_frame_id)) for s in all_sent], decode)


class TfParser:
    """Reads CDR. A publisher repeats its frames, so the offsets that were found once serve again."""

    def __init__(self) -> None:
        self._layouts: deque[_Layout] = deque(maxlen=_MOST_LAYOUTS)

    def __call__(self, data: bytes) -> TfMessage | None:
        """None if the message is damaged."""
        for layout in self._layouts:
            if layout.fits(data):
                break
        else:
            try:
                layout = _Layout(bytes(data))
            except (struct.error, KeyError, ValueError):
                return None
            self._layouts.append(layout)
        return TfMessage(layout.frames, partial(layout.decode, data))


class _Layout:
    """Where the stamps and poses lie in every message with these frames."""

    def __init__(self, data: bytes) -> None:
        order = _BYTE_ORDERS[data[:2]]
        self._stamp, self._pose = struct.Struct(order + "iI"), struct.Struct(order + "7d")
        self.frames: list[tuple[str, str]] = []
        self._offsets: list[tuple[int, int]] = []
        length = struct.Struct(order + "I")
        # The fixed parts are the count and the names. Padding is left out, since it may hold anything.
        at = fixed_until = _ENCAPSULATION + length.size
        fixed = [f"{at}s"]
        for _ in range(length.unpack_from(data, _ENCAPSULATION)[0]):
            stamp_at, at, names = at, at + _STAMP_BYTES, []
            for _ in ("parent", "child"):
                at = _aligned(at, length.size)
                end = at + length.size + length.unpack_from(data, at)[0]
                names.append(frame_name(data[at + length.size : end].removesuffix(b"\0").decode()))
                fixed.append(f"{at - fixed_until}x{end - at}s")
                at = fixed_until = end
            at = _aligned(at, 8)
            self.frames.append((names[0], names[1]))
            self._offsets.append((stamp_at, at))
            at += _POSE_BYTES
        if not 0 <= len(data) - at < length.size:  # A writer may pad the message.
            raise ValueError("The message has another length than its content.")
        self._size, self._fixed = len(data), struct.Struct("".join(fixed))
        self._expected = self._fixed.unpack_from(data)

    def fits(self, data: bytes) -> bool:
        return len(data) == self._size and self._fixed.unpack_from(data) == self._expected

    def decode(self, data: bytes, index: int) -> StampedPose:
        stamp_at, pose_at = self._offsets[index]
        seconds, nanoseconds = self._stamp.unpack_from(data, stamp_at)
        return seconds + nanoseconds * 1e-9, rigid_of(*self._pose.unpack_from(data, pose_at))


def _aligned(offset: int, size: int) -> int:
    return offset + (_ENCAPSULATION - offset) % size
