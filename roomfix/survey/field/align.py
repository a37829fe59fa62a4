"""Joint calibration of the survey's passes by generalized least squares, with the field integrated out.

Where passes meet, they show the magnetometer's hard iron, its lever arm, and how far a path through
waypoints is off.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.field.hyperparameters import patches
from roomfix.survey.optimization.conjugate_gradients import Block, solve_normal_equations

_PATCH_SAMPLES = 160
_KNOT_SPACING_M = 4.0
_MEAN_SIGMA, _BIAS_SIGMA, _DRIVE_BIAS_SIGMA = 100.0, 10.0, 3.0  # µT
_BIAS_FREEDOM = 2.0
"""Hard iron has a prior of Student's t with so few degrees of freedom that it may have any size."""
_LEVER_SIGMA_M = 0.1
_ROUGH_YAW_SIGMA = 0.15

_BIAS, _LEVER = slice(0, 3), slice(3, 5)


class Alignment:
    def __init__(self, samples: FieldSamples, waypoint_error: float) -> None:
        self._samples = samples
        knots_in_pass = np.zeros(samples.passes.max() + 1, int)
        knot = (samples.arc_length // _KNOT_SPACING_M).astype(int) * samples.rough
        np.maximum.at(knots_in_pass, samples.passes, knot + 2)
        groups = [
            np.repeat([_BIAS_SIGMA, _LEVER_SIGMA_M], [3, 2]),
            np.full(3 * samples.floors.max() + 3, _MEAN_SIGMA),
            np.tile([*[_DRIVE_BIAS_SIGMA] * 3, _ROUGH_YAW_SIGMA], samples.drives.max() + 1),
            np.full(2 * knots_in_pass.sum(), max(waypoint_error, 1e-3)),
        ]
        first_mean, first_drive, first_knot, _ = np.cumsum([len(group) for group in groups])
        knots = first_knot + 2 * (knot + (knots_in_pass.cumsum() - knots_in_pass)[samples.passes])
        self._of_drives: Ints = first_drive + np.arange(len(groups[2])).reshape(-1, 4)
        # For each sample: its floor's mean field, the hard iron and lever arm of all drives, its own drive's
        # hard iron and yaw, and the shifts of two knots.
        self._unknowns: Ints = np.hstack(
            [
                first_mean + 3 * samples.floors[:, None] + np.arange(3),
                np.tile(np.arange(first_mean), (len(samples), 1)),
                self._of_drives[samples.drives],
                knots[:, None] + np.arange(4),
            ]
        )
        share = samples.arc_length / _KNOT_SPACING_M % 1
        self._knot_shares = np.stack([1 - share, share], axis=-1) * samples.rough[:, None]
        self._sigmas = np.concatenate(groups)
        self._values = np.zeros(len(self._sigmas))

    @property
    def drive_biases(self) -> Floats:
        biases: Floats = self._values[_BIAS] + self._values[self._of_drives[:, :3]]
        return biases

    @property
    def lever(self) -> Floats:
        return self._values[_LEVER]

    def corrected(self) -> FieldSamples:
        """The samples at the magnetometer's own position, free of its bias."""
        samples, values = self._samples, self._values[self._unknowns]
        yaws = samples.poses[:, 2] + values[:, 11] * samples.rough
        shifts = np.einsum("nk,nkd->nd", self._knot_shares, values[:, 12:].reshape(-1, 2, 2))
        positions = samples.positions + shifts + turned(self.lever, yaws)
        fields = samples.fields - self.drive_biases[samples.drives]
        return replace(samples, poses=np.column_stack([positions, yaws]), fields=fields)

    def improve(self, priors: Sequence[FieldPrior]) -> None:
        """One step of iteratively reweighted Gauss-Newton, given a prior for each floor."""
        for unknowns, sigma in ((_BIAS, _BIAS_SIGMA), (self._of_drives[:, :3], _DRIVE_BIAS_SIGMA)):
            squares = np.square(self._values[unknowns]).sum(axis=-1, keepdims=True)
            variances = (_BIAS_FREEDOM * sigma**2 + squares) / (_BIAS_FREEDOM + 3)
            self._sigmas[unknowns] = np.sqrt(np.maximum(variances, sigma**2))
        samples = self.corrected()
        blocks, gradient = [], -self._values / self._sigmas**2
        for members in patches(samples, _PATCH_SAMPLES):
            block = self._linearize(priors[samples.floors[members[0]]], samples[members], members)
            gradient[block.unknowns] += block.design.T @ block.residuals
            blocks.append(block.normal())
        self._values += solve_normal_equations(blocks, self._sigmas, gradient)

    def _linearize(self, prior: FieldPrior, patch: FieldSamples, members: Ints) -> Block:
        count, yaws, measured = len(patch), patch.poses[:, 2], patch.map_fields
        factor = cholesky(prior.of_samples(patch), lower=True, check_finite=False)
        residuals = solve_triangular(
            factor, (measured - self._values[self._unknowns[members, :3]]).T.ravel(), lower=True
        )
        weights = solve_triangular(factor, residuals, lower=True, trans="T")
        here, *beside = (
            (prior.between(patch.positions + nudge, patch.positions) @ weights).reshape(3, count).T
            for nudge in ([0, 0], [1e-3, 0], [0, 1e-3])
        )
        slopes = (np.stack(beside, axis=1) - here[:, None]) / 1e-3
        axes = turned(np.eye(3), yaws[:, None])
        swing = np.cross(measured, [0, 0, 1]) * patch.rough[:, None]
        effects = np.concatenate(
            [
                np.broadcast_to(np.eye(3), axes.shape),
                axes,
                axes[:, :2, :2] @ slopes,
                axes,
                swing[:, None],
                (self._knot_shares[members, :, None, None] * slopes[:, None]).reshape(count, 4, 3),
            ],
            axis=1,
        )
        unknowns, column = np.unique(self._unknowns[members], return_inverse=True)
        design = np.zeros((3, count, len(unknowns)))
        design[:, np.arange(count)[:, None], column.reshape(count, -1)] = effects.transpose(2, 0, 1)
        return Block(unknowns, factor, design.reshape(3 * count, -1), residuals)
