"""The extended Kalman filter's state vector and its update, for many filters at once.

filterpy runs one filter at a time, which is too slow for a Gaussian sum.
"""

import math

import numpy as np

from roomfix.core.arrays import Floats

X, Y, YAW = 0, 1, 2
POSITION, POSE = slice(0, 2), slice(0, 3)

SCALE = 3
"""The logarithm of the true metres for each reckoned one. A plain scale could fall to zero, and a hypothesis
that stands still fits any calm field."""
DRIFT = 4
"""Radians for each metre, by which dead reckoning turns too little."""
SIDESLIP = 5
"""Radians between the robot's heading and its direction of travel."""
MOTION = slice(3, 6)

GAIN = slice(6, 9)
"""The magnetometer's gain on each axis, less one."""
LEVER = 9
"""The lever arm: metres by which the magnetometer sits ahead of the base."""

# Errors that persist for metres are states, so that readings which share one do not count as independent.
VIEW_ERROR = slice(10, 13)
"""The error that successive camera poses share, in x, y and yaw, in standard deviations."""

# The field's errors count from the end, so that the null model's shorter state can share their code.
BIAS = slice(-12, -9)
"""The magnetometer's hard iron, in µT."""
FIELD_ERROR = slice(-9, -6)
"""The field map's local error on each axis, in standard deviations."""
DISTURBANCE, DISTURBANCE_SLOPE = slice(-6, -3), slice(-3, None)
"""A smooth field that the map does not hold, in µT and in µT a metre."""
PASS_ERROR = slice(-2, None)
"""On a rough map, the last two states hold the passes' error in x and y instead, in standard deviations."""

SIZE = 25

FIELD_LEVELS = 5
"""The sizes between which the field's noise can switch, and likewise its disturbance."""

_DEGREES_OF_FREEDOM = 6.0
"""The residuals have Student's t distribution, since sensors err far more often than a Gaussian allows."""


def variances(covariances: Floats) -> Floats:
    """The diagonals, as a view that writes through."""
    diagonals: Floats = np.einsum("nii->ni", covariances)
    return diagonals


def gauss_markov(means: Floats, covariances: Floats, errors: slice, correlation: Floats | float) -> None:
    """Advances first-order Gauss-Markov errors of unit variance, in place."""
    kept = np.reshape(correlation, (-1, 1))
    means[:, errors] *= kept
    covariances[:, errors] *= kept[:, :, None]
    covariances[:, :, errors] *= kept[:, :, None]
    variances(covariances)[:, errors] += 1 - kept**2


class Innovation:
    """One measurement's residual against each filter. Arrays have one row for each filter."""

    def __init__(self, covariances: Floats, residuals: Floats, jacobians: Floats, noises: Floats) -> None:
        self._cross = jacobians @ covariances
        self._covariances = self._cross @ jacobians.swapaxes(1, 2) + noises
        self._inverse = np.linalg.inv(self._covariances)
        self._weighted = np.einsum("nij,nj->ni", self._inverse, residuals)
        self._size = residuals.shape[1]
        self.distances: Floats = np.einsum("ni,ni->n", self._weighted, residuals)
        """Squared Mahalanobis distances."""

    @property
    def log_likelihoods(self) -> Floats:
        """The log likelihood of each residual under Student's t distribution."""
        freedom, size = _DEGREES_OF_FREEDOM, self._size
        power = (freedom + size) / 2
        peak = math.lgamma(power) - math.lgamma(freedom / 2) - size / 2 * math.log(freedom * math.pi)
        volumes = np.log(np.linalg.det(self._covariances)) / 2
        values: Floats = peak - volumes - power * np.log1p(self.distances / freedom)
        return values

    def apply(self, means: Floats, covariances: Floats, beliefs: Floats | float = 1.0) -> None:
        """A robust update in place. `beliefs` is the probability that the measurement is of this filter."""
        robust = (_DEGREES_OF_FREEDOM + 2 * self._size) / (_DEGREES_OF_FREEDOM + self.distances)
        shares = beliefs * np.minimum(robust, 1)
        means += shares[:, None] * np.einsum("ni,nij->nj", self._weighted, self._cross)
        covariances -= self._cross.swapaxes(1, 2) @ (shares[:, None, None] * self._inverse @ self._cross)
        # Rounding leaves an asymmetry that the next update would amplify.
        covariances[:] = (covariances + covariances.swapaxes(1, 2)) / 2
