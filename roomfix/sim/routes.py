"""Where a robot is sent. A route is a list of legs, and the robot is carried from each to the next."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.sim.building import Building, Room

MARGIN = 0.85
"""Metres between a route and the walls, except at doors: the furniture's depth and room to turn."""

_LANE_SPACING = 1.25
_FASTEST = 2.0  # m/s: a wander holds enough waypoints for any robot to be still under way at its end.


@dataclass(frozen=True)
class Leg:
    waypoints: Floats
    """n x 2. The robot starts on the first, facing the second."""
    floor: int = 0
    seconds: float = math.inf
    """The leg ends after this long, or at the last waypoint."""
    pauses: tuple[tuple[float, float], ...] = ()
    """From when until when the robot stands still, in seconds since the leg began."""

    def is_paused(self, time: float) -> bool:
        return any(begin <= time <= end for begin, end in self.pauses)


Route = list[Leg]


def survey(
    building: Building,
    floor: int | None = None,
    rooms: Collection[str] | None = None,
    axes: Sequence[int] = (0, 1),
    back: bool = True,
) -> Route:
    """Lanes along each of `axes` in each room: of `rooms`, else of `floor`, else of all.

    With `back`, the robot then retraces the whole way.
    """
    wanted = building.rooms if floor is None else building.rooms_on(floor)
    if rooms is not None:
        wanted = [building.room(name) for name in rooms]
    floors = sorted({room.floor for room in wanted})
    return [
        _sweep(building, [room for room in wanted if room.floor == level], axes, back) for level in floors
    ]


def wander(
    building: Building,
    seconds: float = 60.0,
    seed: int = 0,
    floor: int = 0,
    start: str | None = None,
    pauses: tuple[tuple[float, float], ...] = (),
) -> Route:
    """To a random spot in each room and on through a door, preferring the rooms it saw longest ago."""
    random = np.random.default_rng([seed, 4])
    choices = building.rooms_on(floor)
    room = building.room(start) if start else choices[random.integers(len(choices))]
    points = [random.uniform(*room.inner(MARGIN))]
    last_seen: dict[str, float] = {}
    length = 0.0
    while length < seconds * _FASTEST:
        last_seen[room.name] = length
        spots = random.uniform(*room.inner(MARGIN), (3, 2))
        onward = [max(spots, key=lambda spot: math.dist(spot, points[-1]))]
        if exits := _exits(building, room):
            name = min(exits, key=lambda name: (last_seen.get(name, -1), random.random()))
            onward += exits[name]
            room = building.room(name)
        length += math.dist(points[-1], onward[0]) + 0.1
        points += onward
    return [Leg(np.array(points), room.floor, seconds, pauses)]


def stand(building: Building, room: str, seconds: float = 20.0, seed: int = 0) -> Route:
    """Still, at a random spot in a room."""
    return wander(building, seconds, seed, start=room, pauses=((0.0, seconds),))


def _sweep(building: Building, rooms: list[Room], axes: Sequence[int], back: bool) -> Leg:
    """A whole floor is swept through all its doors, which closes loops. A part ends with its last room."""
    points = [rooms[0].centre]
    unswept = set(rooms)
    partial = len(rooms) < len(building.rooms_on(rooms[0].floor))
    for room, entry in _tour(building, rooms[0]):
        points += entry
        if room in unswept:
            unswept.remove(room)
            for axis in axes:
                points += _lanes(room, axis, points[-1])
        if partial and not unswept:
            break
    return Leg(np.array(points + points[-2::-1] if back else points), rooms[0].floor)


def _exits(building: Building, room: Room) -> dict[str, list[Floats]]:
    """For each neighbour, the points before and behind its door."""
    return {
        beyond: [wall.at(middle, MARGIN), wall.at(middle, -MARGIN)]
        for wall in building.sides(room)
        for middle, beyond in wall.doors
    }


def _tour(building: Building, first: Room) -> list[tuple[Room, list[Floats]]]:
    """Each room entered, with the way into it, depth first until every door has been passed."""
    steps: list[tuple[Room, list[Floats]]] = [(first, [])]
    passed: set[frozenset[str]] = set()
    trail: list[tuple[Room, Iterator[str]]] = [(first, iter(_exits(building, first)))]
    needed = 1
    while trail:
        room, neighbours = trail[-1]
        name = next((name for name in neighbours if frozenset((room.name, name)) not in passed), None)
        if name is None:
            trail.pop()
        else:
            passed.add(frozenset((room.name, name)))
            trail.append((building.room(name), iter(_exits(building, building.room(name)))))
            needed = len(steps) + 1
        if trail:
            steps.append((trail[-1][0], _exits(building, room)[trail[-1][0].name]))
    return steps[:needed]


def _lanes(room: Room, axis: int, start: Floats) -> list[Floats]:
    """Back and forth along an axis, from the corner nearest `start`. Nothing across a corridor."""
    low, high = room.inner(MARGIN)
    if high[axis] - low[axis] < _LANE_SPACING / 2:
        return []
    near = np.where(start < room.centre, low, high)
    far = low + high - near
    ends = [near[axis], far[axis]]
    count = int((high - low)[1 - axis] / _LANE_SPACING + 0.7) + 1
    offsets = np.linspace(near[1 - axis], far[1 - axis], count) if count > 1 else [room.centre[1 - axis]]
    return [
        np.roll([end, offset], axis) for lane, offset in enumerate(offsets) for end in ends[:: (-1) ** lane]
    ]
