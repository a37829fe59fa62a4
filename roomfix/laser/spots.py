"""Blob detection with sub-pixel centroids, which finds the laser spots in a picture."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Bools, Floats, Image

# For each colour: the channel that the laser lights, and the one that it lights least.
CHANNELS = {"red": (0, 1), "green": (1, 0)}
# Mostly luma, which alone JPEG keeps at full resolution, and some more of the laser's own channel.
_WEIGHTS = {"red": np.array([0.55, 0.38, 0.07], np.float32), "green": np.array([0.2, 0.73, 0.07], np.float32)}

_LEAST_GLOW = 11  # grey levels above the surroundings, at half size
_LEAST_TINT = 6
_LEAST_CONTRAST = 20
_FAR_SPOT_AREA = 30  # pixels
SATURATED = 235
# A lit surface of the laser's own colour cannot turn more so: there a spot shows by its white core alone.
_OWN_COLOUR, _WHITE_CORE = 70, 190
_MOST_CANDIDATES = 200
_LONGEST_STREAK = 10  # times its width
_CENTRE_LEVEL = 0.4  # of the contrast; fainter light is mostly the surface's own pattern


@dataclass(frozen=True, slots=True)
class Spot:
    x: float
    y: float
    radius: float
    """Pixels, of a disc as large as the spot's bright part."""
    contrast: float
    """Grey levels from the surroundings to the peak."""
    light: Floats
    """A patch of grey levels above the surroundings."""
    corner: tuple[int, int]
    """The picture's x and y of that patch's first pixel."""

    @property
    def sigma(self) -> float:
        """How far off the centre may be, in pixels: speckle moves large spots, and noise faint ones."""
        return math.hypot(0.06, 0.012 * self.radius, 9 / self.contrast)


def find_spots(
    image: Image,
    colour: str,
    window: tuple[int, int, int, int] | None = None,
    wanted: Callable[[Floats], Bools] | None = None,
) -> list[Spot]:
    """The spots, brightest first.

    Only `window` (left, top, right, bottom) is searched, and `wanted` picks among rough n x 2 places.
    """
    left, top, right, bottom = window or (0, 0, image.shape[1], image.shape[0])
    part = image[top : bottom - (bottom - top) % 2, left : right - (right - left) % 2]
    if min(part.shape[:2]) < 8:
        return []
    half = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    peaks, glow = _tinted_peaks(np.asarray(half), colour)
    places = peaks * 2 + (left + 0.5, top + 0.5)
    if wanted is not None:
        chosen = wanted(places)
        peaks, places = peaks[chosen], places[chosen]
    spots: list[Spot] = []
    for (column, row), (x, y) in zip(peaks[:_MOST_CANDIDATES], places, strict=False):
        if not _overshadowed(x, y, 0, spots):
            spot = _measure(image, colour, round(x), round(y), 2 * _half_width(glow, column, row))
            if spot and not _overshadowed(spot.x, spot.y, spot.radius, spots):
                spots.append(spot)
    return spots


def _tinted_peaks(image: Image, colour: str) -> tuple[Floats, Floats]:
    """Peaks of brightness with the laser's colour in or around them, the strongest first."""
    planes = cv2.split(image)
    lit, unlit = (planes[channel] for channel in CHANNELS[colour])
    wide, near = np.ones((21, 21), np.uint8), np.ones((5, 5), np.uint8)
    brightness = cv2.GaussianBlur(cv2.addWeighted(lit, 0.6, unlit, 0.4, 0), (3, 3), 0.6)
    glow = cv2.morphologyEx(brightness, cv2.MORPH_TOPHAT, wide)
    # A bright spot's core is white, and only its rim has the colour.
    tint = cv2.addWeighted(lit, 0.5, unlit, -0.5, 128)
    coloured = (cv2.morphologyEx(tint, cv2.MORPH_TOPHAT, wide) >= _LEAST_TINT) | (
        tint >= 128 + _OWN_COLOUR // 2
    )
    tinted = cv2.dilate(coloured.view(np.uint8), np.ones((13, 13), np.uint8)).view(bool)
    is_peak = (glow == cv2.dilate(glow, near)) & (glow >= _LEAST_GLOW) & tinted
    plateaus, _ = cv2.findContours(is_peak.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(plateau) for plateau in plateaus], dtype=int).reshape(-1, 4)
    peaks = boxes[:, :2] + boxes[:, 2:] // 2
    strength = glow[peaks[:, 1], peaks[:, 0]]
    return peaks[np.argsort(255 - strength, kind="stable")], np.asarray(glow)


