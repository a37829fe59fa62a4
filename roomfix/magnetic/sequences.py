"""Sequence matching for the field: a database indexed by distance, with a nearest-neighbour query.

A sequence is the field at even distances along a few metres of a pass. It is mean-free, so that a
magnetometer's offset drops out, and is given in the frame of its own heading. The database holds every
sequence of some passes in both directions.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.fft import dct
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.track import as_complex
from roomfix.magnetic.samples import FieldSamples

_PAIRS_AT_ONCE = 20_000


@dataclass(frozen=True)
class QueryParameters:
    noise: float
    """µT by which two passes differ in each component. It keeps calm fields from matching."""
    worst_mismatch: float
    """The share of the sequences' variance by which a match may differ."""
    shape_tolerance: float
    """Metres, as a root mean square, by which two paths that differ would add 1 to the mismatch."""
    north_weight: float
    """The weight of the mean horizontal field, which an offset changes but which shows a wrong heading."""
    within: float = math.inf
    """Metres between the two, where the passes are in one frame."""
    candidates: int = 24
    """The nearest neighbours in the index that are compared, which keeps the work linear."""
    indexed_terms: int = 6
    """The cosine transform's terms that are indexed.

    A sequence of three or four correlation lengths has little in the rest.
    """
    slide: int = 2
    """Entries by which a candidate may be off, since the index is approximate."""
    field_per_metre: float = 4.0
    """µT of the field's pattern that count as much as a metre of the path's shape in finding the turn."""


@dataclass(frozen=True)
class Sequences:
    """One row for each. Positions, headings and horizontal fields are complex."""

    middles: np.ndarray
    headings: np.ndarray
    shapes: np.ndarray
    """Sequence x point: the path, from its middle."""
    horizontal: np.ndarray
    vertical: Floats
    """The mean field."""
    patterns: Floats
    """Sequence x 3 x point: the field less its mean, scaled so that its squares sum to its variance."""

    @classmethod
    def of(cls, arc_length: Floats, positions: Floats, fields: Floats, at: Floats) -> Sequences:
        """`fields` are in the frame of `positions`, and `at` holds arc lengths, sequence x point."""
        points, flat, upright = (
            np.interp(at, arc_length, values)
            for values in (as_complex(positions), as_complex(fields), fields[:, 2])
        )
        middles, count = points.mean(axis=1), at.shape[1]
        headings = np.exp(1j * np.angle(points @ np.linspace(-1, 1, count)))
        flat /= headings[:, None]
        patterns = np.stack([flat.real, flat.imag, upright], axis=1)
        patterns = (patterns - patterns.mean(axis=2, keepdims=True)) / math.sqrt(count)
        shapes = (points - middles[:, None]) / headings[:, None]
        return cls(middles, headings, shapes, flat.mean(axis=1), upright.mean(axis=1), patterns)

    def __len__(self) -> int:
        return len(self.middles)

    def __getitem__(self, which: Ints) -> Sequences:
        return Sequences(*(getattr(self, field.name)[which] for field in fields(self)))

    @cached_property
    def variances(self) -> Floats:
        """The variance of the field along each sequence, summed over its components."""
        variances: Floats = np.square(self.patterns).sum(axis=(1, 2))
        return variances

    def distances(self, one: Sequences) -> Floats:
        """The mean squared difference of each pattern from that of one sequence with the same heading."""
        products = self.patterns.reshape(len(self), one.patterns.size) @ one.patterns.ravel()
        distances: Floats = self.variances + one.variances - 2 * products
        return distances

    def compare(self, others: Sequences, parameters: QueryParameters) -> tuple[Floats, Floats]:
        """Row by row: the share of variance that differs, and the rotation from this frame to the other's."""
        here, there = (each.patterns[:, 0] + 1j * each.patterns[:, 1] for each in (self, others))
        shapes, flats = (others.shapes * self.shapes.conj()).mean(axis=1), (there * here.conj()).sum(axis=1)
        turns = np.exp(1j * np.angle(shapes + flats / parameters.field_per_metre**2))
        variances = self.variances + others.variances
        uprights = (self.patterns[:, 2] * others.patterns[:, 2]).sum(axis=1)
        differs = variances - 2 * ((flats / turns).real + uprights) + 3 * parameters.noise**2
        differs += parameters.north_weight * np.abs(others.horizontal - turns * self.horizontal) ** 2
        bends = np.square(np.abs(others.shapes - turns[:, None] * self.shapes)).mean(axis=1)
        mismatches = differs / (variances / 2 + 1e-9) + bends / parameters.shape_tolerance**2
        return mismatches, np.angle(turns * others.headings / self.headings)


