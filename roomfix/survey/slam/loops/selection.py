"""Outlier rejection for loop closures, by Mahalanobis gating and pairwise consistency.

The surest are accepted first. Each narrows the graph's uncertainty, and with it the gate for the rest.
"""

from __future__ import annotations

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.survey.drive import FLOOR_SPACING_M
from roomfix.survey.slam.loops.candidates import LoopMatches, runs, typical
from roomfix.survey.slam.loops.constraints import GATE, LoopConstraints
from roomfix.survey.slam.pose_graph import PoseGraph

_LEAST_EVIDENCE = 1.0
"""Evidence is a log likelihood ratio for the loop, summed over its matches."""
_TIGHT_M = 0.7
"""Metres. Within this uncertainty the graph's gate suffices: a false loop could bend it no further."""
_EVIDENCE_OF_A_LOOSE_LOOP = 3.0
"""The further evidence that a loop needs for each factor of e by which its uncertainty exceeds that."""
_EVIDENCE_OF_A_JOIN = 15.0
"""The evidence needed for a loop between two groups of drives, which no odometry can check."""
_EVIDENCE_OF_A_CONTRADICTION = 25.0
"""Beyond this, a loop that the odometry rules out puts the odometry itself in question."""
_CONTESTING_SHARE = 0.4
"""A loop waits while one that contradicts it has this share of its support."""
_TESTED_TOGETHER = 200
"""The pairwise test's memory grows with the square of this."""
_NODES_OF_A_PASS = 50
_JOIN_TRIALS = 40
_NORTHS_DIFFER = 0.8  # rad
_MISFIT_SIGMAS = 6.0


class _Join(NamedTuple):
    """The rigid transform that aligns one group of drives with another."""

    support: float
    loop: int
    kept: int
    moving: int
    frame: Floats