def _half_width(glow: Floats, column: int, row: int) -> float:
    """How far the glow reaches, in most directions, before it falls to half."""
    level = glow[row, column] // 2
    rays = glow[row, column:], glow[row, column::-1], glow[row:, column], glow[row::-1, column]
    return float(np.median([np.argmax(np.append(ray[:24], 0) <= level) for ray in rays]))


def _overshadowed(x: float, y: float, radius: float, spots: list[Spot]) -> bool:
    return any(math.hypot(x - spot.x, y - spot.y) < 2 * max(radius, spot.radius) + 4 for spot in spots)


def _measure(image: Image, colour: str, x: int, y: int, size: float, again: bool = True) -> Spot | None:
    reach = round(1.5 * size) + 4
    left, top = max(x - 2 * reach, 0), max(y - 2 * reach, 0)
    surroundings = image[top : y + 2 * reach + 1, left : x + 2 * reach + 1]
    # An opening takes the spot away and keeps the edge of a brighter surface beside it.
    raised = cv2.morphologyEx(surroundings, cv2.MORPH_TOPHAT, np.ones((2 * reach - 1,) * 2, np.uint8))
    corner = max(x - reach, 0), max(y - reach, 0)
    inner = np.s_[corner[1] - top : y - top + reach + 1, corner[0] - left : x - left + reach + 1]
    patch, raised = surroundings[inner], raised[inner]
    rim = np.concatenate([raised[0], raised[-1], raised[:, 0], raised[:, -1]])
    gain = raised - np.sort(rim, axis=0)[len(rim) // 2].astype(np.float32)
    light = gain @ _WEIGHTS[colour]
    row, column = max(y - corner[1] - 2, 0), max(x - corner[0] - 2, 0)
    _, contrast, _, (across, down) = cv2.minMaxLoc(light[row : row + 5, column : column + 5])
    if contrast < _LEAST_CONTRAST:
        return None
    level = _CENTRE_LEVEL * contrast
    _, labels = cv2.connectedComponents((light > level).view(np.uint8))
    core = labels == labels[row + down, column + across]
    # The opening also leaves slivers from the rim of a large sticker, whose middle has the same colour.
    alike = np.abs(patch - patch[row + down, column + across].astype(np.int16)).max(axis=2) < 15
    if np.count_nonzero(alike & (light < level / 2)) > 8 or not _is_laser_light(patch, gain, core, colour):
        return None
    moments = cv2.moments(np.where(core, light - level, 0).astype(np.float32))
    centre = corner[0] + moments["m10"] / moments["m00"], corner[1] + moments["m01"] / moments["m00"]
    rows, columns = np.nonzero(core)
    if max(np.abs(columns + corner[0] - x).max(), np.abs(rows + corner[1] - y).max()) == reach:
        # It runs out of the patch: a streak needs a larger one, and a line or an edge fits none.
        return _measure(image, colour, round(centre[0]), round(centre[1]), 2 * size, False) if again else None
    if max(np.ptp(rows), np.ptp(columns)) ** 2 > _LONGEST_STREAK * len(rows):
        return None
    return Spot(*centre, math.sqrt(len(rows) / math.pi), contrast, light, corner)


def _is_laser_light(patch: Image, gain: Floats, core: Bools, colour: str) -> bool:
    """Tells a spot from white lights and patterns, which lack the colour, and from paint, which is even."""
    lit, unlit = CHANNELS[colour]
    around = cv2.dilate(core.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    seen, added = patch[around].astype(int), gain[around]
    tint, added_tint = (seen[:, lit] - seen[:, unlit]).max(), added[:, lit] - added[:, unlit]
    if tint >= _OWN_COLOUR and seen[:, unlit].max() >= _WHITE_CORE:
        return True
    if added_tint.sum() < 0.12 * added[:, lit].sum():
        return False
    # A far spot is faint, and may not outweigh its surface's colour; but no pattern is as small and as sharp.
    if np.count_nonzero(core) <= _FAR_SPOT_AREA and added_tint.max() >= 14 and added[:, lit].max() >= 28:
        return True
    if min(tint, added_tint.max()) < 20 or added[:, lit].max() < 45:
        return False
    peak = added[:, lit].max()
    plateau, foot = (np.count_nonzero(added[:, lit] > share * peak) for share in (0.75, 0.25))
    return bool(seen[:, lit].max() >= SATURATED or plateau < 12 or plateau < 0.45 * foot)
