"""Gaussian process SLAM: the field map is part of the estimate, so passes that only cross constrain the path.

This is a batch form of the filter of Viset, Helmons and Kok. The map is split into submaps and integrated
out of each, which leaves a factor on the poses of the passes through it. Like the filter, that converges only
where the passes are known to within the field's correlation length. Matching whole submaps against each other
brings the rest that near: separate drives, and the ends of long loops.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.magnetic.prior import FieldPrior
from roomfix.survey.drive import Drive
from roomfix.survey.field.hyperparameters import first_guess, learn_prior
from roomfix.survey.slam.field.factor import FieldFactor
from roomfix.survey.slam.field.submaps import PlacedSamples, SubmapLoopParameters, submap_matches
from roomfix.survey.slam.loops.by_field import POINTS_PER_LENGTH, FieldProfile
from roomfix.survey.slam.loops.selection import LoopSelector
from roomfix.survey.slam.nodes import SPACING_M, composed, steps_between
from roomfix.survey.slam.pose_graph import PoseGraph


@dataclass(frozen=True)
class FieldSlamParameters:
    """Lengths are in correlation lengths of the field. A sweep is of recorded and simulated rooms."""

    spacing: float = 1 / 3
    """The distance between samples, as in the field map."""
    nodes_per_anchor: int = 5
    """Samples move with one node in so many, which keeps the factors small. 3 to 10 do alike in a sweep."""
    factor_samples: int = 64
    """The most in one factor, whose cost grows with their cube. 32 to 96 do alike in a sweep."""
    piece_samples: int = 24
    """The samples in each piece of a pass along which the prior is learned: eight correlation lengths."""
    neighbourhood: float = 1.0
    """Passes that are farther apart say little about each other."""
    tied_within: float = 4.0
    """Nodes that odometry and loops link by a shorter way need no field factor: it is one field sequence."""
    least_pass_error: float = 0.1
    """A share of the vertical field's standard deviation.

    Recorded passes differ by 0.05, which no single pass can show.
    """
    offset_sigma: float = 10.0
    """µT of hard iron that a drive may have besides what its compass found."""
    learning_rounds: int = 8
    """Iterations in which the field's prior is learned, as for the field map."""
    input_noise: tuple[float, ...] = (0.8, 0.4, 0.2, 0.1)
    """The error of a sample's position in each round, which makes it noisy where the field is steep.

    It starts near the uncertainty that a submap may have and halves (graduated non-convexity).
    """
    steps: int = 4
    """The Gauss-Newton steps in each round."""
    most_searches: int = 6
    """Bounds the work of searching for submap loops. Recorded and simulated rooms need two or three."""
    conflict_share: float = 1 / 3
    """A submap conflicts if this share of the sample pairs that meet in it disagree.

    In correct maps of recorded rooms, up to 0.1 do.
    """
    fewest_conflicts: int = 8
    """Pairs that must disagree at least. One crossing has up to 4, and a passer-by may have disturbed it."""
    loops: SubmapLoopParameters = field(default_factory=SubmapLoopParameters)


@dataclass(frozen=True)
class Crossings:
    """Places where two passes meet without a loop closure between them."""

    agreeing: Ints
    """For each crossing at which they read the same field, a node of either pass."""
    conflicting: Ints
    """The nodes in submaps where many do not."""

    @classmethod
    def none(cls) -> Crossings:
        return cls(np.zeros(0, int), np.zeros(0, int))


