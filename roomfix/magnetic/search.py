"""Global localization: matches a sequence of field readings against the map, and chooses by mKNN."""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.track import as_complex
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.knn import KEPT, modified_knn, nearest

_MOST_PLACES = 12_000
"""The most places that one search tries. A larger site takes several, so that none holds up the robot."""
_COMPASS_ERRORS = np.array([0.1, 0.2, 0.4, 0.8, 2.0])
"""Headings are drawn around the compass's with these standard deviations, in times its expected error."""
_FIRST_POINTS, _ALL_POINTS = 5, 20
_MATCHES_FOR_A_PROPOSAL = 3.5
"""About this many of mKNN's matches fall into one cell."""
_POINTS_SHARING_ERRORS = 3
"""The points in one correlation length. Together they tell the hard iron only as well as one would."""


@dataclass(frozen=True)
class SearchParameters:
    shortlist: int = 2000
    """Poses that are compared at every point of the sequence, after all were at a few."""
    proposals: int = 48
    """The most hypotheses that a search proposes. Each costs as much as tracking it would."""
    yaw_sigma: float = 0.1
    """Radians by which a proposal's heading may be off, and an EKF still converge."""
    misplacement: float = 0.05
    """The share of the field's variance that comes of trying only every other grid node."""


class SequenceSearch:
    def __init__(self, field: FieldMap, parameters: SearchParameters) -> None:
        self._field, self._parameters = field, parameters
        self._random = np.random.default_rng(0)
        spacing = 2 * field.grid.cell
        self.area = len(field.places) * spacing**2
        self.sigmas = np.array([spacing, spacing, parameters.yaw_sigma])
        """The standard deviations of a proposal's x, y and yaw."""

    def match(self, poses: Floats, fields: Floats, bias_variances: Floats) -> tuple[Floats, Ints]:
        """Poses and floors at which the sequence may begin.

        `poses` are dead-reckoned. `fields` were read there, and still hold hard iron of `bias_variances`.
        """
        field, parameters, middle = self._field, self._parameters, len(poses) // 2
        shape = turned(poses[:, :2] - poses[middle, :2], -poses[middle, 2])
        turns = poses[:, 2] - poses[middle, 2]
        places = np.arange(len(field.places))
        if len(places) > _MOST_PLACES:
            places = self._random.choice(places, _MOST_PLACES, replace=False)

        # Each place is tried in both directions of the survey's pass, which no hard iron can mislead,
        # and about where a compass would point, which finds sequences that cross the survey's.
        x, y, along = field.places[places].T
        floors, level = field.place_floors[places], as_complex(fields[middle])
        compass = np.angle(as_complex(field.grid.nearest(x, y, floors)) * level.conj())
        error = min(
            math.sqrt(bias_variances[:2].mean() + 2 * parameters.misplacement * field.spread**2)
            / (abs(level) + 1e-9),
            3.0,
        )
        errors = self._random.normal(0, _COMPASS_ERRORS * error)
        yaws = np.column_stack([along, along + math.pi, compass[:, None] + errors])
        tries = np.column_stack([x.repeat(yaws.shape[1]), y.repeat(yaws.shape[1]), yaws.ravel()])
        floors = floors.repeat(yaws.shape[1])

        def mismatches(points: int) -> Floats:
            some = np.unique(np.linspace(0, len(poses) - 1, points).round().astype(int))
            return self._mismatches(tries, floors, shape[some], turns[some], fields[some], bias_variances)

        shortlist = nearest(mismatches(_FIRST_POINTS), parameters.shortlist)
        tries, floors = tries[shortlist], floors[shortlist]
        distances = mismatches(_ALL_POINTS)
        groups = math.ceil(_MATCHES_FOR_A_PROPOSAL * parameters.proposals / KEPT)
        best = modified_knn(distances - distances.min() + _ALL_POINTS, tries[:, :2], floors, groups)
        # One EKF reaches its neighbours by itself, so they need none of their own.
        headings = tries[best, 2] % math.tau // (4 * parameters.yaw_sigma)
        cells = np.column_stack([tries[best, :2] // field.correlation_length, headings, floors[best]])
        best = best[np.sort(np.unique(cells, axis=0, return_index=True)[1])[: parameters.proposals]]
        starts = tries[best, :2] + turned(shape[0], tries[best, 2])
        return np.column_stack([starts, tries[best, 2] + turns[0]]), floors[best]

    def _mismatches(
        self,
        tries: Floats,
        floors: Ints,
        shape: Floats,
        turns: Floats,
        fields: Floats,
        bias_variances: Floats,
    ) -> Floats:
        """Twice the negative log likelihood of each try, with the hard iron integrated out."""
        priors = self._field.floor_priors
        facing = np.exp(1j * tries[:, 2]).astype(np.complex64)
        points = as_complex(tries) + as_complex(shape)[:, None] * facing
        mapped = self._field.grid.nearest(points.real, points.imag, floors)
        to_base = (facing * np.exp(1j * turns).astype(np.complex64)[:, None]).conj()
        horizontal = as_complex(mapped) * to_base
        variances = priors.variances.astype(np.float32).T
        noises = (
            (priors.variances * self._parameters.misplacement + priors.pass_error**2).astype(np.float32).T
        )
        total, count = np.zeros(len(tries), np.float32), len(shape)
        for axis, expected in enumerate((horizontal.real, horizontal.imag, mapped[..., 2])):
            weights = 1 / (mapped[..., 3 + axis] * variances[axis].take(floors) + noises[axis].take(floors))
            residuals = fields[:, axis, None].astype(np.float32) - expected
            weighted = weights * residuals
            squares = (weighted * residuals).sum(axis=0)
            squares -= weighted.sum(axis=0) ** 2 / (
                weights.sum(axis=0) + count / _POINTS_SHARING_ERRORS / float(bias_variances[axis] + 1)
            )
            # As under Student's t, so that one disturbed component does not rule a place out.
            total += 2 * count * np.log1p(np.maximum(squares, 0) / count) - np.log(weights).sum(axis=0)
        return total
