"""Slides passes through waypoints along each other, until the same field lies at the same place.

People mark a waypoint early, late or at the wrong shop front, by more than the field's own grain.
Least squares on the field cannot reach that far, so matching patterns come first.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.magnetic.samples import FieldSamples

_SPACING_M = 0.5
_HALF_WINDOW = 10
_REACH_M = 9.0
_MOST_MISMATCH = 0.2
_NOISE = 0.7  # µT
_SHIFT_SIGMA_M, _SHIFT_LENGTH_M = 2.0, 60.0
_TIE_ALONG_M, _TIE_ACROSS_M = 1.0, 2.0


def snapped(samples: FieldSamples) -> tuple[FieldSamples, float]:
    """The samples moved, and the metres by which a pass was typically off."""
    if not samples.rough.any():
        return samples, 0.0
    nodes = samples.averaged(_SPACING_M)
    these, those, directions = _ties(nodes)
    if not len(these):
        return samples, 0.0
    shifts = _solve(nodes, these, those, directions)
    longest = samples.way.max() + 1e3
    poses = samples.poses.copy()
    for axis in range(2):
        poses[:, axis] += np.interp(
            samples.way + longest * samples.passes, nodes.way + longest * nodes.passes, shifts[:, axis]
        )
    gaps = nodes.positions[these] - nodes.positions[those]
    return replace(samples, poses=poses), float(np.sqrt(np.median((gaps**2).sum(axis=1))) / 1.2)


def _ties(nodes: FieldSamples) -> tuple[Ints, Ints, Floats]:
    """Pairs of nodes, in different passes, around which the field runs alike; and the direction there."""
    centres = np.arange(_HALF_WINDOW, len(nodes) - _HALF_WINDOW)
    centres = centres[nodes.passes[centres - _HALF_WINDOW] == nodes.passes[centres + _HALF_WINDOW]]
    windows = centres[:, None] + np.arange(-_HALF_WINDOW, _HALF_WINDOW + 1)
    patterns = nodes.map_fields[windows]
    patterns -= patterns.mean(axis=1, keepdims=True)
    energies = (patterns**2).mean(axis=(1, 2))
    shapes = nodes.positions[windows[:, [0, -1]]] - nodes.positions[centres, None]
    places = np.column_stack([nodes.positions[centres], nodes.floors[centres] * 2 * _REACH_M])
    tree, ties = KDTree(places), []
    for anchor in range(0, len(centres), 4):
        near = np.array(tree.query_ball_point(places[anchor], _REACH_M))
        passes, ways = nodes.passes[centres[near]], nodes.way[centres[near]]
        apart = np.abs(ways - nodes.way[centres[anchor]]) > 2 * _REACH_M
        near = near[(passes != nodes.passes[centres[anchor]]) | apart]
        for order in (slice(None), slice(None, None, -1)):
            alike = near[np.abs(shapes[near, order] - shapes[anchor]).max(axis=(1, 2), initial=0) < 2.0]
            differences = ((patterns[alike, order] - patterns[anchor]) ** 2).mean(axis=(1, 2))
            mismatches = (differences + _NOISE**2) / (energies[alike] + energies[anchor] + 1e-9)
            ranked = alike[mismatches.argsort()[: (mismatches < _MOST_MISMATCH).sum()]]
            best = ranked[np.unique(nodes.passes[centres[ranked]], return_index=True)[1]]
            ties += [(anchor, other) for other in best]
    first, second = np.array(ties, int).reshape(-1, 2).T
    chords = shapes[first, 1] - shapes[first, 0]
    return centres[first], centres[second], np.arctan2(chords[:, 1], chords[:, 0])


def _solve(nodes: FieldSamples, these: Ints, those: Ints, directions: Floats) -> Floats:
    """Shifts that are small, change slowly along a pass and meet the ties, of which some are false."""
    count = len(nodes)
    kept = np.exp(-np.abs(np.diff(nodes.way)) / _SHIFT_LENGTH_M - 1e-4) * (np.diff(nodes.passes) == 0)
    sigmas = np.where(nodes.rough, _SHIFT_SIGMA_M, 1e-3) * np.sqrt(1 - np.append(0, kept) ** 2)
    wander = sparse.kron(sparse.diags(1 / sigmas) @ (sparse.eye(count) - sparse.diags(kept, -1)), np.eye(2))
    cos, sin = np.cos(directions), np.sin(directions)
    between = sparse.eye(count, format="csr")[these] - sparse.eye(count, format="csr")[those]
    east, north = sparse.kron(between, [[1, 0]]), sparse.kron(between, [[0, 1]])
    along = (sparse.diags(cos) @ east + sparse.diags(sin) @ north) / _TIE_ALONG_M
    across = (sparse.diags(cos) @ north - sparse.diags(sin) @ east) / _TIE_ACROSS_M
    design, shifts = sparse.vstack([along, across]), np.zeros(2 * count)
    gaps = design @ nodes.positions.ravel()
    for tolerance in (8.0, 4.0, 2.0, 1.5, 1.0, 1.0):
        misses = ((gaps + design @ shifts).reshape(2, -1) ** 2).sum(axis=0)
        weighted = design.T @ sparse.diags(np.tile(1 / (1 + misses / tolerance**2), 2))
        shifts = spsolve((wander.T @ wander + weighted @ design).tocsc(), -weighted @ gaps)
    return shifts.reshape(-1, 2)
