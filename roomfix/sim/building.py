"""Rectangular rooms that share thin walls, joined by doors."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import SettingsError

STOREY = 3.0
CEILING = 2.5
DOOR_WIDTH = 0.9
DOOR_HEIGHT = 2.0


@dataclass(frozen=True)
class Room:
    name: str
    floor: int
    west: float
    south: float
    east: float
    north: float
    looks: int
    """Seeds its colours and furniture, and the furniture's share of the magnetic field."""
    steel: int
    """Seeds the share of the field that comes from the structure around it."""
    anomaly: float = 1.0
    """Scales the moments of all its steel. A timber house, or a hall with no steel near, has a calm field."""

    @property
    def corners(self) -> Floats:
        """Clockwise, so that each wall runs from left to right as seen from inside."""
        return np.array(
            [
                (self.west, self.south),
                (self.west, self.north),
                (self.east, self.north),
                (self.east, self.south),
            ]
        )

    @property
    def centre(self) -> Floats:
        return np.array([(self.west + self.east) / 2, (self.south + self.north) / 2])

    def inner(self, margin: float) -> tuple[Floats, Floats]:
        """The lowest and highest x, y that keep `margin` from the walls, or the middle of a narrow room."""
        low, _, high, _ = self.corners
        return np.minimum(low + margin, self.centre), np.maximum(high - margin, self.centre)


@dataclass(frozen=True)
class Door:
    rooms: tuple[str, str]
    x: float
    y: float


@dataclass(frozen=True)
class Wall:
    """One side of a room, with each door's distance from `start` and the room behind it."""

    start: Floats
    along: Floats
    length: float
    doors: tuple[tuple[float, str], ...]

    @property
    def inward(self) -> Floats:
        return np.array([self.along[1], -self.along[0]])

    def at(self, distance: float, inward: float = 0.0) -> Floats:
        point: Floats = self.start + distance * self.along + inward * self.inward
        return point

    def solid_spans(self) -> list[tuple[float, float]]:
        jambs = [middle + side * DOOR_WIDTH / 2 for middle, _ in self.doors for side in (-1, 1)]
        edges = [0.0, *jambs, self.length]
        return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(frozen=True)
class Building:
    rooms: tuple[Room, ...]
    doors: tuple[Door, ...]
    norths: tuple[float, ...] = ()
    """Radians from y to each floor's magnetic north, as when each has a SLAM map of its own. Empty: all 0."""

    @property
    def floors(self) -> int:
        return max(room.floor for room in self.rooms) + 1

    def room(self, name: str) -> Room:
        if name not in self._by_name:
            raise SettingsError(f"The building has no room {name!r}: it has {', '.join(self._by_name)}")
        return self._by_name[name]

    def rooms_on(self, floor: int) -> list[Room]:
        if not 0 <= floor < self.floors:
            raise SettingsError(f"The building has no floor {floor}: they run from 0 to {self.floors - 1}")
        return [room for room in self.rooms if room.floor == floor]

    def room_at(self, x: float, y: float, floor: int = 0) -> Room | None:
        for room in self.rooms_on(floor):
            if room.west <= x <= room.east and room.south <= y <= room.north:
                return room
        return None

    def sides(self, room: Room) -> list[Wall]:
        return self._sides[room.name]

    def walls(self, floor: int = 0) -> Floats:
        """n x 2 x 2: both ends of each piece of wall, without the doorways. A shared wall comes twice."""
        return np.array(
            [
                (wall.at(begin), wall.at(end))
                for room in self.rooms_on(floor)
                for wall in self.sides(room)
                for begin, end in wall.solid_spans()
            ]
        )

    def refurnished(self, name: str) -> Building:
        """The same building, but for one room's looks and its furniture's magnetic field."""
        changed = replace(self.room(name), looks=max(room.looks for room in self.rooms) + 1)
        return replace(self, rooms=tuple(changed if room.name == name else room for room in self.rooms))

    def calmed(self, anomaly: float, names: Collection[str] | None = None) -> Building:
        """The same building, with this share of its steel's field in the named rooms, or else in all."""
        calm = self.rooms if names is None else [*map(self.room, names)]
        rooms = (replace(room, anomaly=anomaly) if room in calm else room for room in self.rooms)
        return replace(self, rooms=tuple(rooms))

    @cached_property
    def _by_name(self) -> dict[str, Room]:
        return {room.name: room for room in self.rooms}

    @cached_property
    def _sides(self) -> dict[str, list[Wall]]:
        exits: dict[str, list[tuple[Door, str]]] = {room.name: [] for room in self.rooms}
        for door in self.doors:
            for here, beyond in (door.rooms, door.rooms[::-1]):
                exits[here].append((door, beyond))
        return {
            room.name: [
                _wall(room.corners[side - 1], room.corners[side], exits[room.name]) for side in range(4)
            ]
            for room in self.rooms
        }


def _wall(start: Floats, end: Floats, exits: list[tuple[Door, str]]) -> Wall:
    length = float(np.linalg.norm(end - start))
    along = (end - start) / length
    doors = []
    for door, beyond in exits:
        offset = np.array([door.x, door.y]) - start
        if np.allclose(offset, along * (offset @ along)):
            doors.append((float(offset @ along), beyond))
    return Wall(start, along, length, tuple(sorted(doors)))