class FieldSlam:
    def __init__(
        self,
        graph: PoseGraph,
        profile: FieldProfile,
        drives: Sequence[Drive],
        parameters: FieldSlamParameters,
    ) -> None:
        self._graph, self._correlation_length, self._parameters = (
            graph,
            profile.correlation_length,
            parameters,
        )
        nodes, every = graph.nodes, parameters.nodes_per_anchor
        points = np.arange(0, len(profile.nodes), round(parameters.spacing * POINTS_PER_LENGTH))
        # A path through waypoints is held where it is, and is too far off for its field to agree.
        rough = np.array([bool(drive.path and drive.path.rough) for drive in drives])
        points = points[~rough[nodes.drives[profile.nodes[points]]]]
        self._nodes, self._offsets = profile.nodes[points], profile.offsets[points]
        own = nodes.drives[self._nodes]
        middles = self._nodes - (self._nodes - nodes.firsts[own]) % every + every // 2
        self._anchors: Ints = np.minimum(middles, nodes.firsts[own + 1] - 1)
        along = profile.samples(profile.offsets, nodes)
        samples = replace(along[points], poses=self._from_anchors())
        offsets = graph.add_unknowns(np.full((len(drives), 3), parameters.offset_sigma))
        columns = np.hstack([graph.columns(self._anchors), offsets[own]])
        self._field = FieldFactor(
            first_guess(along, profile.correlation_length), samples, columns, np.zeros(len(points))
        )

    def run(self, selector: LoopSelector) -> Crossings:
        """Refines the graph and closes loops between submaps in turn, until no more close."""
        if len(self._nodes) < self._parameters.piece_samples:
            return Crossings.none()
        self._field = replace(self._field, prior=self._learned_prior())
        crossings = self._refine()
        for _ in range(self._parameters.most_searches):
            matches = submap_matches(self._placed(), self._graph, self._field.prior, self._parameters.loops)
            if not selector.propose(matches):
                break
            crossings = self._refine()
        return crossings

    def _learned_prior(self) -> FieldPrior:
        """How the passes lie to each other is not known yet, so it is learned along short pieces of each."""
        samples, parameters = self._field.placed(self._graph.values), self._parameters
        pieces = np.arange(len(samples)) // parameters.piece_samples + samples.passes
        prior = learn_prior(
            replace(samples, floors=pieces),
            self._field.prior,
            self._correlation_length,
            parameters.learning_rounds,
        )
        least = parameters.least_pass_error * samples.fields[:, 2].std()
        return replace(prior, pass_error=np.maximum(prior.pass_error, least))

    def _changes(self) -> Floats:
        """For each sample, the squared change of the field over a correlation length of its own pass."""
        samples, lag = self._field.placed(self._graph.values), round(1 / self._parameters.spacing)
        fields, passes = samples.map_fields, samples.passes
        first, last = np.searchsorted(passes, passes), np.searchsorted(passes, passes, side="right") - 1
        around = np.clip(np.arange(len(samples)) + np.array([[-lag], [lag]]), first, last)
        changes: Floats = np.square(fields[around] - fields).sum(axis=2).mean(axis=0)
        return changes

    def _from_anchors(self) -> Floats:
        poses = self._graph.poses
        return steps_between(poses[self._anchors], composed(poses[self._nodes], self._offsets))

    def _placed(self) -> PlacedSamples:
        self._field = replace(self._field, samples=replace(self._field.samples, poses=self._from_anchors()))
        return PlacedSamples.of(
            self._field.placed(self._graph.values), self._anchors, self._graph, self._correlation_length
        )

    def _refine(self) -> Crossings:
        graph, parameters = self._graph, self._parameters
        reach = parameters.neighbourhood * self._correlation_length
        tied = graph.neighbours(int(parameters.tied_within * self._correlation_length / SPACING_M))
        for input_noise in parameters.input_noise:
            self._field = replace(self._field, noise=input_noise**2 * self._changes() / 3)
            placed, submaps = self._placed(), []
            positions = placed.samples.positions
            for members in placed.submaps(parameters.factor_samples):
                if len(pairs := self._untied_pairs(members, positions, reach, tied)):
                    # Elsewhere the prior could only bend a lone pass, to make its field look more usual.
                    distances = KDTree(positions[pairs.ravel()]).query(positions[members])[0]
                    submaps.append(members[distances < reach])
            graph.field_factors = [self._field[members] for members in submaps]
            if not submaps:
                return Crossings.none()
            graph.solve(parameters.steps)
        return self._verify(submaps, tied)

    def _untied_pairs(self, members: Ints, positions: Floats, within: float, tied: sparse.csr_matrix) -> Ints:
        """Pairs of nearby samples that neither a reference nor a short way through the graph relates."""
        pairs: Ints = members[KDTree(positions[members]).query_pairs(within, output_type="ndarray")]
        pairs = pairs[~self._graph.has_path[self._field.samples.drives[pairs]].all(axis=1)]
        return pairs[~np.ravel(tied[tuple(self._nodes[pairs].T)])] if len(pairs) else pairs

    def _verify(self, submaps: Sequence[Ints], tied: sparse.csr_matrix) -> Crossings:
        """Two passes agree at a crossing if they differ by less than each changes in a correlation length.

        That holds beside steel too, where the field is far rougher than the prior expects.
        """
        graph, parameters = self._graph, self._parameters
        samples = self._field.placed(graph.values)
        fields = samples.map_fields
        allowed = self._changes() + 2 * np.square(self._field.prior.pass_error).sum()
        sound, agreeing, conflicting = [], [np.zeros((0, 2), int)], [np.zeros(0, int)]
        for members in submaps:
            pairs = self._untied_pairs(
                members, samples.positions, parameters.spacing * self._correlation_length, tied
            )
            differences = np.square(fields[pairs[:, 0]] - fields[pairs[:, 1]]).sum(axis=1)
            differ = differences > allowed[pairs].mean(axis=1)
            if differ.sum() >= max(parameters.conflict_share * len(pairs), parameters.fewest_conflicts):
                conflicting.append(self._nodes[members])
            else:
                sound.append(members)
                agreeing.append(pairs[~differ])
        if len(sound) < len(submaps):
            graph.field_factors = [self._field[members] for members in sound]
            graph.solve()
        met = np.unique(np.concatenate(agreeing))
        return Crossings(self._nodes[met[np.diff(met, prepend=-2) > 1]], np.concatenate(conflicting))
