"""Gives corners a place in space, from the frames before and after, and finds a camera by them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.survey.solve.camera.optics import SHORTEST_BASELINE_M, Optics, epipolar_misses
from roomfix.survey.solve.camera.sketches import Sketch, paired
from roomfix.survey.solve.nodes import steps_between

FEWEST_AGREEING = 8
_LAGS = (1, 2)
_TURN_SIGMA, _RAY_SIGMA = 0.02, 0.004  # rad
_LEAST_PARALLAX = 0.02  # rad
_AGREES_WITHIN = 0.015  # rad
_MOST_RISE_M, _MOST_TILT = 0.3, 0.12
_TO_OPTICAL = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])


@dataclass(frozen=True)
class Resection:
    pose: Floats
    """Of the second camera, as seen from the first."""
    agreeing: int
    """Landmarks that it sees where they should be."""
    distance: float
    """Metres to the nearer of them."""


class Landmarks:
    def __init__(self, sketches: Sequence[Sketch], optics: Sequence[Optics]) -> None:
        self._sketches = sketches
        self._rays = [
            lens.rays(sketch.corners, sketch.camera.pitch)
            for sketch, lens in zip(sketches, optics, strict=True)
        ]
        self._ranges = [np.zeros(len(rays)) for rays in self._rays]
        self._parallaxes = [np.full(len(rays), _LEAST_PARALLAX) for rays in self._rays]
        for lag in _LAGS:
            for first in range(len(sketches) - lag):
                self._triangulate(first, first + lag)

    def resect(self, first: int, second: int) -> Resection | None:
        """Where the second frame was taken, by the landmarks of the first."""
        these, those = paired(self._sketches[first].descriptors, self._sketches[second].descriptors)
        placed = self._ranges[first][these] > 0
        these, those = these[placed], those[placed]
        if len(these) < FEWEST_AGREEING:
            return None
        points = (self._rays[first][these] * self._ranges[first][these, None]) @ _TO_OPTICAL.T
        rays = self._rays[second][those] @ _TO_OPTICAL.T
        found, rotation, shift, agreeing = cv2.solvePnPRansac(
            points,
            rays[:, :2] / rays[:, 2:],
            np.eye(3),
            np.zeros(4),
            iterationsCount=60,
            reprojectionError=_AGREES_WITHIN,
            flags=cv2.SOLVEPNP_AP3P,
        )
        if not found or len(agreeing) < FEWEST_AGREEING:
            return None
        points, rays = points[agreeing.ravel()], rays[agreeing.ravel()]
        rotation, shift = cv2.solvePnPRefineLM(
            points, rays[:, :2] / rays[:, 2:], np.eye(3), np.zeros(4), rotation, shift
        )
        back = _TO_OPTICAL.T @ cv2.Rodrigues(rotation)[0].T
        (x, y, rise), axes = -back @ shift.ravel(), back @ _TO_OPTICAL
        if not (abs(rise) < _MOST_RISE_M and axes[2, 2] > math.cos(_MOST_TILT)):
            return None
        distance = float(np.quantile(np.linalg.norm(points, axis=1), 0.3))
        return Resection(np.array([x, y, math.atan2(axes[1, 0], axes[0, 0])]), len(points), distance)

    def _triangulate(self, first: int, second: int) -> None:
        one, other = self._sketches[first], self._sketches[second]
        x, y, turn = steps_between(one.pose, other.pose)
        if one.drive != other.drive or math.hypot(x, y) < SHORTEST_BASELINE_M:
            return
        indices = paired(one.descriptors, other.descriptors)
        baseline = np.array([x, y, 0])
        these, those = self._rays[first][indices[0]], turned(self._rays[second][indices[1]], turn)
        # The odometry's turn, and a walker's sway, are off by as much as a far corner moves.
        misses, slopes = epipolar_misses(these, those, baseline)
        twist = np.zeros(3)
        for sigma in np.geomspace(_TURN_SIGMA, _RAY_SIGMA, 4):
            weighted = slopes.T / (sigma**2 + np.square(misses + slopes @ twist))
            twist = -np.linalg.solve(weighted @ slopes + np.eye(3) / _TURN_SIGMA**2, weighted @ misses)
        those = those + np.cross(twist, those)
        across = np.cross(these, those)
        squared = np.square(across).sum(axis=1) + 1e-12
        ranges = [(np.cross(baseline, rays) * across).sum(axis=1) / squared for rays in (those, these)]
        met = (np.abs(misses + slopes @ twist) < 2 * _RAY_SIGMA) & (np.minimum(*ranges) > 0)
        for frame, corners, metres in zip((first, second), indices, ranges, strict=True):
            better = met & (np.sqrt(squared) > self._parallaxes[frame][corners])
            self._ranges[frame][corners[better]] = metres[better]
            self._parallaxes[frame][corners[better]] = np.sqrt(squared[better])
