"""A Gaussian process for a building's field.

Steel some way below or above the sensor makes a field that is the gradient of a potential whose covariance
falls as 1 / distance. That ties the three components together, so that a single pass also tells how the
field changes to its sides. Two such layers, near and far, give the fine and the coarse structure.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.magnetic.samples import FieldSamples


@dataclass(frozen=True)
class FieldPrior:
    lengths: Floats
    """Metres, for each layer."""
    amplitudes: Floats
    """µT of each horizontal component, for each layer."""
    vertical: float
    """The vertical amplitude over what an even layer would give."""
    below: float
    """1 if all of the steel is below the sensor, -1 if above."""
    trend: float
    """µT by which whole parts of the building differ."""
    pass_error: Floats
    """µT, for each component, by which one pass differs from the next."""
    pass_length: float
    """Metres over which that error persists."""
    noise: Floats
    """µT, for each component, that no two samples share."""

    @cached_property
    def variances(self) -> Floats:
        """The variance of each component where nothing was measured."""
        level = (self.amplitudes**2).sum(axis=-1)
        shapes = np.stack([level, level, 2 * level * self.vertical**2], axis=-1)
        variances: Floats = shapes + np.square(self.trend)[..., None]
        return variances

    @classmethod
    def stacked(cls, priors: Sequence[FieldPrior]) -> FieldPrior:
        """Several priors as one, each of whose values has a row for each."""
        columns: list[Any] = [
            np.array([getattr(each, field.name) for each in priors]) for field in fields(cls)
        ]
        return cls(*columns)

    def __getitem__(self, row: int) -> FieldPrior:
        """One of the stacked priors."""
        return FieldPrior(*(getattr(self, field.name)[row] for field in fields(self)))

    def between(self, these: Floats, those: Floats) -> Floats:
        """The field's covariance for n and m positions: 3n x 3m, all x components first."""
        east = these[:, None, 0] - those[None, :, 0]
        north = these[:, None, 1] - those[None, :, 1]
        squared = east * east + north * north
        even, curved, odd, upright = np.zeros((4, *squared.shape))
        for length, amplitude in zip(self.lengths, self.amplitudes, strict=True):
            falloff = length**2 / (length**2 + squared)
            slow = amplitude**2 * falloff * np.sqrt(falloff)
            fast = 3 * slow * falloff
            even += slow
            curved += fast / length**2
            odd += fast / length
            upright += fast
        odd *= self.below * self.vertical
        trend = self.trend**2
        blocks = np.empty((3, len(these), 3, len(those)))
        blocks[0, :, 0] = even + trend - curved * east * east
        blocks[1, :, 1] = even + trend - curved * north * north
        blocks[2, :, 2] = (upright - even) * self.vertical**2 + trend
        blocks[0, :, 1] = blocks[1, :, 0] = -curved * east * north
        blocks[0, :, 2], blocks[1, :, 2] = odd * east, odd * north
        blocks[2, :, 0], blocks[2, :, 1] = -blocks[0, :, 2], -blocks[1, :, 2]
        return blocks.reshape(3 * len(these), 3 * len(those))

    def of_samples(self, samples: FieldSamples) -> Floats:
        """The covariance of measurements: the field's, plus the errors of the passes."""
        count = len(samples)
        covariance = self.between(samples.positions, samples.positions)
        shared = np.exp(-np.abs(np.subtract.outer(samples.arc_length, samples.arc_length)) / self.pass_length)
        shared *= np.equal.outer(samples.passes, samples.passes)
        for axis in range(3):
            covariance.reshape(3, count, 3, count)[axis, :, axis] += shared * self.pass_error[axis] ** 2
        covariance[np.diag_indices(3 * count)] += (self.noise**2).repeat(count)
        return covariance
