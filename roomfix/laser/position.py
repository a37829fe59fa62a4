"""Positioning by two orthogonal ranges: two heads give x and y in a rectangular room.

The room's corner is the origin, and the robot faces along x. Unlike in the paper, it may turn by up to 45°,
which the walls' angles show.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from roomfix.core.geometry import wrap
from roomfix.core.ranges import RangeReading

_TOGETHER = 0.25  # seconds between two readings that make one position
_ASKEW = math.radians(10)  # that a head's mounting may be from an axis, and the walls from a right angle
_NOTICED = 2.5  # standard deviations at which a turn is believed


@dataclass(frozen=True, slots=True)
class RoomPosition:
    stamp: float
    x: float = math.nan
    y: float = math.nan
    """Of the robot's base. NaN is an axis that was refused."""
    yaw: float = math.nan
    x_variance: float = math.nan
    y_variance: float = math.nan
    cause: str = ""
    """Why an axis was refused."""


class Positioner:
    def __init__(self, size: tuple[float, ...]) -> None:
        self._size = size
        self._waiting: dict[str, RangeReading] = {}

    def feed(self, reading: RangeReading) -> RoomPosition | None:
        """A position, whenever both heads have a new reading."""
        recent = {
            head: one for head, one in self._waiting.items() if abs(one.stamp - reading.stamp) <= _TOGETHER
        }
        self._waiting = {**recent, reading.head: reading}
        if len(self._waiting) < 2:
            return None
        first, second = self._waiting.values()
        self._waiting = {}
        return locate(first, second, self._size)


def locate(first: RangeReading, second: RangeReading, size: tuple[float, ...]) -> RoomPosition:
    stamp = max(first.stamp, second.stamp)
    if not first.mount or not second.mount:
        return RoomPosition(stamp, cause="a head's place is unknown: publish it in TF, or set its mount")
    if abs(abs(wrap(first.mount.yaw - second.mount.yaw)) - math.pi / 2) > _ASKEW:
        return RoomPosition(stamp, cause="the heads are not at right angles")
    turns = [(_turn(reading), reading.angle_variance) for reading in (first, second) if reading.is_wall]
    if len(turns) == 2 and abs(turns[0][0] - turns[1][0]) > _ASKEW + 4 * math.sqrt(turns[0][1] + turns[1][1]):
        return RoomPosition(stamp, cause="the two walls are not at right angles")
    yaw_variance = 1 / sum(1 / variance for _, variance in turns) if turns else math.nan
    yaw = yaw_variance * sum(turn / variance for turn, variance in turns)
    # A far wall's angle is noisy, and following that noise would only ever shorten the range.
    if abs(yaw) < _NOTICED * math.sqrt(yaw_variance):
        yaw = 0.0
    by_axis = sorted((first, second), key=lambda reading: _side(reading) % 2)
    (x, x_variance, x_cause), (y, y_variance, y_cause) = (
        _coordinate(reading, yaw, yaw_variance, length) for reading, length in zip(by_axis, size, strict=True)
    )
    cause = "; ".join(f"{axis}: {cause}" for axis, cause in (("x", x_cause), ("y", y_cause)) if cause)
    return RoomPosition(stamp, x, y, yaw, x_variance, y_variance, cause)


def _side(reading: RangeReading) -> int:
    """The wall that a head faces, in quarter turns from x."""
    assert reading.mount
    return round(reading.mount.yaw / (math.pi / 2)) % 4


def _turn(reading: RangeReading) -> float:
    assert reading.mount
    return wrap(_side(reading) * math.pi / 2 - reading.mount.yaw - reading.wall_angle)


def _coordinate(
    reading: RangeReading, yaw: float, yaw_variance: float, length: float
) -> tuple[float, float, str]:
    if not reading.is_wall:
        return math.nan, math.nan, reading.cause or "an obstacle hides the wall"
    assert reading.mount
    side, (ahead, left, facing) = _side(reading), reading.mount
    hit = ahead + reading.range * math.cos(facing), left + reading.range * math.sin(facing)
    turn = side * math.pi / 2 - yaw
    distance = hit[0] * math.cos(turn) + hit[1] * math.sin(turn)
    along = hit[1] * math.cos(turn) - hit[0] * math.sin(turn)
    if distance > length:
        return math.nan, math.nan, "the wall is farther than the room is long"
    variance = reading.variance + along**2 * yaw_variance + (distance * yaw_variance) ** 2 / 2
    return length - distance if side < 2 else distance, variance, ""
