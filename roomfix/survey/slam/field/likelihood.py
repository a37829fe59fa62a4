"""The marginal likelihood of a Gaussian process, as a function of where its samples were taken.

The field map is integrated out, so the likelihood says how well the samples agree with any one field.
Its Hessian is approximated by the average information matrix (Gilmour, Thompson and Cullis), which is
positive semi-definite and does not constrain passes that are too far apart to share any of the field.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from roomfix.core.arrays import Floats
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples

_FINITE_DIFFERENCE_M = 1e-5


class FieldLikelihood:
    def __init__(self, prior: FieldPrior, samples: FieldSamples, noise: Floats) -> None:
        """The prior's mean is that of the samples. `noise` is a further variance for each sample."""
        self._prior, self._samples = prior, samples
        fields = samples.map_fields
        self._factor = cholesky(
            prior.of_samples(samples) + np.diag(np.tile(noise, 3)), lower=True, check_finite=False
        )
        self._residuals = self._whitened((fields - fields.mean(axis=0)).T.ravel())

    @cached_property
    def misfit(self) -> float:
        """The mean squared residual, which is 1 if the samples vary as the prior expects."""
        return float(np.mean(self._residuals**2))

    def predict(self, positions: Floats) -> tuple[Floats, Floats]:
        """The field's deviation from the mean at each position, and its variance, each position x 3."""
        links = self._whitened(self._prior.between(self._samples.positions, positions))
        explained = np.square(links).sum(axis=0).reshape(3, -1).T
        return (self._residuals @ links).reshape(3, -1).T, self._prior.variances - explained

    def normal_equations(self, shifts: Floats, changes: Floats, scale: float) -> tuple[Floats, Floats]:
        """The Hessian and the gradient of the negative log likelihood for some unknowns.

        `shifts` (sample x 2 x unknown) holds the derivatives of the positions, and `changes`
        (sample x 3 x unknown) those of the measured fields in the map frame.
        """
        positions, count = self._samples.positions, len(self._samples)
        inverse = cho_solve((self._factor, True), np.eye(3 * count), check_finite=False)
        weights = solve_triangular(self._factor, self._residuals, lower=True, trans="T", check_finite=False)
        covariance = self._prior.between(positions, positions)
        changes = changes.transpose(1, 0, 2).reshape(3 * count, -1)
        effects, determinant = np.zeros(changes.shape), np.zeros(changes.shape[1])
        for axis, nudge in enumerate(_FINITE_DIFFERENCE_M * np.eye(2)):
            slopes = (self._prior.between(positions + nudge, positions) - covariance) / _FINITE_DIFFERENCE_M
            moves = np.tile(shifts[:, axis], (3, 1))
            effects += (slopes @ weights)[:, None] * moves + slopes.T @ (weights[:, None] * moves)
            determinant += (inverse * slopes).sum(axis=1) @ moves
        design = self._whitened(changes - effects / 2**0.5)
        return design.T @ design / scale, weights @ (changes - effects / 2) / scale + determinant

    def _whitened(self, values: Floats) -> Floats:
        whitened: Floats = solve_triangular(self._factor, values, lower=True, check_finite=False)
        return whitened
