"""Robust pose graph optimisation that aligns passes through imprecise waypoints by their field.

People mark a waypoint early, late or at the wrong shop front, by more than the field's correlation length.
Least squares on the field cannot reach that far, so sequence matching comes first.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.track import as_complex
from roomfix.magnetic.samples import FieldSamples
from roomfix.magnetic.sequences import QueryParameters, SequenceDatabase
from roomfix.survey.optimization.gauss_newton import Factor, minimize


@dataclass(frozen=True)
class RoughAlignmentParameters:
    """Set on recorded walks with waypoints about 6 m apart."""

    spacing: float = 0.5
    """Metres between the nodes that are shifted."""
    points: int = 15
    """Nodes in a sequence: about one leg between waypoints, since each waypoint stretches the path anew."""
    asked_every: int = 2
    """Nodes between the sequences that are looked up."""
    query: QueryParameters = field(
        default_factory=lambda: QueryParameters(
            noise=0.7, worst_mismatch=0.6, shape_tolerance=3.0, north_weight=0.0, within=9.0, candidates=48
        )
    )
    """The noise is that of a phone in the hand. It reaches as far as a waypoint at the wrong shop front."""
    most_turn: float = 0.4
    """Radians by which the headings that waypoints give two passes may differ."""
    shift_sigma: float = 2.0
    """Metres by which a pass is off."""
    shift_length: float = 60.0
    """Metres over which that error persists."""
    along_sigma: float = 1.0
    """Metres between two matched nodes, along their passes."""
    across_sigma: float = 2.0
    """The same across them. People walk a corridor on different lines."""
    tolerances: tuple[float, ...] = (8.0, 4.0, 2.0, 1.5, 1.0, 1.0)
    """The scale of the Cauchy loss in each iteration, in standard deviations (graduated non-convexity)."""


def align_rough_passes(
    samples: FieldSamples, parameters: RoughAlignmentParameters | None = None
) -> tuple[FieldSamples, float]:
    """The samples moved, and the metres by which a pass was typically off."""
    parameters = parameters or RoughAlignmentParameters()
    if not samples.rough.any():
        return samples, 0.0
    nodes = samples.averaged(parameters.spacing)
    these, those, directions = _constraints(nodes, parameters)
    if not len(these):
        return samples, 0.0
    shifts = _solve(nodes, these, those, directions, parameters)
    longest = samples.arc_length.max() + 1e3
    poses = samples.poses.copy()
    for axis in range(2):
        poses[:, axis] += np.interp(
            samples.arc_length + longest * samples.passes,
            nodes.arc_length + longest * nodes.passes,
            shifts[:, axis],
        )
    gaps = nodes.positions[these] - nodes.positions[those]
    return replace(samples, poses=poses), float(np.sqrt(np.median((gaps**2).sum(axis=1))) / 1.2)


def _constraints(nodes: FieldSamples, parameters: RoughAlignmentParameters) -> tuple[Ints, Ints, Floats]:
    """Pairs of nodes with the same field sequence, and the direction there. Each pass offers its best."""
    database = SequenceDatabase.of_even_samples(nodes, parameters.points)
    found = database.revisits(parameters.asked_every, parameters.query)
    ranked = found.mismatches.argsort()
    ranked = ranked[np.abs(found.turns[ranked]) < parameters.most_turn]
    offers = np.column_stack([found.later, nodes.passes[found.earlier]])[ranked]
    best = ranked[np.unique(offers, axis=0, return_index=True)[1]]
    return found.later[best], found.earlier[best], found.headings[best]


def _solve(
    nodes: FieldSamples, these: Ints, those: Ints, directions: Floats, parameters: RoughAlignmentParameters
) -> Floats:
    """Shifts that are small, change slowly along a pass and meet the constraints, of which some are false."""
    columns, gaps = (
        np.arange(2 * len(nodes)).reshape(-1, 2),
        as_complex(nodes.poses[these] - nodes.poses[those]),
    )
    kept = np.exp(-np.abs(np.diff(nodes.arc_length)) / parameters.shift_length - 1e-4) * (
        np.diff(nodes.passes) == 0
    )
    kept = np.append(0, kept)
    sigmas = np.where(nodes.rough, parameters.shift_sigma, 1e-3) * np.sqrt(1 - kept**2)
    gauss_markov = Factor(
        np.hstack([np.roll(columns, 1, axis=0), columns]),
        lambda own: list((own[2:] - kept * own[:2]) / sigmas),
    )

    def residuals(own: Floats) -> list[Floats]:
        gap = (gaps + as_complex((own[:2] - own[2:]).T)) * np.exp(-1j * directions)
        return [gap.real / parameters.along_sigma, gap.imag / parameters.across_sigma]

    shifts: Floats = np.zeros(columns.size)
    for tolerance in parameters.tolerances:
        matches = Factor(np.hstack([columns[these], columns[those]]), residuals, True, tolerance)
        shifts = minimize([gauss_markov, matches], shifts, most_steps=1)
    return shifts.reshape(-1, 2)
