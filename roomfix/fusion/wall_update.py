"""Measures the pose against the mapped wall that a laser head faces.

It sharpens each hypothesis and weighs none: furniture is not on the map, so a wrong range proves nothing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.fusion.bank import Bank
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.state import POSE, POSITION, SIZE
from roomfix.fusion.walls import WallMap

_LIKELIEST = 8  # hypotheses that are worth casting rays for
_VAGUEST_M = 0.5  # beyond it, a hypothesis cannot tell which wall it faces
_GATE = 11.8  # three standard deviations, in two dimensions
_RECKONING_ERROR = 0.03  # of the way between the filters' pose and the reading's


def measure_wall(
    bank: Bank, reading: RangeReading, walls: Sequence[WallMap], since: Pose2D, blur: Pose2D
) -> None:
    """`since` leads from the bank's pose to the reading's, and `blur` is the motion in a stamp's error."""
    if reading.mount is None:
        return
    sharp = np.flatnonzero(bank.variances[:, POSITION].max(axis=1) < _VAGUEST_M**2)
    chosen = sharp[np.argsort(-bank.odds[sharp])[:_LIKELIEST]]
    shift = _RECKONING_ERROR * since.distance_to(Pose2D()) + blur.distance_to(Pose2D())
    slack = np.square([shift, shift, blur.yaw])
    for floor, wall_map in enumerate(walls):
        if len(here := chosen[bank.floors[chosen] == floor]):
            _update(bank, here, reading, since.compose(reading.mount), slack, wall_map)


def _update(
    bank: Bank, which: Ints, reading: RangeReading, mount: Pose2D, slack: Floats, walls: WallMap
) -> None:
    means, covariances = bank.means[which], bank.covariances[which]
    expected = walls.predict(means[:, POSE], mount, reading.range + 4 * _VAGUEST_M)
    residuals = np.array([reading.range, reading.wall_angle]) - expected.measures
    jacobians = np.zeros((len(which), 2, SIZE))
    jacobians[:, :, POSE] = expected.jacobians
    variances = (
        expected.variances + expected.jacobians**2 @ slack + (reading.variance, reading.angle_variance)
    )
    noises = variances[:, :, None] * np.eye(2)

    # Something flat before a wall shortens a range, and nothing lengthens one. So a filter that finds its
    # wall too far away has been misled, perhaps by such a thing, and lets go of its certainty.
    misled = expected.valid & (Innovation(covariances, residuals, jacobians, noises).distances > _GATE)
    misled &= (
        (residuals[:, 0] > 0) & (residuals[:, 0] < _VAGUEST_M) & (np.abs(residuals[:, 1]) < math.radians(15))
    )
    normals = expected.jacobians[:, 0, :2] / np.linalg.norm(
        expected.jacobians[:, 0, :2], axis=1, keepdims=True
    )
    doubts = normals * (misled * residuals[:, 0])[:, None]
    covariances[:, POSITION, POSITION] += doubts[:, :, None] * doubts[:, None]

    innovation = Innovation(covariances, residuals, jacobians, noises)
    # The map's error is the same in every reading of a wall, so more of them cannot beat its coarseness.
    spreads = np.einsum("ni,nij,nj->n", jacobians[:, 0], covariances, jacobians[:, 0])
    believed = expected.valid & (innovation.distances < _GATE) & (spreads > expected.variances[:, 0] / 2)
    innovation.apply(means, covariances, believed.astype(float))
    bank.means[which[believed]], bank.covariances[which[believed]] = means[believed], covariances[believed]