class LoopSelector:
    def __init__(self, graph: PoseGraph, matches: LoopMatches) -> None:
        self._graph, self._matches = graph, LoopMatches.joined([])
        self._runs: list[Ints] = []
        self.loops = LoopMatches.joined([])
        """One match that stands for each run."""
        self.evidence: Floats = np.zeros(0)
        self.closed: Bools = np.zeros(0, bool)
        self.refuted: Bools = self.closed.copy()
        """The loops that the graph cannot be made to fit."""
        self._dropped = self.closed.copy()
        self._add(matches, np.zeros(0, bool))
        self._first_proposed = len(self._runs)

    def propose(self, matches: LoopMatches) -> bool:
        """Decides on further candidates, and returns whether any closed.

        They replace those of earlier calls that are still open, so that no evidence counts twice.
        """
        kept = self.closed | (np.arange(len(self._runs)) < self._first_proposed)
        self._add(matches, kept)
        if len(self._runs) > kept.sum():
            self.run()
        return bool(self.closed[kept.sum() :].any())

    def _add(self, matches: LoopMatches, kept: Bools) -> None:
        found = [
            some[run]
            for some in (np.flatnonzero(matches.by_field), np.flatnonzero(~matches.by_field))
            for run in runs(matches[some], self._graph.nodes)
        ]
        found = [run + len(self._matches) for run in found if matches.evidence[run].sum() >= _LEAST_EVIDENCE]
        self._runs = [*compress(self._runs, kept), *found]
        self._matches = matches = LoopMatches.joined([self._matches, matches])
        self.loops = matches[np.array([typical(run, matches) for run in self._runs], int)]
        self.evidence = np.array([matches.evidence[run].sum() for run in self._runs])
        self.closed, self.refuted, self._dropped = (
            np.pad(flags[kept], (0, len(found))) for flags in (self.closed, self.refuted, self._dropped)
        )

    def run(self) -> None:
        graph = self._graph
        while True:
            self._solve()
            constraints = LoopConstraints.of(self.loops, graph.poses, graph.sample_errors())
            groups = graph.groups_of(self.loops.nodes)
            within = groups[:, 0] == groups[:, 1]
            too_far = within & (constraints.chi_squared() > GATE)
            self.refuted = ~self.closed & (self._dropped | self._on_two_floors() | too_far)
            pending = ~self.closed & ~self.refuted
            tight = pending & within & (constraints.gap_sigmas() < _TIGHT_M)
            before = self.closed.sum()
            self.closed |= tight
            self._close_loose(constraints, np.flatnonzero(pending & within & ~tight))
            if self.closed.sum() == before:
                self._join(constraints, np.flatnonzero(pending & ~within))
            if self.closed.sum() == before:
                return

    def contradictions(self) -> Bools:
        """Strong matches of the field that only unconfirmed odometry keeps apart."""
        strong = self.loops.by_field & (self.evidence > _EVIDENCE_OF_A_CONTRADICTION)
        blocks = _confirmed_blocks(self._graph.matches.nodes, self._graph.nodes.drives)[self.loops.nodes]
        found: Bools = strong & self.refuted & ~self._on_two_floors() & (blocks[:, 0] != blocks[:, 1])
        return found

    def _on_two_floors(self) -> Bools:
        apart: Bools = np.ptp(self._graph.heights[self.loops.nodes], axis=1) > FLOOR_SPACING_M / 2
        return apart

    def _solve(self) -> None:
        """A loop most of whose matches the solution does not fit is dropped for good."""
        while True:
            closed = np.flatnonzero(self.closed)
            chosen = self._matches[np.concatenate([closed[:0], *(self._runs[loop] for loop in closed)])]
            self._graph.matches = _thinned(chosen, self._graph.nodes.drives)
            self._graph.solve()
            fits = self._graph.fits(chosen, _MISFIT_SIGMAS)
            owners = closed.repeat([len(self._runs[loop]) for loop in closed])
            misfits = np.bincount(owners, fits - 0.5, len(self.closed)) < 0
            if not misfits.any():
                return
            self.closed, self._dropped = self.closed & ~misfits, self._dropped | misfits

    def _close_loose(self, constraints: LoopConstraints, loops: Ints) -> None:
        gap_sigmas = constraints[loops].gap_sigmas()
        needed = (
            _EVIDENCE_OF_A_LOOSE_LOOP * np.log(gap_sigmas / _TIGHT_M) + constraints[loops].chi_squared() / 2
        )
        strong = self._unique_evidence(loops) > needed
        if not strong.any():
            return
        # Looser ones wait: closing these will tighten them.
        tested = np.flatnonzero(gap_sigmas < 3 * gap_sigmas[strong].min())
        tested = tested[np.lexsort((-self.evidence[loops[tested]], ~strong[tested]))[:_TESTED_TOGETHER]]
        compatible = constraints[loops[tested]].compatible()
        self.closed[
            loops[tested[strong[tested] & _uncontested(compatible, self.evidence[loops[tested]])]]
        ] = True

    def _join(self, constraints: LoopConstraints, loops: Ints) -> None:
        graph = self._graph
        groups = np.sort(graph.groups_of(self.loops.nodes[loops]), axis=1)
        offers = [
            self._best_join(constraints, loops[(groups == pair).all(axis=1)], *pair.tolist())
            for pair in np.unique(groups, axis=0)
        ]
        moved: set[int] = set()
        for offer in sorted(offers, key=lambda offer: -offer.support):
            stale = moved & {offer.kept, offer.moving} or self._on_two_floors()[offer.loop]
            if offer.support >= _EVIDENCE_OF_A_JOIN and not stale:
                graph.move(offer.moving, offer.frame, offer.kept)
                graph.share_height(self.loops.nodes[offer.loop])
                self.closed[offer.loop] = True
                moved.add(offer.moving)

    def _best_join(self, constraints: LoopConstraints, loops: Ints, kept: int, moving: int) -> _Join:
        loops = loops[np.argsort(-self.evidence[loops])[:_JOIN_TRIALS]]
        order = np.argsort(self._graph.groups_of(self.loops.nodes[loops]), axis=1)
        constraints = LoopConstraints(
            constraints.ends[loops[:, None], order], constraints.errors[loops[:, None], order]
        )
        trials = range(len(loops))
        compatible = np.array([constraints.given(trial).chi_squared() < GATE for trial in trials])
        compatible &= compatible.T
        norths = self._graph.north(kept) * self._graph.north(moving).conjugate()
        turns = np.array([constraints.frame(trial)[2] for trial in trials])
        possible = (np.abs(wrap(turns - np.angle(norths))) < _NORTHS_DIFFER) | (norths == 0)
        uncontested = _uncontested(compatible, self.evidence[loops] * possible)
        support = compatible @ (self._unique_evidence(loops) * possible) * (uncontested & possible)
        best = int(((support + self.evidence[loops]) * (support > 0)).argmax())
        return _Join(float(support[best]), int(loops[best]), kept, moving, constraints.frame(best))

    def _unique_evidence(self, loops: Ints) -> Floats:
        """Perceptual aliasing: where a look-alike is known, a loop must beat the false ones there."""
        refuted = np.flatnonzero(self.refuted)
        arc_length = self._graph.nodes.arc_length[self.loops.nodes] + 1e9 * self.loops.by_field[:, None]
        near = KDTree(arc_length[refuted].reshape(-1, 1)).query_ball_point(
            arc_length[loops].reshape(-1, 1), 6.0
        )
        look_alikes = [self.evidence[refuted[np.array(some, int) // 2]].max(initial=0) for some in near]
        unique: Floats = np.maximum(
            self.evidence[loops] - 1.5 * np.reshape(look_alikes, (-1, 2)).max(axis=1), 0
        )
        return unique


def _thinned(matches: LoopMatches, drives: Ints) -> LoopMatches:
    """Ties each node to the first pass of each drive there. All pairs of passes would cost their square."""
    earlier, later = matches.nodes.T
    order = np.lexsort((matches.sigmas[:, 0], earlier // _NODES_OF_A_PASS))
    keys = np.column_stack([later, drives[earlier], matches.by_field])[order]
    return matches[order[np.unique(keys, axis=0, return_index=True)[1]]]


def _confirmed_blocks(pairs: Ints, drives: Ints) -> Ints:
    """A label for each node, shared by those between which closed loops bear out the odometry."""
    within = drives[pairs[:, 0]] == drives[pairs[:, 1]]
    touches = np.unique(pairs[~within])
    between_touches = np.column_stack([touches[:-1], touches[1:]])[np.diff(drives[touches]) == 0]
    opened, shut = (
        np.bincount(ends, minlength=len(drives)) for ends in np.vstack([pairs[within], between_touches]).T
    )
    spanned = np.flatnonzero((opened - shut).cumsum() > 0)
    links = np.vstack([pairs, np.column_stack([spanned, spanned + 1])])
    graph = sparse.coo_matrix((np.ones(len(links)), tuple(links.T)), (len(drives),) * 2)
    labels: Ints = connected_components(graph, directed=False)[1]
    return labels


def _uncontested(compatible: Bools, evidence: Floats) -> Bools:
    """The loops with far more supporting evidence than any loop that contradicts them."""
    only_for = (compatible * evidence) @ ~compatible.T
    return np.asarray((compatible | (only_for.transpose() < _CONTESTING_SHARE * only_for)).all(axis=1))
