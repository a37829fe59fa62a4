"""The Kalman update for many filters at once. filterpy runs one at a time, too slowly for a bank."""

import math

import numpy as np

from roomfix.core.arrays import Floats

_TAIL = 6.0
"""Degrees of freedom: real sensors are wrong far more often than a Gaussian allows."""


def log_density(distances: Floats, log_volumes: Floats, size: int) -> Floats:
    """Student's t, from squared standard deviations and half the log determinant of the covariance."""
    power = (_TAIL + size) / 2
    peak = math.lgamma(power) - math.lgamma(_TAIL / 2) - size / 2 * math.log(_TAIL * math.pi)
    values: Floats = peak - log_volumes - power * np.log1p(distances / _TAIL)
    return values


class Innovation:
    """What one measurement says to each filter. Arrays have one row for each filter."""

    def __init__(self, covariances: Floats, residuals: Floats, jacobians: Floats, noises: Floats) -> None:
        self._cross = jacobians @ covariances
        spread = self._cross @ jacobians.swapaxes(1, 2) + noises
        self._inverse = np.linalg.inv(spread)
        self._pull = np.einsum("nij,nj->ni", self._inverse, residuals)
        self._size = residuals.shape[1]
        self.distances: Floats = np.einsum("ni,ni->n", self._pull, residuals)
        """Squared, in standard deviations."""
        self.volumes = np.log(np.linalg.det(spread)) / 2

    @property
    def log_likelihoods(self) -> Floats:
        return log_density(self.distances, self.volumes, self._size)

    def apply(self, means: Floats, covariances: Floats, beliefs: Floats | float = 1.0) -> None:
        """Updates in place, by as much of the full correction as each filter believes the measurement."""
        shares = beliefs * np.minimum((_TAIL + 2 * self._size) / (_TAIL + self.distances), 1)
        means += shares[:, None] * np.einsum("ni,nij->nj", self._pull, self._cross)
        covariances -= self._cross.swapaxes(1, 2) @ (shares[:, None, None] * self._inverse @ self._cross)
        # Rounding leaves an asymmetry that the next update would amplify.
        covariances[:] = (covariances + covariances.swapaxes(1, 2)) / 2
