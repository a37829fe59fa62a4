"""Loop-closure constraints, each tested against the pose graph's uncertainty by its Mahalanobis distance.

A correction is a twist: the shift of one point, and a turn. A drift's error is a turn about some distant
point, which is linear in a twist even where it moves the path along an arc.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned, wrap
from roomfix.survey.slam.loops.candidates import LoopMatches
from roomfix.survey.slam.nodes import composed

GATE = 16.0
"""Squared standard deviations in three dimensions, which a true loop exceeds once in a thousand times."""
_CURVATURE = 0.15


@dataclass(frozen=True)
class LoopConstraints:
    """Each constraint says that its two ends are the same pose."""

    ends: Floats
    """Constraint x 2 x 3."""
    errors: Floats
    """Constraint x 2 x draw x 3: how each end may be off, the match's own error included."""

    @classmethod
    def of(cls, matches: LoopMatches, poses: Floats, errors: Floats) -> LoopConstraints:
        ends = matches.ends(poses)
        carried = _at(errors[matches.nodes], (ends - poses[matches.nodes])[:, :, None])
        noise = np.random.default_rng(0).standard_normal(carried[:, 0].shape)
        carried[:, 0] += noise * matches.sigmas[:, None, [0, 0, 1]]
        return cls(ends, carried)

    def __getitem__(self, which: Ints | Bools) -> LoopConstraints:
        return LoopConstraints(self.ends[which], self.errors[which])

    def frame(self, constraint: int) -> Floats:
        """The pose of the second ends' frame in that of the first ends, if this constraint holds."""
        here, there = self.ends[constraint]
        return composed(here, turned(-there, -there[2]))

    def given(self, constraint: int) -> LoopConstraints:
        """For constraints between two groups: as they stand once the second is moved to fulfil one."""
        frame, ends, errors = self.frame(constraint), self.ends.copy(), self.errors.copy()
        ends[:, 1], errors[:, 1] = composed(frame, ends[:, 1]), turned(errors[:, 1], frame[2])
        errors[:, 1] += _at(
            errors[constraint, 0] - errors[constraint, 1], (ends[:, 1] - ends[constraint, 1])[:, None]
        )
        return LoopConstraints(ends, errors)

    def chi_squared(self) -> Floats:
        """The squared Mahalanobis length of the correction that each asks for."""
        corrections, spread, slack = self._corrections()
        return _mahalanobis(corrections, spread.transpose(0, 2, 1) @ spread / spread.shape[1], slack)

    def gap_sigmas(self) -> Floats:
        """Metres by which the two ends could lie apart without the graph knowing."""
        metres: Floats = np.sqrt(np.square(self._corrections()[1][..., :2]).sum(axis=-1).mean(axis=-1))
        return metres

    def compatible(self) -> Bools:
        """Constraint x constraint: whether the two are pairwise consistent."""
        corrections, spread, slack = self._corrections()
        count, draws, _ = spread.shape
        flat = spread.transpose(0, 2, 1).reshape(-1, draws)
        blocks = (flat @ flat.T / draws).reshape(count, 3, count, 3)
        pairs = np.moveaxis(np.indices((count, count)), 0, -1).reshape(-1, 2)
        joint = blocks[pairs[:, :, None], :, pairs[:, None, :]].transpose(0, 1, 3, 2, 4).reshape(-1, 6, 6)
        both = _mahalanobis(corrections[pairs].reshape(-1, 6), joint, slack[pairs].reshape(-1, 6))
        fitting: Bools = both - self.chi_squared()[pairs].max(axis=1) < GATE
        return fitting.reshape(count, count)

    def _corrections(self) -> tuple[Floats, Floats, Floats]:
        """The twist at each second end, draws of what the graph allows there, and some slack."""
        gap = self.ends[:, 0] - self.ends[:, 1]
        turn = wrap(gap[:, 2])
        shift = turned(gap[:, :2], -turn / 2) / np.sinc(turn / 2 / np.pi)[:, None]
        slack = np.outer(np.square(_CURVATURE * turn) * np.square(shift).sum(axis=1), [1, 1, 0]) + 1e-6
        return (
            np.column_stack([shift, turn]),
            self.errors[:, 1] - _at(self.errors[:, 0], -gap[:, None]),
            slack,
        )


def _at(twists: Floats, away: Floats) -> Floats:
    """The same twists, as they move a point that far away."""
    moved: Floats = twists + twists[..., 2:] * away[..., [1, 0, 2]] * [-1, 1, 0]
    return moved


def _mahalanobis(vectors: Floats, covariances: Floats, slack: Floats) -> Floats:
    widened = covariances + slack[:, None] * np.eye(vectors.shape[1])
    squares: Floats = (vectors * np.linalg.solve(widened, vectors[..., None])[..., 0]).sum(axis=1)
    return squares
