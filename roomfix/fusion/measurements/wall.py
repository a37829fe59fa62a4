"""The wall measurement model: a laser head's range and angle against the mapped wall that it faces.

It corrects each hypothesis's pose and changes no weight: furniture is not on the map, so a range that does
not fit is no evidence against a hypothesis.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.fusion.ekf import POSE, POSITION, SIZE, Innovation
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.maps.walls import WallMap

_LIKELIEST = 8  # hypotheses that are worth casting rays for
_VAGUEST_M = 0.5  # beyond it, a hypothesis cannot tell which wall it faces
_GATE = 11.8  # three standard deviations, in two dimensions
_RECKONING_ERROR = 0.03  # of the distance between the filters' pose and the reading's


@dataclass(frozen=True, slots=True)
class WallMeasurement:
    reading: RangeReading
    since: Pose2D
    """From the filter's last step to the reading."""
    stamp_error: Pose2D
    """The robot's motion within the error of the reading's stamp."""


class WallModel:
    def __init__(self, walls: Sequence[WallMap]) -> None:
        self._walls = walls

    def update(self, hypotheses: GaussianSum, measurement: WallMeasurement) -> Floats:
        reading, since, stamp_error = measurement.reading, measurement.since, measurement.stamp_error
        sharp = np.flatnonzero(hypotheses.variances[:, POSITION].max(axis=1) < _VAGUEST_M**2)
        chosen = sharp[np.argsort(-hypotheses.log_weights[sharp])[:_LIKELIEST]]
        shift = _RECKONING_ERROR * since.distance_to(Pose2D()) + stamp_error.distance_to(Pose2D())
        slack = np.square([shift, shift, stamp_error.yaw])
        for floor, wall_map in enumerate(self._walls):
            if reading.mount and len(here := chosen[hypotheses.floors[chosen] == floor]):
                _update(hypotheses, here, reading, since.compose(reading.mount), slack, wall_map)
        return np.zeros(len(hypotheses))


def _update(
    hypotheses: GaussianSum, which: Ints, reading: RangeReading, mount: Pose2D, slack: Floats, walls: WallMap
) -> None:
    means, covariances = hypotheses.means[which], hypotheses.covariances[which]
    expected = walls.predict(means[:, POSE], mount, reading.range + 4 * _VAGUEST_M)
    residuals = np.array([reading.range, reading.wall_angle]) - expected.measures
    jacobians = np.zeros((len(which), 2, SIZE))
    jacobians[:, :, POSE] = expected.jacobians
    variances = (
        expected.variances + expected.jacobians**2 @ slack + (reading.variance, reading.angle_variance)
    )
    noises = variances[:, :, None] * np.eye(2)

    # A flat object in front of a wall shortens a range, and nothing lengthens one. So an EKF that measures
    # too long a range was misled earlier, perhaps by such an object, and its covariance is inflated.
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
    hypotheses.means[which[believed]], hypotheses.covariances[which[believed]] = (
        means[believed],
        covariances[believed],
    )
