"""Ellipsoid fitting for hard and soft iron: a magnetometer that is turned in one place reads one strength."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError

_CELL = 1.0  # µT
_WEAKEST_FIELD = 5.0  # µT
_FLAT_BELOW = 0.3
"""The readings' thinnest spread over their widest, below which the sensor was only turned about one axis."""
_LEAST_UPRIGHT = 0.9
_WIDEST_GAP = np.radians(60)
_MOST_SCATTER = 0.08
_MOST_STRETCH = 2.0


@dataclass(frozen=True)
class Iron:
    """The true field is `soft @ (reading - hard)`, in µT."""

    hard: Floats
    soft: Floats
    level_only: bool
    """The sensor only turned about z, so the hard iron along z cannot be told from the Earth's field."""
    strength: float
    """The strength of the corrected field, or of its horizontal part."""
    scatter_before: float
    scatter_after: float
    """By how much that strength varies."""


def fit_iron(readings: Floats) -> Iron:
    # One mean for each small cell, so that standing still weighs no more than turning.
    _, cell, counts = np.unique(readings // _CELL, axis=0, return_inverse=True, return_counts=True)
    points = np.column_stack([np.bincount(cell.ravel(), axis) / counts for axis in readings.T])
    if len(points) < 12 or np.ptp(points, axis=0).max() < 2 * _WEAKEST_FIELD:
        raise InputError("the field hardly changes: turn the robot on the spot twice while you record")
    variances, axes = np.linalg.eigh(np.cov(points.T))
    level_only = bool(variances[0] < _FLAT_BELOW**2 * variances[2])
    if level_only and abs(axes[2, 0]) < _LEAST_UPRIGHT:
        raise InputError(
            "the robot did not turn all the way round about z: turn it fully, or set mag_rotation"
        )

    size = 2 if level_only else 3
    hard, soft = np.zeros(3), np.eye(3)
    hard[:size], soft[:size, :size] = _ellipsoid(points[:, :size])
    corrected = ((points - hard) @ soft.T)[:, :size]
    strengths = np.linalg.norm(corrected, axis=1)
    strength, scatter = float(np.median(strengths)), _spread(strengths)
    if level_only:
        bearings = np.sort(np.arctan2(corrected[:, 1], corrected[:, 0]))
        if np.diff(bearings, append=bearings[0] + 2 * np.pi).max() > _WIDEST_GAP:
            raise InputError("the robot did not turn all the way round: turn it on the spot twice")
        # What is left of the heading in z comes from a tilted sensor or from soft iron.
        design = np.column_stack([points[:, :2] - hard[:2], np.ones(len(points))])
        soft[2, :2] = -np.linalg.lstsq(design, points[:, 2], rcond=None)[0][:2]
    if scatter > _MOST_SCATTER * strength + _CELL / 2 or np.linalg.cond(soft) > _MOST_STRETCH:
        raise InputError(
            f"the field's strength still varies by {scatter / strength:.0%}: stay in one place while "
            "turning, a metre or more from steel and motors"
        )
    return Iron(hard, soft, level_only, strength, _spread(np.linalg.norm(points[:, :size], axis=1)), scatter)


def _ellipsoid(points: Floats) -> tuple[Floats, Floats]:
    """An ellipsoid's or ellipse's centre, and the symmetric matrix of determinant one that makes it round."""
    size, middle = points.shape[1], points.mean(axis=0)
    upper = np.triu_indices(size)
    design = np.column_stack([2 * (points - middle), np.ones(len(points))])
    centre = middle + np.linalg.lstsq(design, np.square(points - middle).sum(axis=1), rcond=None)[0][:size]

    def matrix(values: Floats) -> Floats:
        half = np.zeros((size, size))
        half[upper] = values[size + 1 :]
        stretched = np.eye(size) + half + half.T
        unit: Floats = stretched / abs(np.linalg.det(stretched)) ** (1 / size)
        return unit

    def misses(values: Floats) -> Floats:
        radii = np.linalg.norm((points - values[:size]) @ matrix(values), axis=1)
        # Where the turns leave the shape open, it stays round.
        return np.concatenate([radii - values[size], 20 * values[size + 1 :]])

    start = np.concatenate(
        [centre, [np.linalg.norm(points - centre, axis=1).mean()], np.zeros(len(upper[0]))]
    )
    values = least_squares(misses, start, loss="soft_l1", x_scale="jac").x
    return values[:size], matrix(values)


def _spread(values: Floats) -> float:
    return 1.48 * float(np.median(np.abs(values - np.median(values))))
