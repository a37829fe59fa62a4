"""Submaps of the field, and loop closure detection between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, squareform

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.track import as_complex
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.drive import FLOOR_SPACING_M
from roomfix.survey.field.hyperparameters import patches
from roomfix.survey.slam.field.registration import Registration, RegistrationParameters, SubmapMatcher
from roomfix.survey.slam.loops.candidates import LoopMatches
from roomfix.survey.slam.nodes import composed, steps_between
from roomfix.survey.slam.pose_graph import PoseGraph


@dataclass(frozen=True)
class PlacedSamples:
    """The field samples where the pose graph puts them now, with the uncertainty of that."""

    samples: FieldSamples
    """Their `floors` number the frames: there is one for each floor of each group of drives."""
    anchors: Ints
    """The node that each sample moves with."""
    poses: Floats
    errors: Floats
    """The graph's poses, and draws of their errors."""
    correlation_length: float
    """The field's correlation length, in metres."""

    @classmethod
    def of(
        cls, samples: FieldSamples, anchors: Ints, graph: PoseGraph, correlation_length: float
    ) -> PlacedSamples:
        levels = np.rint(np.nan_to_num(graph.heights[anchors]) / FLOOR_SPACING_M)
        _, frames = np.unique(
            np.column_stack([graph.groups_of(anchors), levels]), axis=0, return_inverse=True
        )
        return cls(
            replace(samples, floors=frames.ravel()),
            anchors,
            graph.poses,
            graph.sample_errors(),
            correlation_length,
        )

    def submaps(self, most: int) -> list[Ints]:
        """Sets of at most `most` samples, each known relative to the others within a correlation length.

        The likelihood of two passes has one peak of about that width.
        """
        found = []
        for members in map(np.sort, patches(self.samples, most)):
            _, firsts, anchor = np.unique(self.anchors[members], return_index=True, return_inverse=True)
            if len(firsts) > 1:
                errors = self.relative_errors(members[firsts, None], members[firsts])
                tree = linkage(squareform(np.minimum(errors, errors.T), checks=False), "complete")
                labels = fcluster(tree, self.correlation_length, "distance")[anchor]
                found += [members[labels == label] for label in np.unique(labels)]
        return found

    def relative_errors(self, these: Ints, those: Ints) -> Floats:
        """Metres by which each of those samples may be off, as seen from each of these."""
        here, there = self.anchors[these], self.anchors[those]
        arms = as_complex(self.poses[there]) - as_complex(self.poses[here])
        draws = as_complex(self.errors[there]) - as_complex(self.errors[here])
        draws -= 1j * arms[..., None] * self.errors[here][..., 2]
        metres: Floats = np.sqrt(np.square(np.abs(draws)).mean(axis=-1))
        return metres


@dataclass(frozen=True)
class SubmapLoopParameters:
    fewest_samples: int = 24
    """The fewest samples in a submap that is matched: about one pass across a room."""
    most_samples: int = 256
    """The most samples in a submap: about the survey of one room."""
    candidates: int = 4
    """Each submap is matched with this many that are most like it, which keeps the work linear."""
    gate_sigmas: float = 3.0
    """Two submaps may overlap if the graph puts them fewer standard deviations apart."""
    turn_range: float = 0.6
    """Radians by which the graph's heading may be off: a building bends north by tens of degrees."""
    sigmas: tuple[float, float] = (0.3, 0.08)
    """A constraint's standard deviations: one step of the search, in correlation lengths and radians."""
    registration: RegistrationParameters = field(default_factory=RegistrationParameters)


