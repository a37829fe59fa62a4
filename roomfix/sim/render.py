"""Portal rendering: each quad is one homography, and other rooms are drawn into their doorways.

A lens with distortion looks up each of its pixels in a wider pinhole picture.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.errors import SettingsError
from roomfix.core.geometry import OPTICAL_AXES
from roomfix.io.validation.lenses import CameraLens
from roomfix.sim.building import Building, Room
from roomfix.sim.decor import Decor, TexturedQuad, decorate

_UNIT_SQUARE = np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 1.0], [1.0, 1.0, 1.0], [0.0, 1.0, 1.0]])
_SUBPIXEL_BITS = 4
_CACHED_ROOMS = 32
_WIDEST_RAY = math.radians(81)
"""From the optical axis. Beyond it a fisheye's picture is black, as outside a real one's image circle."""

Window = tuple[int, int, int, int]
"""Left, top, right and bottom in pixels; the last two are exclusive."""


class Lens(NamedTuple):
    width: int = 320
    height: int = 240
    field_of_view: float = math.radians(65)
    """A fisheye's true one. For other lenses, that of a pinhole with the same focal length."""
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = (0.0,) * 5

    @property
    def calibration(self) -> CameraLens:
        half = self.field_of_view / 2
        focal = self.width / 2 / (half if self.model == "equidistant" else math.tan(half))
        centre = (self.width - 1) / 2, (self.height - 1) / 2
        return CameraLens(self.width, self.height, (focal, focal), centre, self.model, self.distortion)

    @property
    def matrix(self) -> Floats:
        return self.calibration.matrix(self.width, self.height)


class Renderer:
    def __init__(self, building: Building) -> None:
        self._building = building
        self._decor = lru_cache(_CACHED_ROOMS)(self._decorate)

    def render(
        self, lens: Lens, floor: int, position: Floats, attitude: Floats, nearest: Sequence[TexturedQuad] = ()
    ) -> Image:
        """The view from x, y and a height above the floor. `attitude` turns x ahead, z up into the map.

        `nearest` are drawn in front of all else.
        """
        if lens.calibration.is_distorted:
            pinhole, lookup = _pinhole_behind(lens)
            wide = self.render(pinhole, floor, position, attitude, nearest)
            return np.asarray(cv2.remap(wide, lookup[..., 0], lookup[..., 1], cv2.INTER_LINEAR), np.uint8)
        room = self._building.room_at(position[0], position[1], floor)
        if room is None:
            raise SettingsError(f"The camera at {position[0]:.2f}, {position[1]:.2f} is outside the building")
        # A doorway seen exactly edge-on has no outline to draw the next room into.
        eye = np.array([*np.clip(position[:2], *room.inner(1e-3)), position[2]])
        image = np.zeros((lens.height, lens.width, 3), np.uint8)
        view = _View(lens.matrix @ (attitude @ OPTICAL_AXES).T, eye)
        self._draw_room(image, view, room, whole := (0, 0, lens.width, lens.height))
        for panel in nearest:
            view.draw(image, panel, whole)
        return image

    def _decorate(self, room: Room) -> Decor:
        return decorate(room, self._building.sides(room))

    def _draw_room(self, image: Image, view: _View, room: Room, window: Window) -> None:
        decor = self._decor(room)
        for panel in decor.shell:
            view.draw(image, panel, window)
        for frame, beyond in decor.doorways:
            if seen := _footprint(view.homography(frame), window):
                opening, mask = seen
                behind = image.copy()
                self._draw_room(behind, view, self._building.room(beyond), opening)
                cv2.copyTo(_crop(behind, opening), mask, _crop(image, opening))
        for piece in sorted(decor.furniture, key=view.distance_to, reverse=True):
            for panel in piece:
                view.draw(image, panel, window)


@dataclass(frozen=True)
class _View:
    projection: Floats
    eye: Floats

    def homography(self, frame: Floats) -> Floats:
        """From the unit square to pixels."""
        relative = frame.copy()
        relative[:, 2] -= self.eye
        return self.projection @ relative

    def distance_to(self, piece: list[TexturedQuad]) -> float:
        return math.dist(piece[-1].frame[:2] @ (0.5, 0.5, 1), self.eye[:2].tolist())

    def draw(self, image: Image, panel: TexturedQuad, window: Window) -> None:
        homography = self.homography(panel.frame)
        if seen := _footprint(homography, window):
            box, mask = seen
            rows, columns = panel.texture.shape[:2]
            from_texels = np.array([[1 / columns, 0, 0.5 / columns], [0, 1 / rows, 0.5 / rows], [0, 0, 1]])
            into_box = np.array([[1, 0, -box[0]], [0, 1, -box[1]], [0, 0, 1]])
            warp = into_box @ homography @ from_texels
            warped = cv2.warpPerspective(
                panel.texture, warp, mask.shape[::-1], borderMode=cv2.BORDER_REPLICATE
            )
            cv2.copyTo(warped, mask, _crop(image, box))


@lru_cache(4)
def _pinhole_behind(lens: Lens) -> tuple[Lens, Floats]:
    """A pinhole with the same focal length that covers the lens's view, and where in it each pixel lies."""
    pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(float)
    matrix, distortion, focal = lens.matrix, np.array(lens.distortion), lens.matrix[0, 0]
    undistort = cv2.fisheye.undistortPoints if lens.model == "equidistant" else cv2.undistortPoints
    slopes = np.reshape(undistort(pixels.reshape(-1, 1, 2), matrix, distortion), pixels.shape)
    visible = np.linalg.norm(slopes, axis=2) < math.tan(_WIDEST_RAY)
    width, height = (2 * focal * np.abs(slopes[visible]).max(axis=0)).astype(int) + 3
    pinhole = Lens(int(width), int(height), 2 * math.atan(width / 2 / focal))
    lookup = np.where(visible[..., None], slopes * focal + pinhole.matrix[:2, 2], -2)
    return pinhole, lookup.astype(np.float32)


def _crop(image: Image, window: Window) -> Image:
    left, top, right, bottom = window
    return image[top:bottom, left:right]


def _footprint(homography: Floats, window: Window) -> tuple[Window, Image] | None:
    """The box and the mask of the pixels that a unit square covers, if it faces the camera."""
    if cv2.determinant(homography) <= 1e-9:
        return None
    left, top, right, bottom = window
    corners = (_UNIT_SQUARE @ homography.T).tolist()
    for axis, sign, edge in ((0, 1, left), (0, -1, right - 1), (1, 1, top), (1, -1, bottom - 1)):
        corners = _clipped(
            corners, [sign * (corner[axis] - edge * corner[2]) + corner[2] / 4 for corner in corners]
        )
        if not corners:
            return None
    outline = np.array([(x / depth, y / depth) for x, y, depth in corners])
    low, high = np.rint(outline.min(0)).astype(int), np.rint(outline.max(0)).astype(int) + 1
    mask = np.zeros((high - low)[::-1], np.uint8)
    vertices = np.rint((outline - low) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(mask, vertices, 1, shift=_SUBPIXEL_BITS)
    return (low[0], low[1], high[0], high[1]), mask


def _clipped(corners: list[list[float]], inside: list[float]) -> list[list[float]]:
    """Sutherland and Hodgman's step: the part of a convex polygon where a linear function is positive."""
    kept = []
    for index, (corner, here) in enumerate(zip(corners, inside, strict=True)):
        before = inside[index - 1]
        if (before > 0) != (here > 0):
            share = here / (here - before)
            kept.append(
                [now + share * (then - now) for now, then in zip(corner, corners[index - 1], strict=True)]
            )
        if here > 0:
            kept.append(corner)
    return kept
