"""Ray casting in an occupancy map, which predicts what a laser head measures of a wall."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.geometry import Pose2D, turned

# Metres to the left of the head. A wall's line is fitted to where these parallel rays end.
_RAYS = np.linspace(-0.2, 0.2, 9)
_STEPS_PER_CELL = 2
_STEEPEST = np.tan(np.radians(55))


@dataclass(frozen=True, slots=True)
class WallPrediction:
    """One row for each pose."""

    measures: Floats
    """n x 2: the range, and the wall's angle."""
    jacobians: Floats
    """n x 2 x 3, by the pose's x, y and yaw."""
    variances: Floats
    """n x 2, from the map's coarseness."""
    valid: Bools
    """The head faces one straight wall, clear of corners and doorways."""


@dataclass(frozen=True)
class WallMap:
    """A wall is taken to pass through the middle of its first occupied cells, as SLAM marks them."""

    occupied: Bools
    """Rows along y, columns along x."""
    resolution: float
    origin: Pose2D
    """The outer corner of the first cell."""

    def __post_init__(self) -> None:
        # Rays would slip between cells that only touch by a corner.
        cells = self.occupied.copy()
        cells[:-1, 1:] |= self.occupied[:-1, :-1] & self.occupied[1:, 1:] & ~self.occupied[1:, :-1]
        cells[:-1, :-1] |= self.occupied[:-1, 1:] & self.occupied[1:, :-1] & ~self.occupied[1:, 1:]
        object.__setattr__(self, "occupied", cells)

    def predict(self, poses: Floats, mount: Pose2D, reach: float) -> WallPrediction:
        """For a head at `mount` on a base at each of n x 3 `poses`, looking as far as `reach` metres."""
        levers = turned(np.array(mount[:2]), poses[:, 2])
        headings = poses[:, 2] + mount.yaw
        places = turned(poses[:, :2] + levers - self.origin[:2], -self.origin.yaw)
        ends, met = self._cast(places, headings - self.origin.yaw, reach)

        ahead, left = ends[..., 0], ends[..., 1]
        across = left - left.mean(axis=1, keepdims=True)
        slopes = np.sum(across * ahead, axis=1) / np.maximum(np.sum(across**2, axis=1), 1e-9)
        ranges = ahead.mean(axis=1) - slopes * left.mean(axis=1)
        secants = np.hypot(1, slopes)
        crookedness = np.abs(ahead - ranges[:, None] - slopes[:, None] * left).max(axis=1) / secants
        valid = met.all(axis=1) & (crookedness < self.resolution) & (np.abs(slopes) < _STEEPEST)

        angles = -np.arctan(slopes)
        normals = turned(np.array([1.0, 0.0]), headings + angles)
        jacobians = np.zeros((len(poses), 2, 3))
        jacobians[:, 0, :2] = -normals * secants[:, None]
        swing = normals[:, 1] * levers[:, 0] - normals[:, 0] * levers[:, 1]
        jacobians[:, 0, 2] = ranges * slopes - swing * secants
        jacobians[:, 1, 2] = -1
        cell = self.resolution**2 / 12
        variances = np.column_stack([cell * secants**2, np.full(len(poses), 2 * cell / np.sum(_RAYS**2))])
        return WallPrediction(np.column_stack([ranges, angles]), jacobians, variances, valid)

    def _cast(self, places: Floats, headings: Floats, reach: float) -> tuple[Floats, Bools]:
        """The middle of each ray's first occupied cell, in the head's frame, and whether it has one."""
        starts = places[:, None] + turned(np.column_stack([0 * _RAYS, _RAYS]), headings[:, None])
        steps = np.arange(0, reach / self.resolution, 1 / _STEPS_PER_CELL)
        columns = np.floor(
            starts[..., :1] / self.resolution + np.cos(headings)[:, None, None] * steps
        ).astype(int)
        rows = np.floor(starts[..., 1:] / self.resolution + np.sin(headings)[:, None, None] * steps).astype(
            int
        )
        height, width = self.occupied.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        blocked = inside & self.occupied.take(rows * width + columns, mode="clip")
        first = blocked.argmax(axis=2)[..., None]
        cells = np.concatenate(
            [np.take_along_axis(index, first, axis=2) for index in (columns, rows)], axis=2
        )
        ends = turned((cells + 0.5) * self.resolution - places[:, None], -headings[:, None])
        return ends, first[..., 0] > 0
