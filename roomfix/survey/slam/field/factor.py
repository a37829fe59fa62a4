"""A pose graph factor for one submap: the Gaussian process likelihood of the field samples in it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.slam.field.likelihood import FieldLikelihood
from roomfix.survey.slam.nodes import composed

_NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class FieldFactor:
    prior: FieldPrior
    samples: FieldSamples
    """Each pose is relative to the sample's anchor node."""
    columns: Ints
    """Sample x 8: the unknowns for its anchor's pose, the lever arm and its magnetometer's offset."""
    noise: Floats
    """The variance of each sample besides the prior's, in µT²."""

    def __getitem__(self, which: Ints) -> FieldFactor:
        return FieldFactor(self.prior, self.samples[which], self.columns[which], self.noise[which])

    def placed(self, values: Floats) -> FieldSamples:
        """The samples at the magnetometer's position on the map, and free of its offset."""
        anchors, levers, offsets = np.hsplit(values[self.columns], [3, 5])
        poses = composed(anchors, self.samples.poses)
        poses[:, :2] += turned(levers, poses[:, 2])
        return replace(self.samples, poses=poses, fields=self.samples.fields - offsets)

    def linearized(self, values: Floats) -> tuple[sparse.csr_matrix, Floats]:
        samples = self.placed(values)
        unknowns, columns = np.unique(self.columns, return_inverse=True)
        columns, anchors = columns.reshape(self.columns.shape), values[self.columns[:, :2]]
        slopes = np.zeros((len(samples), 5, len(unknowns)))
        slopes[np.arange(len(samples))[:, None], :, columns] = _slopes(samples, anchors)
        # The prior's mean is that of the samples, so it changes with them.
        slopes[:, 2:] -= slopes[:, 2:].mean(axis=0)
        likelihood = FieldLikelihood(self.prior, samples, self.noise)
        # As in a Student-t process, a submap that fits worse than the prior expects weighs less.
        hessian, gradient = likelihood.normal_equations(
            slopes[:, :2], slopes[:, 2:], max(likelihood.misfit, 1)
        )

        # Turning the whole submap changes nothing, but the approximate Hessian does not know that.
        turn = np.zeros(len(unknowns))
        turn[columns[:, :2]], turn[columns[:, 2]] = turned(anchors - anchors.mean(axis=0), np.pi / 2), 1
        response = hessian @ turn
        hessian -= np.outer(response, response) / (turn @ response + _NEGLIGIBLE)
        return _square_root_form(hessian, gradient, unknowns, len(values))


def _slopes(samples: FieldSamples, anchors: Floats) -> Floats:
    """Sample x 8 x 5: how each of its unknowns changes its position and its field in the map frame."""
    slopes, axes = np.zeros((len(samples), 8, 5)), turned(np.eye(3), samples.poses[:, 2:])
    slopes[:, :2, :2] = np.eye(2)
    slopes[:, 2, :2] = turned(samples.positions - anchors, np.pi / 2)
    slopes[:, 2, 2:4] = turned(samples.map_fields[:, :2], np.pi / 2)
    slopes[:, 3:5, :2] = axes[:, :2, :2]
    slopes[:, 5:, 2:] = -axes
    return slopes


def _square_root_form(
    hessian: Floats, gradient: Floats, unknowns: Ints, width: int
) -> tuple[sparse.csr_matrix, Floats]:
    """A Jacobian and residuals whose normal equations are the given ones."""
    strengths, directions = np.linalg.eigh(hessian)
    informed = strengths > _NEGLIGIBLE
    roots, directions = np.sqrt(strengths[informed]), directions[:, informed].T
    entries, starts = (roots[:, None] * directions).ravel(), np.arange(len(roots) + 1) * len(unknowns)
    jacobian = sparse.csr_matrix((entries, np.tile(unknowns, len(roots)), starts), (len(roots), width))
    return jacobian, directions @ gradient / roots
