"""Sequence matching of a few metres of field against every stretch of the survey's passes, both ways round.

Where waypoints put the same field at different places, a map smears its pattern. Each pass still has it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.core.neighbours import place_points
from roomfix.core.track import as_complex
from roomfix.magnetic.knn import nearest
from roomfix.magnetic.samples import FieldSamples
from roomfix.magnetic.sequences import SequenceDatabase, Sequences

STRETCH_LENGTH = 1.5
_SPACING = 0.3
"""A stretch's length and the spacing of the stored ones, in correlation lengths."""
_ALONG = np.linspace(-0.9, -0.1, 5)
"""Where a stretch is sampled, in lengths from its end."""
_MOST_MATCHES = 100

# A match's likelihood is a product of powers of these differences, so that no one of them rules it out.
_PATTERN_POWER, _RICHNESS_POWER, _LEVEL_POWER, _NORTH_POWER = 5.0, 3.3, 2.2, 1.6
_PATTERN_NOISE, _LEVEL_NOISE = 0.015, 0.6  # of the field's variance
_NORTH_NOISE = 0.08  # rad²
_CROWD_POWER = 2.0
"""Among many passes, some always fit by chance."""


@dataclass(frozen=True)
class StretchMatches:
    poses: Floats
    floors: Ints
    chances: Floats
    """Each match's probability of being the best in the whole site."""


class StretchMatcher:
    def __init__(self, passes: FieldSamples, correlation_length: float) -> None:
        self.length = STRETCH_LENGTH * correlation_length
        self.variance = max(float(passes.map_fields.var(axis=0).mean()), 1.0)
        """The variance of a component of the field, over the site."""
        database = SequenceDatabase(passes, self.length, _SPACING * correlation_length, _ALONG)
        self._all, self._floors = database.sequences, database.floors
        self._strengths, self._norths = np.abs(self._all.horizontal), np.angle(self._all.horizontal)
        places = place_points(np.column_stack([self._all.middles.real, self._all.middles.imag]), self._floors)
        crowds = KDTree(places).query_ball_point(places, correlation_length, return_length=True)
        self._priors = -_CROWD_POWER * np.log(crowds)
        self.area = float(np.sum(math.pi * correlation_length**2 / crowds))
        """Square metres that the passes cover."""

    def match(self, arc_length: Floats, poses: Floats, fields: Floats) -> StretchMatches:
        """Where the last of these dead-reckoned poses may be. `fields` are in their frame."""
        own, known = (
            Sequences.of(arc_length, poses, fields, arc_length[-1:, None] + self.length * _ALONG),
            self._all,
        )
        pattern_noise, noise = _PATTERN_NOISE * self.variance, _LEVEL_NOISE * self.variance
        levels = noise + (known.vertical - own.vertical) ** 2
        levels *= noise + (self._strengths - np.abs(own.horizontal)) ** 2
        logs = (
            self._priors
            + _RICHNESS_POWER * np.log(known.variances + own.variances + pattern_noise)
            - _PATTERN_POWER * np.log(known.distances(own) + pattern_noise)
            - _LEVEL_POWER * np.log(levels)
            - _NORTH_POWER * np.log(_NORTH_NOISE + 2 - 2 * np.cos(self._norths - np.angle(own.horizontal)))
        )
        weights, best = np.exp(logs - logs.max()), nearest(-logs, _MOST_MATCHES)
        turns = known.headings[best] / own.headings
        positions = known.middles[best] + turns * (as_complex(poses[-1]) - own.middles)
        found = np.column_stack([positions.real, positions.imag, poses[-1, 2] + np.angle(turns)])
        return StretchMatches(found, self._floors[best], weights[best] / weights.sum())
