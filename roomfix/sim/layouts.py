"""Floor plans. Every room of a floor can be reached from every other."""

import math

import numpy as np

from roomfix.sim.building import Building, Door, Room

_NAMES = ("kitchen", "living room", "bedroom", "office", "hall", "workshop", "library", "pantry")
_SEEDS_PER_BUILDING = 100_000
_DOOR_TO_CORNER = 1.0


def flat(rooms: int = 4, floors: int = 1, seed: int = 0) -> Building:
    """`rooms` on each floor in a grid, 3.4 to 4.6 m a side, no two alike."""
    random = np.random.default_rng(seed)
    columns = math.ceil(math.sqrt(rooms))
    xs, ys = (np.cumsum([0, *random.uniform(3.4, 4.6, columns)]).round(1).tolist() for _ in range(2))
    built: list[Room] = []
    doors = []

    def between(low: float, high: float) -> float:
        return round(random.uniform(low + _DOOR_TO_CORNER, high - _DOOR_TO_CORNER), 2)

    for number in range(rooms * floors):
        floor, place = divmod(number, rooms)
        row, column = divmod(place, columns)
        repeat, kind = divmod(number, len(_NAMES))
        name = f"{_NAMES[kind]} {repeat + 1}" if repeat else _NAMES[kind]
        own = seed * _SEEDS_PER_BUILDING + number
        room = Room(name, floor, xs[column], ys[row], xs[column + 1], ys[row + 1], looks=own, steel=own)
        if column:
            doors.append(Door((built[-1].name, name), room.west, between(room.south, room.north)))
        if row and (column in (0, columns - 1) or random.random() < 0.5):
            doors.append(Door((built[-columns].name, name), between(room.west, room.east), room.south))
        built.append(room)
    return Building(tuple(built), tuple(doors))


def corridors(rooms: int = 4, floors: int = 1, seed: int = 0) -> Building:
    """On each floor, `rooms` parallel corridors of 12 m that look exactly alike, between two halls."""
    length, width, pitch = 12.0, 2.0, 5.0
    first = seed * _SEEDS_PER_BUILDING
    built: list[Room] = []
    doors = []
    for floor in range(floors):
        halls = {f"west hall {floor + 1}": -width, f"east hall {floor + 1}": length}
        for side, (name, west) in enumerate(halls.items(), start=1):
            north = (rooms - 1) * pitch + width
            built.append(Room(name, floor, west, 0.0, west + width, north, first + side, first + len(built)))
        for row in range(rooms):
            name, south = f"corridor {floor * rooms + row + 1}", row * pitch
            built.append(Room(name, floor, 0.0, south, length, south + width, first, first + len(built)))
            doors += [
                Door((hall, name), x, south + width / 2) for hall, x in zip(halls, (0.0, length), strict=True)
            ]
    return Building(tuple(built), tuple(doors))


LAYOUTS = {"flat": flat, "corridors": corridors}
