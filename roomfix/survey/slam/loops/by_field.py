"""Loop closure detection by matching field sequences, in either direction of travel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import turned
from roomfix.magnetic.samples import FieldSamples
from roomfix.magnetic.sequences import QueryParameters, SequenceDatabase
from roomfix.survey.slam.loops.candidates import LoopMatches
from roomfix.survey.slam.nodes import Nodes, composed

POINTS_PER_LENGTH = 6


@dataclass(frozen=True)
class FieldLoopParameters:
    points: int = 25
    """The points in a sequence, which make it four correlation lengths long."""
    asked_every: int = 3
    """Points between the sequences that are looked up: about one for each node of the graph."""
    query: QueryParameters = field(
        default_factory=lambda: QueryParameters(
            noise=0.3, worst_mismatch=0.3, shape_tolerance=0.87, north_weight=0.2
        )
    )
    """The noise is that of a MEMS magnetometer. The rest was set on simulated and recorded corridors."""
    evidence: float = 3.0
    """Log odds for each correlation length of a loop, and each factor of e below the worst mismatch."""
    sigmas: tuple[float, float] = (0.2, 0.06)
    """Metres and radians by which two passes along one line differ, where their fields match perfectly."""
    doubling_mismatch: float = 0.05
    """The mismatch that doubles those variances."""


@dataclass(frozen=True)
class FieldProfile:
    """The field at even distances along all drives, free of hard iron."""

    nodes: Ints
    offsets: Floats
    """Each point's pose, as seen from its node."""
    fields: Floats
    """µT, in the levelled base frame."""
    passes: Ints
    """The number of each point's pass, which is an unbroken stretch."""
    correlation_length: float
    """The field's correlation length, in metres."""

    @classmethod
    def along(
        cls, nodes: Nodes, readings: Sequence[tuple[Floats, Floats]], correlation_length: float
    ) -> FieldProfile:
        """`readings` holds each drive's stamps and fields."""
        spacing = correlation_length / POINTS_PER_LENGTH
        parts = [
            _resampled(nodes, drive, *read, spacing) for drive, read in enumerate(readings) if len(read[0])
        ]
        at, offsets, fields, breaks = map(np.concatenate, zip(*parts, strict=True))
        return cls(at, offsets, fields, breaks.cumsum(), correlation_length)

    def samples(self, poses: Floats, nodes: Nodes) -> FieldSamples:
        """The points at these poses, all on one floor."""
        zeros, arc_length = (
            np.zeros(len(poses), int),
            np.arange(len(poses)) * self.correlation_length / POINTS_PER_LENGTH,
        )
        return FieldSamples(
            poses, self.fields, zeros, nodes.drives[self.nodes], self.passes, arc_length, zeros > 0
        )


def _resampled(
    nodes: Nodes, drive: int, stamps: Floats, fields: Floats, spacing: float
) -> tuple[Ints, Floats, Floats, Ints]:
    own, track = nodes.of(drive), nodes.tracks[drive]
    arc_length = np.interp(stamps, nodes.stamps[own], nodes.arc_length[own])
    _, first, counts = np.unique(arc_length // spacing, return_index=True, return_counts=True)
    rows = np.column_stack([arc_length, stamps - stamps[0], turned(fields, track.at(stamps)[:, 2])])
    means = np.add.reduceat(rows, first) / counts[:, None]
    even = np.arange(arc_length[0], arc_length[-1], spacing)
    gaps = np.append(np.diff(means[:, 0]), 0)[np.searchsorted(means[:, 0], even) - 1]
    points = np.column_stack([np.interp(even, means[:, 0], column) for column in means[:, 1:].T])
    when = stamps[0] + points[:, 0]
    breaks = (gaps > POINTS_PER_LENGTH * spacing) | (even == arc_length[0])
    return *nodes.locate(drive, when), turned(points[:, 1:], -track.at(when)[:, 2]), breaks.astype(int)


def field_matches(profile: FieldProfile, nodes: Nodes, parameters: FieldLoopParameters) -> LoopMatches:
    poses = composed(nodes.reckoned[profile.nodes], profile.offsets)
    database = SequenceDatabase.of_even_samples(profile.samples(poses, nodes), parameters.points)
    found = database.revisits(parameters.asked_every, parameters.query)
    pairs = np.column_stack([found.earlier, found.later])
    offsets = profile.offsets[pairs]
    offsets[:, 0, 2] += poses[found.later, 2] + found.turns - poses[found.earlier, 2]
    weight = parameters.evidence * parameters.asked_every / POINTS_PER_LENGTH
    evidence = weight * np.log(parameters.query.worst_mismatch / found.mismatches)
    sigmas = np.outer(np.sqrt(1 + found.mismatches / parameters.doubling_mismatch), parameters.sigmas)
    return LoopMatches(profile.nodes[pairs], offsets, sigmas, evidence, np.ones(len(pairs), bool))
