"""A room as textured rectangles: its walls, floor and ceiling, its doorways and its furniture."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.sim import textures
from roomfix.sim.building import CEILING, DOOR_HEIGHT, DOOR_WIDTH, Room, Wall

FURNITURE_DEPTH = 0.4
_GOLDEN_RATIO = 0.618  # Steps of it keep the hues of consecutive seeds far apart.
_TRIM = 0.08
_PERSON = (0.5, 1.75)
"""Metres wide and tall."""


@dataclass(frozen=True)
class TexturedQuad:
    """A rectangle that is seen from one side only."""

    frame: Floats
    """3 x 3. Its columns: the top edge, the left edge downwards, and the top left corner."""
    texture: Image


@dataclass(frozen=True)
class Decor:
    shell: list[TexturedQuad]
    doorways: list[tuple[Floats, str]]
    """A frame like a panel's, and the room behind it."""
    furniture: list[list[TexturedQuad]]


def decorate(room: Room, sides: list[Wall]) -> Decor:
    random = np.random.default_rng([room.looks, 0])
    hue = room.looks * _GOLDEN_RATIO + 0.1
    paper, ink = (
        textures.colour(hue, random.uniform(0.15, 0.4), 0.92),
        textures.colour(hue + 0.04, 0.45, 0.72),
    )
    trim = textures.colour(hue + 0.5, random.uniform(0, 0.6), random.uniform(0.3, 0.9))
    period = random.uniform(0.25, 0.5)
    decor = Decor(_floor_and_ceiling(room, hue, random), [], [])
    for wall in sides:
        texture = textures.patterned(wall.length, CEILING, room.looks % textures.PATTERNS, period, paper, ink)
        texture[-textures.pixels(_TRIM) :] = trim
        for middle, beyond in wall.doors:
            left, right = middle - DOOR_WIDTH / 2, middle + DOOR_WIDTH / 2
            _area(texture, left - _TRIM, right + _TRIM, 0, DOOR_HEIGHT + _TRIM)[:] = trim
            decor.doorways.append((_upright(wall.at(left), wall.at(right), DOOR_HEIGHT), beyond))
        for left, right in _bays(wall, random):
            standing = random.uniform(0.5, 1.9) if random.random() < 0.55 else 0.0
            if standing:
                decor.furniture.append(_cabinet(wall, left, right, standing, hue, random))
            bottom = standing + random.uniform(0.15, 0.5)
            while bottom < 1.6:
                top = min(bottom + random.uniform(0.5, 1.0), CEILING - 0.1)
                hang = textures.HANGINGS[random.integers(len(textures.HANGINGS))]
                hang(_area(texture, left, right, bottom, top), random)
                bottom = top + random.uniform(0.2, 0.9)
        frame = _upright(wall.start, wall.at(wall.length), CEILING)
        decor.shell.append(TexturedQuad(frame, textures.shaded(texture, random, random.uniform(0.85, 1.0))))
    return decor


def person(feet: Floats, facing: float, number: int) -> TexturedQuad:
    """Somebody in patterned clothes, as a panel that faces a camera which looks along the yaw `facing`."""
    random, across = np.random.default_rng([number, 1]), np.array([np.sin(facing), -np.cos(facing)])
    width, height = _PERSON
    clothes = textures.plain(width, height, textures.any_colour(random))
    textures.picture(clothes, random)
    return TexturedQuad(_upright(feet - across * width / 2, feet + across * width / 2, height), clothes)


def _floor_and_ceiling(room: Room, hue: float, random: np.random.Generator) -> list[TexturedQuad]:
    width, depth = room.east - room.west, room.north - room.south
    tone, value = hue + random.uniform(0.2, 0.8), random.uniform(0.45, 0.75)
    ground, ink = textures.colour(tone, 0.35, value), textures.colour(tone, 0.45, value * 0.75)
    floor = textures.patterned(width, depth, int(random.integers(textures.PATTERNS)), 0.45, ground, ink)
    ceiling = textures.patterned(
        width, depth, 0, 0.6, textures.colour(hue, 0.06, 0.88), textures.colour(hue, 0.1, 0.8)
    )
    for texture, draw in ((floor, textures.picture), (ceiling, lambda lamp, _: lamp.fill(255))):
        x, y = random.uniform(0.7, width - 0.7), random.uniform(0.7, depth - 0.7)
        draw(_area(texture, x - 0.55, x + 0.55, y - 0.35, y + 0.35), random)
    below = np.transpose([(width, 0, 0), (0, -depth, 0), (room.west, room.north, 0)])
    above = np.transpose([(width, 0, 0), (0, depth, 0), (room.west, room.south, CEILING)])
    return [
        TexturedQuad(below, textures.shaded(floor, random)),
        TexturedQuad(above, textures.shaded(ceiling, random)),
    ]


def _bays(wall: Wall, random: np.random.Generator) -> list[tuple[float, float]]:
    """Stretches of wall with room for one thing each, clear of the doors and of the next wall's furniture."""
    bays = []
    for begin, end in wall.solid_spans():
        left = begin + (0.2 if begin else FURNITURE_DEPTH) + random.uniform(0, 0.2)
        while (right := min(left + random.uniform(0.6, 1.2), end - 0.2)) - left > 0.45:
            bays.append((left, right))
            left = right + random.uniform(0.15, 0.5)
    return bays


def _cabinet(
    wall: Wall, left: float, right: float, height: float, hue: float, random: np.random.Generator
) -> list[TexturedQuad]:
    depth = random.uniform(0.25, FURNITURE_DEPTH)
    tint = textures.colour(
        hue + random.normal(0.5, 0.15), random.uniform(0.3, 0.8), random.uniform(0.4, 0.85)
    )
    front = textures.plain(right - left, height, tint)
    textures.FRONTS[random.integers(len(textures.FRONTS))](front, random)
    side = textures.shaded(textures.plain(depth, height, tint), random, 0.75)
    feet = wall.at(left), wall.at(left, depth), wall.at(right, depth), wall.at(right)
    lid = np.transpose([(*(feet[3] - feet[0]), 0), (*(feet[1] - feet[0]), 0), (*feet[0], height)])
    return [
        TexturedQuad(_upright(feet[0], feet[1], height), side),
        TexturedQuad(_upright(feet[1], feet[2], height), textures.shaded(front, random)),
        TexturedQuad(_upright(feet[2], feet[3], height), side),
        TexturedQuad(lid, textures.plain(right - left, depth, tint)),
    ]


def _upright(left: Floats, right: Floats, height: float) -> Floats:
    return np.transpose([(*(right - left), 0), (0, 0, -height), (*left, height)])


def _area(texture: Image, left: float, right: float, bottom: float, top: float) -> Image:
    rows = len(texture)
    return texture[
        rows - textures.pixels(top) : rows - textures.pixels(bottom),
        textures.pixels(left) : textures.pixels(right),
    ]
