"""Finds stretches that were driven twice, either way round, by the pattern of the field along them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.fft import dct
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.track import as_complex
from roomfix.survey.solve.matches import Matches
from roomfix.survey.solve.nodes import Nodes, composed

POINTS_IN_A_GRAIN = 6
_REACH = 12
"""Points on each side of a pattern's middle."""
_ASKED_EVERY = 3
_CANDIDATES = 12
_INDEXED_WAVES = 6
_WORST_MISMATCH = 0.3
_SENSOR_NOISE = 0.3  # µT
_SHAPE_SIGMA_M = 0.15
_SIGMAS = (0.2, 0.06)


@dataclass(frozen=True)
class Trail:
    """The field at even distances along all drives, free of hard iron."""

    nodes: Ints
    offsets: Floats
    """Each point's pose, as seen from its node."""
    fields: Floats
    """µT, in the levelled base frame."""
    passes: Ints
    """Counts the unbroken stretches."""
    grain: float
    """The field's correlation length, in metres."""

    @classmethod
    def along(cls, nodes: Nodes, readings: Sequence[tuple[Floats, Floats]], grain: float) -> Trail:
        """`readings` holds each drive's stamps and fields."""
        spacing = grain / POINTS_IN_A_GRAIN
        parts = [
            _resampled(nodes, drive, *read, spacing) for drive, read in enumerate(readings) if len(read[0])
        ]
        at, offsets, fields, breaks = map(np.concatenate, zip(*parts, strict=True))
        return cls(at, offsets, fields, breaks.cumsum(), grain)


def _resampled(
    nodes: Nodes, drive: int, stamps: Floats, fields: Floats, spacing: float
) -> tuple[Ints, Floats, Floats, Ints]:
    own, track = nodes.of(drive), nodes.tracks[drive]
    way = np.interp(stamps, nodes.stamps[own], nodes.way[own])
    _, first, counts = np.unique(way // spacing, return_index=True, return_counts=True)
    rows = np.column_stack([way, stamps - stamps[0], turned(fields, track.at(stamps)[:, 2])])
    means = np.add.reduceat(rows, first) / counts[:, None]
    even = np.arange(way[0], way[-1], spacing)
    gaps = np.append(np.diff(means[:, 0]), 0)[np.searchsorted(means[:, 0], even) - 1]
    points = np.column_stack([np.interp(even, means[:, 0], column) for column in means[:, 1:].T])
    when = stamps[0] + points[:, 0]
    breaks = (gaps > POINTS_IN_A_GRAIN * spacing) | (even == way[0])
    return *nodes.locate(drive, when), turned(points[:, 1:], -track.at(when)[:, 2]), breaks.astype(int)


def field_matches(trail: Trail, nodes: Nodes) -> Matches:
    middles = np.flatnonzero(trail.passes[: -2 * _REACH] == trail.passes[2 * _REACH :]) + _REACH
    if len(middles) < _CANDIDATES:
        return Matches.joined([])
    poses = composed(nodes.reckoned[trail.nodes], trail.offsets)
    patterns = _Patterns(as_complex(poses), turned(trail.fields, poses[:, 2]))
    later, earlier, signs = patterns.candidates(middles)

    # The index only comes near: each candidate slides to where it fits best.
    slides = np.arange(-2, 3)
    tries = np.clip(np.searchsorted(middles, earlier)[:, None] + slides, 0, len(middles) - 1)
    mismatches = np.column_stack([patterns.compare(later, middles[some], signs)[0] for some in tries.T])
    best = mismatches.argmin(axis=1)
    earlier = middles[tries[np.arange(len(best)), best]]
    good = (mismatches.min(axis=1) < _WORST_MISMATCH) & (np.abs(slides[best]) < slides[-1])
    later, earlier, signs = np.unique(np.column_stack([later, earlier, signs])[good], axis=0).T
    mismatches, turns = patterns.compare(later, earlier, signs)

    pairs = np.column_stack([earlier, later])
    offsets = trail.offsets[pairs]
    offsets[:, 0, 2] += poses[later, 2] + turns - poses[earlier, 2]
    evidence = np.log(_WORST_MISMATCH / mismatches) * _ASKED_EVERY / POINTS_IN_A_GRAIN * 3
    sigmas = np.outer(np.sqrt(1 + 20 * mismatches), _SIGMAS)
    return Matches(trail.nodes[pairs], offsets, sigmas, evidence, np.ones(len(pairs), bool))


class _Patterns:
    def __init__(self, positions: np.ndarray, fields: Floats) -> None:
        self._positions = positions
        self._level, self._upright = as_complex(fields).astype(np.complex64), fields[:, 2].astype(np.float32)

    def candidates(self, middles: Ints) -> tuple[Ints, Ints, Ints]:
        """A later middle, an earlier one with a pattern like it, and -1 where that runs the other way."""
        around = middles[:, None] + np.arange(-_REACH, _REACH + 1)
        # Neither depends on the heading. Reversing a pattern negates its odd waves.
        waves = dct(np.stack([self._upright[around], np.abs(self._level[around])], axis=1), norm="ortho")
        waves = waves[..., 1 : _INDEXED_WAVES + 1]
        keys = np.concatenate([waves, waves * (-1) ** np.arange(1, _INDEXED_WAVES + 1)])
        keys = keys.reshape(len(keys), -1)
        asked = np.arange(0, len(middles), _ASKED_EVERY)
        found = KDTree(keys).query(keys[asked], _CANDIDATES * 2, eps=1.0)[1].ravel()
        later, earlier = middles[asked].repeat(_CANDIDATES * 2), middles[found % len(middles)]
        apart: Bools = later - earlier > 2 * _REACH
        return later[apart], earlier[apart], np.where(found < len(middles), 1, -1)[apart]

    def compare(self, later: Ints, earlier: Ints, signs: Ints) -> tuple[Floats, Floats]:
        """The share of the patterns that differs, and the turn that lays the later on the earlier."""
        span = np.arange(-_REACH, _REACH + 1)
        both = np.stack([later[:, None] + span, earlier[:, None] + signs[:, None] * span])
        shape, level, upright = (
            values[both] - values[both].mean(axis=-1, keepdims=True)
            for values in (self._positions, self._level, self._upright)
        )
        turns = np.angle(
            (shape[1] * shape[0].conj()).sum(axis=-1) + (level[1] * level[0].conj()).sum(axis=-1) / 16
        )
        turn = np.exp(1j * turns)[:, None]
        # Offsets drop out, since another magnetometer has others; but north is north on both passes.
        north = self._level[both].mean(axis=-1)
        differs = _power(level[1] - turn * level[0]) + _power(upright[1] - upright[0])
        differs += 0.2 * np.abs(north[1] - turn[:, 0] * north[0]) ** 2 + 3 * _SENSOR_NOISE**2
        varies = (_power(level) + _power(upright)).mean(axis=0) + 1e-9
        return differs / varies + 0.03 * _power(shape[1] - turn * shape[0]) / _SHAPE_SIGMA_M**2, turns


def _power(values: np.ndarray) -> Floats:
    power: Floats = np.square(np.abs(values)).mean(axis=-1)
    return power
