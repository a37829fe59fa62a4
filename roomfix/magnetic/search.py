"""Proposes where a trail of field readings lies on the map, by matching it as a pattern."""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.track import as_complex
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.knn import modified_knn, nearest

_MOST_PLACES = 12_000
"""Tried in one search. A larger site takes several, so that none holds up the robot."""
_COMPASS_ERRORS = np.array([0.03, 0.06, 0.12, 0.2, 0.5])
_FIRST_POINTS, _ALL_POINTS, _SHORTLIST = 5, 20, 2000
_GROUPS, _MOST_PROPOSALS = 24, 48


@dataclass(frozen=True)
class Proposals:
    poses: Floats
    """At the trail's start."""
    floors: Ints


class TrailSearch:
    def __init__(self, field: FieldMap, bias_sigma: float) -> None:
        self._field, self._bias_sigma = field, bias_sigma
        self._random = np.random.default_rng(0)
        self.spacing = 2 * field.grid.cell
        self.area = len(field.places) * self.spacing**2

    def propose(self, poses: Floats, fields: Floats) -> Proposals:
        """`poses` are dead-reckoned, and `fields` were read there."""
        field, middle = self._field, len(poses) // 2
        shape = turned(poses[:, :2] - poses[middle, :2], -poses[middle, 2])
        turns, fields = poses[:, 2] - poses[middle, 2], fields - field.bias
        places = np.arange(len(field.places))
        if len(places) > _MOST_PLACES:
            places = self._random.choice(places, _MOST_PLACES, replace=False)

        # Each place is tried in both directions of the survey's pass, which no bias can mislead,
        # and about where a compass would point, which finds trails that cross the survey's.
        x, y, along = field.places[places].T
        floors = field.place_floors[places]
        compass = np.angle(as_complex(field.grid.nearest(x, y, floors)) * as_complex(fields[middle]).conj())
        errors = self._random.normal(0, _COMPASS_ERRORS)
        yaws = np.column_stack([along, along + math.pi, compass[:, None] + errors])
        tries = np.column_stack([x.repeat(yaws.shape[1]), y.repeat(yaws.shape[1]), yaws.ravel()])
        floors = floors.repeat(yaws.shape[1])

        def mismatches(points: int) -> Floats:
            some = np.unique(np.linspace(0, len(poses) - 1, points).round().astype(int))
            return self._mismatches(tries, floors, shape[some], turns[some], fields[some])

        shortlist = nearest(mismatches(_FIRST_POINTS), _SHORTLIST)
        tries, floors = tries[shortlist], floors[shortlist]
        distances = mismatches(_ALL_POINTS)
        best = modified_knn(distances - distances.min() + _ALL_POINTS, tries[:, :2], floors, _GROUPS)
        # One EKF reaches its neighbours by itself, so they need none of their own.
        cells = np.column_stack(
            [tries[best, :2] // field.grain, tries[best, 2] % math.tau // 0.4, floors[best]]
        )
        best = best[np.sort(np.unique(cells, axis=0, return_index=True)[1])[:_MOST_PROPOSALS]]
        starts = np.column_stack(
            [tries[best, :2] + turned(shape[0], tries[best, 2]), tries[best, 2] + turns[0]]
        )
        return Proposals(starts, floors[best])

    def _mismatches(
        self, tries: Floats, floors: Ints, shape: Floats, turns: Floats, fields: Floats
    ) -> Floats:
        """Twice the negative log likelihood of each try, with the magnetometer's offset taken out."""
        prior = self._field.prior
        facing = np.exp(1j * tries[:, 2]).astype(np.complex64)
        points = as_complex(tries) + as_complex(shape)[:, None] * facing
        mapped = self._field.grid.nearest(points.real, points.imag, floors)
        to_base = (facing * np.exp(1j * turns).astype(np.complex64)[:, None]).conj()
        horizontal = as_complex(mapped) * to_base
        # A try is up to half a spacing off, and dead reckoning bends the trail.
        variances = (prior.variances * 0.05 + prior.pass_error**2).tolist()
        total = np.zeros(len(tries), np.float32)
        for axis, expected in enumerate((horizontal.real, horizontal.imag, mapped[..., 2])):
            weights = 1 / (mapped[..., 3 + axis] * float(prior.variances[axis]) + variances[axis])
            residuals = fields[:, axis, None].astype(np.float32) - expected
            weighted = weights * residuals
            total += (weighted * residuals - np.log(weights)).sum(axis=0)
            total -= weighted.sum(axis=0) ** 2 / (weights.sum(axis=0) + len(shape) / 3 / self._bias_sigma**2)
        return total