def submap_matches(
    placed: PlacedSamples, graph: PoseGraph, prior: FieldPrior, parameters: SubmapLoopParameters
) -> LoopMatches:
    """Matches that the graph does not meet yet, of two kinds.

    Those between submaps that may overlap without the graph knowing close loops and join drives. Those
    between parts of drives that the graph puts apart show a room that is on the map twice, as after the
    robot was carried. Such parts are cut by time, since one submap might hold both copies of the room.
    """
    passes = np.split(np.arange(len(placed.samples)), np.flatnonzero(np.diff(placed.samples.passes)) + 1)
    parts = [
        part for each in passes for part in np.array_split(each, 2 * len(each) // parameters.most_samples + 1)
    ]
    loops = _matches(placed.submaps(parameters.most_samples), True, placed, graph, prior, parameters)
    matches = LoopMatches.joined([*loops, *_matches(parts, False, placed, graph, prior, parameters)])
    groups, gaps = graph.groups_of(matches.nodes), np.diff(as_complex(matches.ends(placed.poses)))[:, 0]
    return matches[(groups[:, 0] != groups[:, 1]) | (np.abs(gaps) > placed.correlation_length)]


def _matches(
    submaps: Sequence[Ints],
    loose: bool,
    placed: PlacedSamples,
    graph: PoseGraph,
    prior: FieldPrior,
    parameters: SubmapLoopParameters,
) -> Iterator[LoopMatches]:
    submaps = sorted(
        (each for each in submaps if len(each) >= parameters.fewest_samples), key=len, reverse=True
    )
    if not submaps:
        return
    samples, pairs = placed.samples, _candidates(submaps, loose, placed, graph, parameters)
    for first in np.flatnonzero(pairs.any(axis=1)):
        these = submaps[first]
        matcher = SubmapMatcher(samples[these], prior, placed.correlation_length, parameters.registration)
        for those in compress(submaps, pairs[first]):
            here, there = map(graph.north, graph.groups[samples.drives[[these[0], those[0]]]])
            norths = here * there.conjugate()
            # Where the graph lays the two on each other, they match as they lie, which is no news.
            asked = those if loose else those[matcher.is_beyond_reach(samples.positions[those])]
            if len(asked) >= parameters.fewest_samples:
                turn_range = parameters.turn_range if norths and loose else np.pi
                match = matcher.match(samples[asked], float(np.angle(norths)), turn_range)
                nodes = placed.anchors[[these[match.pair[0]], asked[match.pair[1]]]]
                yield _constraint(match, nodes, placed, parameters)


def _constraint(
    match: Registration, nodes: Ints, placed: PlacedSamples, parameters: SubmapLoopParameters
) -> LoopMatches:
    here, there = placed.poses[nodes]
    offsets = np.array([steps_between(here, composed(match.frame, there)), np.zeros(3)])
    order, sigmas = nodes.argsort()[None], np.array([parameters.sigmas]) * [placed.correlation_length, 1]
    return LoopMatches(nodes[order], offsets[order], sigmas, np.array([match.evidence]), np.ones(1, bool))


def _candidates(
    submaps: Sequence[Ints],
    loose: bool,
    placed: PlacedSamples,
    graph: PoseGraph,
    parameters: SubmapLoopParameters,
) -> Bools:
    """Submap x later submap: the most similar pairs.

    With `loose` they are among those that may overlap unknown to the graph, and else among the others.
    """
    samples, firsts = placed.samples, np.array([members[0] for members in submaps])
    heights, given = graph.heights[placed.anchors[firsts]], graph.has_path[samples.drives[firsts]]
    possible = ~(np.abs(heights[:, None] - heights) > FLOOR_SPACING_M / 2) & ~np.outer(given, given)
    np.fill_diagonal(possible, False)
    invariants = np.column_stack([np.abs(as_complex(samples.fields)), samples.fields[:, 2]])
    descriptors = [[*invariants[each].mean(axis=0), *invariants[each].std(axis=0)] for each in submaps]
    unlike = cdist(descriptors, descriptors)

    among = possible & (_may_overlap(submaps, placed, parameters.gate_sigmas) == loose)
    chosen = among & (np.where(among, unlike, np.inf).argsort().argsort() < parameters.candidates)
    pairs: Bools = np.triu(chosen | chosen.T)
    return pairs


def _may_overlap(submaps: Sequence[Ints], placed: PlacedSamples, gate_sigmas: float) -> Bools:
    """Submap x submap: whether they may overlap while their relative pose is too uncertain to refine."""
    positions = [placed.samples.positions[members] for members in submaps]
    frames = placed.samples.floors[[members[0] for members in submaps]]
    centres = np.array([each.mean(axis=0) for each in positions])
    errors = np.sqrt(np.square(placed.errors[..., :2]).sum(axis=2).mean(axis=1))[placed.anchors]
    reaches = [
        np.hypot(*(each - centre).T).max() + gate_sigmas * errors[members].max()
        for each, centre, members in zip(positions, centres, submaps, strict=True)
    ]
    overlap: Bools = np.not_equal.outer(frames, frames)
    near = ~overlap & (cdist(centres, centres) < np.add.outer(reaches, reaches))
    for first, second in np.argwhere(np.triu(near, 1)):
        distances = cdist(positions[first], positions[second])
        here, there = np.unravel_index(distances.argmin(), distances.shape)
        error = placed.relative_errors(submaps[first][here], submaps[second][there])
        overlap[first, second] = error > max(placed.correlation_length, distances[here, there] / gate_sigmas)
    return overlap | overlap.T
