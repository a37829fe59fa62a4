"""A Gaussian sum, or multi-hypothesis EKF. This is the only code that changes a hypothesis's weight.

A weight is the logarithm of a hypothesis's odds against the null model: the robot is at none of them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.fusion import ekf
from roomfix.fusion.ekf import POSE, POSITION, SIZE, YAW

_SPLIT_OFFSET = 1.1
"""Standard deviations to the outer two of three parts. Each part keeps 40 % of the variance."""


class MotionMode(IntEnum):
    FREE = 0
    IN_LANE = 1
    """The robot follows a pass of the survey."""
    SLIPPING = 2
    """The wheels turn, and the robot stays where it is."""


@dataclass(frozen=True)
class MixtureParameters:
    most_hypotheses: int = 120
    """With more, a step takes over a millisecond."""
    pruned_below: float = 1e-6
    """A hypothesis is dropped at this share of the best one's weight."""
    merged_within: float = 0.5
    """The squared Mahalanobis distance within which two poses are one. Merging then loses under 0.1 nat."""
    duplicate_within: float = 4.0
    """The squared Mahalanobis distance within which a proposal duplicates a hypothesis: two sigmas."""
    confirming_ratio: float = 0.2
    """The log likelihood ratio above which a reading confirms a hypothesis. Unmapped ground gives zero."""


