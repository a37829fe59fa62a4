"""Weighted least-squares plane fit to the four hits, with a chi-square test for one upright wall."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats

_STEEPEST_WALL = math.tan(math.radians(50))  # beyond it, an edge that catches two beams is likelier
_LEAN = math.radians(3)  # of a wall against the head, as the robot sways
_ROUGHNESS = 0.002  # metres
_CREASE = 0.002  # for each metre of range: askew beams in a room's corner lie on no one plane
TAPE_SIGMA = 0.002  # metres; how well a person tapes a distance


@dataclass(frozen=True, slots=True)
class Plane:
    range: float
    variance: float
    angle: float
    angle_variance: float
    obstacle_log_odds: float
    """The log odds that the hits lie on more than one upright wall."""
    twist: float
    """Standard deviations by which the hits fail to lie on any one plane."""


def fit_plane(hits: Floats, sigmas: Floats) -> Plane:
    """From 4 x 3 hits in the head's frame and the standard deviation of each one's depth."""
    depths = hits[:, 0]
    across = hits[:, 1:] - hits[:, 1:].mean(axis=0)
    design = np.column_stack([np.ones(4), across])

    def fit(lean: float, roughness: float = _ROUGHNESS) -> tuple[Floats, Floats, float]:
        weights = 1 / (sigmas**2 + roughness**2)
        covariance = np.linalg.inv(design.T * weights @ design + np.diag([0, 1e-6, lean**-2]))
        solution = covariance @ (design.T @ (weights * depths))
        misfit = weights @ (design @ solution - depths) ** 2 + (solution[2] / lean) ** 2
        return solution, covariance, float(misfit)

    (middle, slope, _), covariance, _ = fit(_LEAN)
    _, _, misfit = fit(_LEAN, _ROUGHNESS + _CREASE * middle)
    slope_sigma = math.sqrt(covariance[1, 1])
    steepness = (abs(slope) - _STEEPEST_WALL) / math.hypot(slope_sigma, 0.1)
    return Plane(
        range=float(middle),
        variance=float(covariance[0, 0]),
        angle=-math.atan(slope),
        angle_variance=float((slope_sigma / (1 + slope**2)) ** 2),
        obstacle_log_odds=max((misfit - 12) / 2, 2 * steepness),
        twist=math.sqrt(fit(1e3)[2]),
    )


def nearest_surface(depths: Floats, sigmas: Floats) -> tuple[float, float]:
    """The range and variance of the nearest hit, averaged with those that noise cannot tell from it."""
    first = depths.argmin()
    alike = depths - depths[first] <= 2 * np.hypot(sigmas[first], np.minimum(sigmas, 2 * sigmas[first]))
    weights = alike / sigmas**2
    return float(weights @ depths / weights.sum()), float(1 / weights.sum())
