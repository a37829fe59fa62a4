"""Data association by the epipolar constraint, which gives each beam its spot.

A beam's spot can only lie on its epipolar line, which settings and messages call its track.
"""

from __future__ import annotations

import numpy as np

from roomfix.core.arrays import Bools, Floats, Image
from roomfix.core.ranges import Blindness
from roomfix.laser.head import FARTHEST, Head
from roomfix.laser.spots import SATURATED, Spot, find_spots

_MARGIN = 48  # pixels around the tracks, for a near spot's halo
_ROUGH_MISS = 6.0  # pixels by which a peak may miss a track before its centre is known
_KNOCK = 0.06  # radians; a spot farther from its track is taken for some other light


def pixels_of(spots: list[Spot]) -> Floats:
    return np.array([(spot.x, spot.y) for spot in spots]).reshape(-1, 2)


class SpotAssociator:
    def __init__(self, head: Head, colour: str, nearest: float, tolerance: float) -> None:
        self._head, self._colour, self._tolerance = head, colour, tolerance
        ends = head.project(np.array([[nearest], [FARTHEST]])).reshape(-1, 2)
        size = head.width, head.height
        left, top = np.clip(ends.min(axis=0) - _MARGIN, 0, size).astype(int)
        right, bottom = np.clip(ends.max(axis=0) + _MARGIN, 0, size).astype(int)
        self._window = int(left), int(top), int(right), int(bottom)

    def spots(self, image: Image) -> list[Spot] | Blindness:
        """One spot for each beam, or why there is none."""
        if image.shape[:2] != (self._head.height, self._head.width):
            return Blindness.RESOLUTION
        spots = find_spots(image, self._colour, self._window, self._near_a_track)
        fits = self._fits(spots)
        counts = fits.sum(axis=0)
        if counts.min() == 0:
            return self._why_missing(image, counts == 0)
        if counts.max() > 1 or fits.sum(axis=1).max() > 1:
            return Blindness.AMBIGUOUS
        return [spots[index] for index in fits.argmax(axis=0)]

    def _misses(self, pixels: Floats) -> Floats:
        return self._head.triangulate(pixels[:, None])[1]

    def _near_a_track(self, pixels: Floats) -> Bools:
        return np.asarray(self._misses(pixels).min(axis=1) < _ROUGH_MISS + self._tolerance)

    def _fits(self, spots: list[Spot]) -> Bools:
        """Spots x beams."""
        allowed = np.array([self._tolerance + 3 * spot.sigma for spot in spots])
        return np.asarray(self._misses(pixels_of(spots)) < allowed[:, None])

    def _why_missing(self, image: Image, missing: Bools) -> Blindness:
        left, top, right, bottom = self._window
        if np.mean(image[top:bottom:8, left:right:8].min(axis=2) >= SATURATED) > 0.3:
            return Blindness.DAZZLED
        spots = find_spots(image, self._colour, self._window)
        strays = ~self._fits(spots).any(axis=1)
        near = self._misses(pixels_of(spots))[strays][:, missing] < _KNOCK * self._head.focal_length
        if near.any(axis=1).sum() >= missing.sum():
            return Blindness.BUMPED
        return Blindness.NO_SPOTS if missing.all() else Blindness.TOO_FEW
