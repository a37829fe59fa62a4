"""Loop-closure candidates: pairs of moments at one place, and the loops that runs of such pairs make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.survey.slam.nodes import Nodes, composed, steps_between

_LINK_M = 2.5
_LINK_SIGMAS = 2.5
_LONGEST_LOOP_M = 20.0


@dataclass(frozen=True)
class LoopMatches:
    nodes: Ints
    """Match x 2: a node of the earlier pass, and one of the later."""
    offsets: Floats
    """Match x 2 x 3: the pose that they share, as seen from each."""
    sigmas: Floats
    """Match x 2: metres and radians."""
    evidence: Floats
    """Roughly, the logarithm of the odds that it adds to its loop."""
    by_field: Bools
    """Whether the field found the match. If not, the camera did."""

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, which: Ints | Bools) -> LoopMatches:
        return LoopMatches(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[LoopMatches]) -> LoopMatches:
        none = cls(
            np.zeros((0, 2), int), np.zeros((0, 2, 3)), np.zeros((0, 2)), np.zeros(0), np.zeros(0, bool)
        )
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in (none, *parts)]) for name in names))

    def ends(self, poses: Floats) -> Floats:
        """Match x 2 x 3: where the two passes put the shared pose, if the nodes have these poses."""
        return composed(poses[self.nodes], self.offsets)


def runs(matches: LoopMatches, nodes: Nodes) -> list[Ints]:
    """Groups the matches that follow each other on both passes as the odometry says they should."""
    arc_length, ends = nodes.arc_length[matches.nodes], matches.ends(nodes.reckoned)
    these, those = KDTree(arc_length).query_pairs(_LINK_M, np.inf, output_type="ndarray").T
    residuals = np.diff(steps_between(ends[these], ends[those]), axis=1)[:, 0]
    allowed = _LINK_SIGMAS * (matches.sigmas[these] + matches.sigmas[those]) / 2
    linked = (np.hypot(*residuals[:, :2].T) < allowed[:, 0]) & (np.abs(wrap(residuals[:, 2])) < allowed[:, 1])
    links = sparse.coo_matrix((linked[linked], (these[linked], those[linked])), (len(matches),) * 2)
    labels = connected_components(links, directed=False)[1]
    order = np.lexsort((arc_length[:, 1], labels))
    return [
        part
        for run in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        if len(run)
        for part in np.array_split(run, int(np.ptp(arc_length[run, 1]) / _LONGEST_LOOP_M) + 1)
    ]


def typical(run: Ints, matches: LoopMatches) -> int:
    """A good match near the run's middle."""
    off_centre = np.abs(np.linspace(-1, 1, len(run)))
    return int(run[(matches.sigmas[run, 0] * (1 + off_centre)).argmin()])