@dataclass(frozen=True)
class Revisits:
    """Pairs of sequences that are alike, each named by the sample at its middle."""

    earlier: Ints
    later: Ints
    mismatches: Floats
    turns: Floats
    """Radians by which the later must be turned to lie on the earlier."""
    headings: Floats
    """The direction of the later."""


class SequenceDatabase:
    def __init__(self, passes: FieldSamples, length: float, step: float, along: Floats) -> None:
        """A sequence of `length` ends every `step`. `along` holds its points, in lengths from its end."""
        members = np.concatenate([np.arange(len(passes)), np.arange(len(passes))[::-1]])
        there_and_back = passes[members]
        begins = np.diff(there_and_back.passes, prepend=-1) != 0
        begins[len(passes)] = True
        arc_length = np.abs(np.diff(there_and_back.arc_length, prepend=0.0)).cumsum() + begins.cumsum()
        ends = np.arange(length, arc_length[-1], step)
        ends = ends[
            ends - length >= arc_length[begins][begins.cumsum()[np.searchsorted(arc_length, ends)] - 1]
        ]
        at = ends[:, None] + length * along
        self.sequences = Sequences.of(arc_length, there_and_back.positions, there_and_back.map_fields, at)
        middles = np.interp(at.mean(axis=1), arc_length, np.arange(len(arc_length))).round().astype(int)
        self.floors: Ints = there_and_back.floors[middles]
        self._samples: Ints = members[middles]
        self._forwards: Bools = middles < len(passes)
        self._arc_length, self._length = arc_length[self._samples], length

    @classmethod
    def of_even_samples(cls, passes: FieldSamples, points: int) -> SequenceDatabase:
        """For samples that are evenly spaced already: each is the middle of a sequence of so many."""
        counted = replace(passes, arc_length=np.arange(len(passes), dtype=float))
        return cls(counted, points - 1, 1, np.linspace(-1, 0, points))

    def revisits(self, every: int, parameters: QueryParameters) -> Revisits:
        """For one sequence in `every`, those like it that were driven before it, in either direction."""
        asked, found = self._candidates(np.flatnonzero(self._forwards)[::every], parameters)
        slides = np.arange(-parameters.slide, parameters.slide + 1)
        tries = np.clip(found[:, None] + slides, 0, len(self.sequences) - 1)
        pairs, pair = np.unique(asked[:, None] * len(self.sequences) + tries, return_inverse=True)
        later, earlier = np.divmod(pairs, len(self.sequences))
        mismatches, turns = np.hstack(
            [
                self.sequences[later[some]].compare(self.sequences[earlier[some]], parameters)
                for some in np.array_split(np.arange(len(pairs)), len(pairs) // _PAIRS_AT_ONCE + 1)
            ]
        )
        # Only a local minimum of the mismatch counts, since its neighbours are the same match.
        pair = pair.reshape(tries.shape)
        best = mismatches[pair].argmin(axis=1)
        kept = np.unique(pair[np.arange(len(best)), best][np.abs(slides[best]) < parameters.slide])
        kept = kept[mismatches[kept] < parameters.worst_mismatch]
        headings = np.angle(self.sequences.headings[later[kept]])
        return Revisits(
            self._samples[earlier[kept]], self._samples[later[kept]], mismatches[kept], turns[kept], headings
        )

    def _candidates(self, asked: Ints, parameters: QueryParameters) -> tuple[Ints, Ints]:
        """Pairs of an asked entry and an earlier one that is near it in the index."""
        sequences = self.sequences
        if len(sequences) < parameters.candidates:
            return asked[:0], asked[:0]
        patterns = sequences.patterns
        flat = patterns[:, 0] + 1j * patterns[:, 1] + sequences.horizontal[:, None] / patterns.shape[2] ** 0.5
        # Neither the vertical field nor the strength of the horizontal one depends on the heading.
        terms = dct(np.stack([patterns[:, 2], np.abs(flat)], axis=1), norm="ortho")
        keys = terms[..., 1 : parameters.indexed_terms + 1].reshape(len(sequences), -1)
        places = np.column_stack([sequences.middles.real, sequences.middles.imag]) / parameters.within
        if math.isfinite(parameters.within):
            # The farthest place allowed counts as much as the worst pattern allowed.
            places = np.column_stack([places, 10 * self.floors])
            weight = math.sqrt(parameters.worst_mismatch * np.median(np.square(keys).sum(axis=1)))
            keys = np.hstack([keys, weight * places])
        found = KDTree(keys).query(keys[asked], parameters.candidates, eps=1.0)[1].ravel()
        asked = asked.repeat(parameters.candidates)
        near = np.linalg.norm(places[asked] - places[found], axis=1) < 1
        kept = near & (self._arc_length[asked] - self._arc_length[found] > self._length)
        return asked[kept], found[kept]
