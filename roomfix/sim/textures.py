"""Procedural textures: patterns for walls and floors, and the things that hang and stand in a room."""

from __future__ import annotations

import colorsys
from collections.abc import Callable

import cv2
import numpy as np

from roomfix.core.arrays import Bools, Floats, Image

PIXELS_PER_METRE = 80
Colour = tuple[int, int, int]

_PATTERNS: tuple[Callable[[Floats, Floats], Bools], ...] = (
    lambda u, v: (u % 1 < 0.12) | (v % 1 < 0.12),  # tiles
    lambda u, v: u % 1 < 0.5,  # stripes
    lambda u, v: np.hypot(u % 1 - 0.5, v % 1 - 0.5) < 0.25,  # dots
    lambda u, v: (2 * v % 1 < 0.2) | ((u + 2 * v // 1 / 2) % 1 < 0.1),  # bricks
    lambda u, v: (u // 1 + v // 1) % 2 < 1,  # chequers
    lambda u, v: (v + abs(u % 1 - 0.5)) % 1 < 0.35,  # zigzags
    lambda u, v: (2 * v % 1 < 0.15) | ((u / 4 + 2 * v // 1 * 0.37) % 1 < 0.02),  # planks
)
PATTERNS = len(_PATTERNS)


def pixels(metres: float) -> int:
    return round(metres * PIXELS_PER_METRE)


def colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def plain(width: float, height: float, tint: Colour) -> Image:
    return np.full((max(pixels(height), 1), max(pixels(width), 1), 3), tint, np.uint8)


def patterned(width: float, height: float, pattern: int, period: float, ground: Colour, ink: Colour) -> Image:
    texture = plain(width, height, ground)
    v, u = (np.arange(count) / pixels(period) for count in texture.shape[:2])
    texture[np.broadcast_to(_PATTERNS[pattern](u[None], v[:, None]), texture.shape[:2])] = ink
    return texture


def shaded(texture: Image, random: np.random.Generator, light: float = 1.0) -> Image:
    """Under uneven light, so that two stretches of one wallpaper are not quite the same."""
    rows, columns = texture.shape[:2]
    patches = random.uniform(0.82, 1.05, (rows // PIXELS_PER_METRE + 2, columns // PIXELS_PER_METRE + 2))
    gain = cv2.resize((light * patches).astype(np.float32), (columns, rows), interpolation=cv2.INTER_CUBIC)
    softened = cv2.GaussianBlur(texture, (3, 3), 0.6)
    return np.asarray(np.clip(softened * gain[..., None], 0, 255), np.uint8)


def any_colour(random: np.random.Generator) -> Colour:
    return colour(random.random(), random.uniform(0.3, 0.95), random.uniform(0.3, 1.0))


def picture(area: Image, random: np.random.Generator) -> None:
    size = np.array(area.shape[1::-1])
    area[:] = any_colour(random)
    for _ in range(random.integers(4, 9)):
        corners = (random.uniform(-0.1, 1.1, (3, 2)) * size).astype(np.int32)
        if random.random() < 0.5:
            cv2.fillConvexPoly(area, corners, any_colour(random), cv2.LINE_AA)
        else:
            radius = int(random.uniform(0.1, 0.35) * size.min())
            cv2.circle(area, corners[0].tolist(), radius, any_colour(random), cv2.FILLED, cv2.LINE_AA)
    _outline(area, (40, 30, 25), 5)


def window(area: Image, random: np.random.Generator) -> None:
    rows, columns = area.shape[:2]
    area[:] = np.linspace((110, 170, 240), (225, 235, 250), rows)[:, None]
    for left in range(0, columns, 9):
        area[int(rows * random.uniform(0.45, 0.9)) :, left : left + 9] = colour(
            0.3, 0.5, random.uniform(0.3, 0.6)
        )
    _panes(area, int(random.integers(2, 4)), int(random.integers(1, 3)), (245, 245, 245), 4)


def sign(area: Image, random: np.random.Generator) -> None:
    rows, columns = area.shape[:2]
    area[:] = colour(random.random(), random.uniform(0, 0.6), 0.95)
    text = "".join(random.choice(list("ABEGHKMRSXZ2345678"), 2))
    scale = min(rows / 32, columns / 50)
    ink = colour(random.random(), 0.9, 0.4)
    cv2.putText(
        area, text, (columns // 10, rows * 3 // 4), cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 4, cv2.LINE_AA
    )


def books(area: Image, random: np.random.Generator) -> None:
    rows, columns = area.shape[:2]
    shelves = max(rows // pixels(0.35), 1)
    frame, area[:] = area[0, 0].tolist(), (35, 28, 24)
    for shelf in range(1, shelves + 1):
        bottom = shelf * rows // shelves
        for left in range(0, columns, 6):
            area[max(bottom - int(random.integers(8, 25)), 0) : bottom, left : left + 5] = any_colour(random)
    _panes(area, 1, shelves, frame, 4)


def drawers(area: Image, random: np.random.Generator) -> None:
    rows, columns = area.shape[:2]
    across, down = int(random.integers(1, 4)), int(random.integers(1, 5))
    _panes(area, across, down, (30, 25, 25), 2)
    for column, row in np.ndindex(across, down):
        knob = int((column + 0.5) * columns / across), int((row + 0.5) * rows / down)
        cv2.circle(area, knob, 3, (235, 235, 225), cv2.FILLED, cv2.LINE_AA)


def appliance(area: Image, random: np.random.Generator) -> None:
    rows, columns = area.shape[:2]
    area[:] = colour(random.random(), 0.1, 0.9)
    area[4:12, 6:-6] = any_colour(random)
    for share, tint in ((0.36, (90, 90, 95)), (0.28, any_colour(random))):
        radius = int(share * min(rows, columns))
        cv2.circle(area, (columns // 2, rows * 4 // 7), radius, tint, cv2.FILLED, cv2.LINE_AA)


def _outline(area: Image, tint: Colour, thickness: int) -> None:
    cv2.rectangle(area, (0, 0), (area.shape[1] - 1, area.shape[0] - 1), tint, thickness)


def _panes(area: Image, across: int, down: int, tint: Colour, thickness: int) -> None:
    rows, columns = area.shape[:2]
    for column, row in np.ndindex(across, down):
        top, left = row * rows // down, column * columns // across
        _outline(
            area[top : (row + 1) * rows // down, left : (column + 1) * columns // across], tint, thickness
        )


HANGINGS = (picture, picture, window, sign)
FRONTS = (books, drawers, drawers, appliance, picture)
