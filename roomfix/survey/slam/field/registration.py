"""Correlative scan matching (Olson) for two submaps of the field, which finds where their passes cross.

One submap's Gaussian process predicts the field on a grid, and the other's samples are scored against that
grid at every shift and turn. A match counts only by as much as it beats the next best, so a calm or
repetitive field, which fits in many ways, proves nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.slam.field.likelihood import FieldLikelihood
from roomfix.survey.slam.nodes import composed


@dataclass(frozen=True)
class RegistrationParameters:
    """Lengths are in correlation lengths of the field."""

    cell: float = 1 / 3
    """The spacing of the shifts that are tried. The pose graph converges from three times as far."""
    reach: float = 1.0
    """A pass says little of the field farther away than this."""
    distinct: float = 2.0
    """Peaks of the score are about this wide, so matches that differ by more compete."""
    noise: float = 0.35
    """A share of the field's standard deviation: its change over one cell. It also covers a bent submap."""
    outlier_score: float = -3.0
    """The least log likelihood ratio of a sample, which allows for one outlier in twenty."""
    rival_weight: float = 4.5
    """The best score must beat the second best by this factor.

    Between unrelated submaps, simulated or recorded, it reached 4.2 times the next.
    """
    most_turns: int = 48
    """This bounds the work. It is enough for a room, and coarse only where the heading is unknown."""


@dataclass(frozen=True)
class Registration:
    frame: Floats
    """The pose of the second submap's frame in that of the first."""
    pair: tuple[int, int]
    """A sample of each submap. They lie close together, in the middle of the overlap."""
    evidence: float
    """The log likelihood ratio by which the match beats the second best."""


class SubmapMatcher:
    """Matches other submaps against one."""

    def __init__(
        self,
        samples: FieldSamples,
        prior: FieldPrior,
        correlation_length: float,
        parameters: RegistrationParameters,
    ) -> None:
        self._correlation_length, self._cell, self._parameters = (
            correlation_length,
            parameters.cell * correlation_length,
            parameters,
        )
        few = _independent(samples)
        self._tree, self._mean = KDTree(samples.positions), few.map_fields.mean(axis=0)
        span = round(parameters.reach / parameters.cell)
        around = np.argwhere(np.hypot(*np.mgrid[-span : span + 1, -span : span + 1]) <= span) - span
        cells = np.rint(samples.positions / self._cell).astype(int)[:, None] + around
        self._cells: Ints = np.unique(cells.reshape(-1, 2), axis=0)
        likelihood = FieldLikelihood(prior, few, np.zeros(len(few)))
        expected, variances = likelihood.predict(self._cells * self._cell)
        noise = parameters.noise**2 * prior.variances + prior.pass_error**2
        mapped, unmapped = variances + noise, prior.variances + noise
        # A reading's log likelihood ratio in a cell is the product of these with its squares, itself and 1.
        constant = (np.log(unmapped / mapped) - expected**2 / mapped).sum(axis=1, keepdims=True)
        self._terms = np.hstack([1 / unmapped - 1 / mapped, 2 * expected / mapped, constant]).T / 2

    def is_beyond_reach(self, positions: Floats) -> Bools:
        beyond: Bools = self._tree.query(positions)[0] > self._parameters.reach * self._correlation_length
        return beyond

    def match(self, other: FieldSamples, turn: float, turn_range: float) -> Registration:
        """The best way to lay `other` on this submap, turned by `turn` give or take `turn_range`."""
        parameters, centre, few = self._parameters, other.positions.mean(axis=0), _independent(other)
        shape, fields = few.positions - centre, few.map_fields
        radius = np.sqrt(np.square(shape).sum(axis=1).mean())
        count = min(int(2 * turn_range * radius / self._cell) + 2, parameters.most_turns)
        yaws = turn + np.linspace(-turn_range, turn_range, count)
        tried = np.concatenate([self._best_shifts(shape, fields, yaw) for yaw in yaws])
        best = tried[tried[:, 3].argmax()]
        frame = composed(best[:3], np.array([*-centre, 0]))
        positions = composed(frame, other.poses)[:, :2]
        distances, nearest = self._tree.query(positions)
        overlap = np.flatnonzero(distances <= distances.min() + self._correlation_length)
        middle = overlap[np.square(positions[overlap] - positions[overlap].mean(axis=0)).sum(axis=1).argmin()]
        # A turn about the overlap is the same match, however far it moves the rest of the submap.
        moved = composed(tried[:, :3], other.poses[middle] - [*centre, 0])[:, :2] - positions[middle]
        rival = tried[np.hypot(*moved.T) > parameters.distinct * self._correlation_length, 3].max(initial=0)
        evidence = float(best[3] - parameters.rival_weight * rival)
        return Registration(frame, (int(nearest[middle]), int(middle)), evidence)

    def _best_shifts(self, shape: Floats, fields: Floats, yaw: float) -> Floats:
        """Rows of x, y, `yaw` and the score: the best shift, and the best that is distinct from it."""
        readings, own = turned(fields, yaw) - self._mean, np.rint(turned(shape, yaw) / self._cell).astype(int)
        votes = np.column_stack([readings**2, readings, np.ones(len(readings))]) @ self._terms
        low = self._cells.min(axis=0) - own.max(axis=0)
        rows = np.ptp(self._cells[:, 1]) + np.ptp(own[:, 1]) + 1
        shifts = (self._cells - low) @ [rows, 1] - (own @ [rows, 1])[:, None]
        scores = np.bincount(shifts.ravel(), np.maximum(votes, self._parameters.outlier_score).ravel())
        places = (np.column_stack(np.divmod(np.arange(len(scores)), rows)) + low) * self._cell
        distinct = (
            np.hypot(*(places - places[scores.argmax()]).T)
            > self._parameters.distinct * self._correlation_length
        )
        best = [scores.argmax(), np.where(distinct, scores, -np.inf).argmax()]
        return np.column_stack([places[best], [yaw, yaw], scores[best]])


def _independent(samples: FieldSamples) -> FieldSamples:
    """Every other sample, since neighbours say nearly the same."""
    return samples[np.arange(0, len(samples), 2)]
