"""Looks around each of the camera's loops for signs that it joins two places that merely look alike."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.survey.solve.matches import LoopMatches, runs, typical
from roomfix.survey.solve.nodes import Nodes, steps_between

_AROUND_M = 15.0
_TOGETHER_M, _SAME_HEADING = 0.5, 0.3
_MATCH_REACH_M = 1.5
_UNSEEN_FORGIVEN_M = 2.0
_FIELD_DIFFERS = 0.6
"""Of the field's spread over the site. Unrelated places differ by 1.4."""
_LEAST_DIFFERENCE = 1.5  # µT
_SHORTEST_FIELD_M = 2.0


def discount_look_alikes(matches: LoopMatches, nodes: Nodes, vertical: Floats) -> LoopMatches:
    """Lowers the evidence of loops whose surroundings show that two places merely look alike.

    `vertical` is the field's z at each node, or NaN.
    """
    evidence, ends = matches.evidence.copy(), matches.ends(nodes.reckoned)
    read = vertical[np.isfinite(vertical)]
    limit = max(_FIELD_DIFFERS * read.std(), _LEAST_DIFFERENCE) if len(read) else np.inf
    matched = KDTree(nodes.arc_length[matches.nodes])
    metres = np.diff(nodes.arc_length, append=nodes.arc_length[-1]).clip(max=1.0)
    for run in runs(matches, nodes):
        middle = typical(run, matches)
        pairs, turns = _together(nodes, matches.nodes[middle], ends[middle])
        # Where the passes would run on together, the camera should have matched too.
        unseen = (np.cos(turns) > np.cos(_SAME_HEADING)) & (
            matched.query(nodes.arc_length[pairs], p=np.inf)[0] > _MATCH_REACH_M
        )
        evidence[run] *= np.exp(-max(metres[pairs[unseen, 0]].sum() - _UNSEEN_FORGIVEN_M, 0))
        pairs = pairs[np.isfinite(vertical[pairs]).all(axis=1)]
        if metres[pairs[:, 0]].sum() > _SHORTEST_FIELD_M and np.diff(vertical[pairs]).std() > limit:
            evidence[run] = 0
    return replace(matches, evidence=evidence)


def _together(nodes: Nodes, middles: Ints, ends: Floats) -> tuple[Ints, Floats]:
    """The pairs of nodes that a match would put in one place, and the turn between each."""
    reach = min(_AROUND_M, np.ptp(nodes.arc_length[middles]) / 2)
    these, those = (
        np.arange(*np.searchsorted(nodes.arc_length, [arc_length - reach, arc_length + reach]))
        for arc_length in nodes.arc_length[middles]
    )
    here, there = steps_between(ends[0], nodes.reckoned[these]), steps_between(ends[1], nodes.reckoned[those])
    distances, nearest = KDTree(there[:, :2]).query(here[:, :2])
    close = distances < _TOGETHER_M
    return np.column_stack([these, those[nearest]])[close], (here - there[nearest])[close, 2]