@dataclass
class GaussianSum:
    """Each array has one row for each hypothesis."""

    means: Floats
    covariances: Floats
    floors: Ints
    _log_weights: Floats
    unconfirmed: Floats
    """Metres since a reading last favoured it over the null model."""
    modes: Ints
    """Its `MotionMode`."""
    field_modes: Floats
    """The probabilities of its field's noise modes. They are zero until it has had a field reading."""

    @classmethod
    def of(cls, means: Floats, covariances: Floats, floors: Ints, log_weights: Floats) -> GaussianSum:
        count = len(floors)
        levels = np.zeros((count, 2, ekf.FIELD_LEVELS**2))
        return cls(means, covariances, floors, log_weights, np.zeros(count), np.zeros(count, int), levels)

    @classmethod
    def empty(cls) -> GaussianSum:
        return cls.of(np.empty((0, SIZE)), np.empty((0, SIZE, SIZE)), np.empty(0, int), np.empty(0))

    def __len__(self) -> int:
        return len(self.floors)

    def __getitem__(self, which: Ints | Bools) -> GaussianSum:
        return GaussianSum(*(getattr(self, name)[which] for name in _ARRAYS))

    def __add__(self, other: GaussianSum) -> GaussianSum:
        return GaussianSum(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in _ARRAYS))

    def copy(self) -> GaussianSum:
        return self[np.arange(len(self))]

    @property
    def variances(self) -> Floats:
        return ekf.variances(self.covariances)

    @property
    def slipping(self) -> Bools:
        slipping: Bools = self.modes == MotionMode.SLIPPING.value
        return slipping

    @property
    def awaits_field(self) -> Bools:
        """Whether it has yet to have its first field reading."""
        waiting: Bools = self.field_modes[:, 0].sum(axis=1) == 0
        return waiting

    @property
    def log_weights(self) -> Floats:
        return self._log_weights.copy()

    @property
    def log_odds(self) -> float:
        """The log odds that one of the hypotheses is right."""
        return float(np.logaddexp.reduce(self._log_weights, initial=-math.inf))

    def probabilities(self) -> Floats:
        """Each hypothesis's probability. They sum to one less the null model's probability."""
        probabilities: Floats = np.exp(self._log_weights - np.logaddexp(self.log_odds, 0.0))
        return probabilities

    def reweigh(self, log_ratios: Floats | float, confirming: float = math.inf) -> None:
        """Bayes' rule, given each hypothesis's log likelihood ratio against the null model."""
        self._log_weights += log_ratios
        self.unconfirmed[log_ratios > confirming] = 0

    def kidnap(self, probability: float) -> None:
        """Allows for a kidnapping, by moving that share of every weight to the null model."""
        self._log_weights += math.log1p(-probability) - np.logaddexp(
            0.0, math.log(probability) + self.log_odds
        )

    def branched(self, transitions: Floats) -> GaussianSum:
        """A copy of each hypothesis for each motion mode that it may enter, given a row of probabilities."""
        rows, modes = np.nonzero(transitions)
        branches = self[rows]
        branches.modes = modes
        branches._log_weights += np.log(transitions[rows, modes])
        return branches

    def with_proposals(self, proposals: GaussianSum, parameters: MixtureParameters) -> GaussianSum:
        """Adds the proposals that duplicate no likelier hypothesis, whose readings would count twice."""
        if not len(self) or not len(proposals):
            return self + proposals if len(proposals) else self
        same = _separations(proposals, self) < parameters.duplicate_within
        repeated = np.where(same, self._log_weights, -np.inf).max(axis=1)
        return self + proposals[proposals._log_weights > repeated + 1]

    def reduced(self, parameters: MixtureParameters) -> GaussianSum:
        """Prunes the unlikely hypotheses, merges the like ones, and puts the likeliest first."""
        most, weights = parameters.most_hypotheses, self._log_weights
        order = np.argsort(-weights)[: 2 * most]
        # One that beats the null model stays beside a surer one: the robot may have been carried there.
        least = min(weights.max(initial=-math.inf) + math.log(parameters.pruned_below), 0.0)
        kept = self[order[weights[order] > max(least, _HOPELESS)]]
        if len(kept) < 2:
            return kept
        same = _separations(kept, kept) < parameters.merged_within
        groups, alone = (
            (same & np.equal.outer(kept.modes, kept.modes)).argmax(axis=1),
            np.arange(len(kept)),
        )
        groups = np.where(groups[groups] == groups, groups, alone)
        if len(kept) <= most and (groups == alone).all():
            return kept
        merged = kept.moment_matched(groups)
        return merged[np.argsort(-merged._log_weights)[:most]]

    def moment_matched(self, groups: Ints) -> GaussianSum:
        """One hypothesis for each group, with its mean and covariance. `groups` names the best members."""
        best = np.flatnonzero(groups == np.arange(len(groups)))
        group = best.searchsorted(groups)
        result = self[best]
        weights = np.equal.outer(best, groups) * np.exp(self._log_weights - result._log_weights[group])
        totals = weights.sum(axis=1)
        weights /= totals[:, None]
        offsets = self.means - result.means[group]
        offsets[:, YAW] = wrap(offsets[:, YAW])
        shifts = weights @ offsets
        offsets -= shifts[group]
        moments = self.covariances + offsets[:, :, None] * offsets[:, None]
        result.means += shifts
        result.covariances = (weights @ moments.reshape(len(self), -1)).reshape(result.covariances.shape)
        result._log_weights += np.log(totals)
        return result

    def split(self, widest: Floats | float, parameters: MixtureParameters) -> GaussianSum:
        """Splits each likely hypothesis whose position is vaguer than `widest` metres in three."""
        if not (self.variances[:, POSITION].sum(axis=1) > widest**2).any():
            return self
        variances, axes = np.linalg.eigh(self.covariances[:, POSITION, POSITION])
        likely = self._log_weights > self._log_weights.max() + math.log(parameters.pruned_below) / 2
        wide = (variances[:, 1] > widest**2) & likely
        wide &= wide.cumsum() <= max((parameters.most_hypotheses - len(self)) // 2, 0) + 5
        parents = self[wide]
        shifts = (parents.covariances[:, :, POSITION] @ axes[wide, :, 1:])[..., 0]
        shifts /= np.sqrt(variances[wide, 1:])
        parents.covariances -= _SPLIT_OFFSET**2 / 2 * shifts[:, :, None] * shifts[:, None]
        parts = parents + parents + parents
        parts.means += np.concatenate([side * _SPLIT_OFFSET * shifts for side in (0, -1, 1)])
        parts._log_weights += np.log([0.5, 0.25, 0.25]).repeat(len(parents))
        return self[~wide] + parts


_ARRAYS = tuple(field.name for field in fields(GaussianSum))
_HOPELESS = -30.0
"""A log weight below that of any new proposal."""


def _separations(these: GaussianSum, those: GaussianSum) -> Floats:
    """The squared Mahalanobis distance between each of these poses and each of those."""
    offsets = these.means[:, None, POSE] - those.means[:, POSE]
    sums = these.covariances[:, None, POSE, POSE] + those.covariances[:, POSE, POSE]
    x, y, xx, yy, xy = offsets[..., 0], offsets[..., 1], sums[..., 0, 0], sums[..., 1, 1], sums[..., 0, 1]
    distances = (yy * x * x - 2 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)
    distances += wrap(offsets[..., YAW]) ** 2 / sums[..., YAW, YAW]
    return np.where(np.equal.outer(these.floors, those.floors), distances, np.inf)
