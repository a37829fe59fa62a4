"""Models the change that moved steel makes to the field, by the equivalent source method of geophysics.

The change is the field of a layer of dipoles at the depth of the building's nearest steel. Few of them are
strong, so their moments have a heavy-tailed prior. What is seen in a changed room then also tells the weak
change next door, which would otherwise turn and stretch a path that is fitted to the map there.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.magnetic.dipole import dipole_pattern
from roomfix.magnetic.prior import FieldPrior
from roomfix.survey.optimization.gauss_newton import Factor
from roomfix.survey.slam.pose_graph import PoseGraph

_SPACING = 0.7
"""The spacing of the dipoles, in depths. A coarser layer's field ripples, and a finer one only costs more."""
_REACH = 5.0
"""In depths. A dipole's field has fallen to under 1 % there."""
_USUAL_STRENGTH = 0.02
"""The prior's scale, in times the field's standard deviation. From a sweep of simulated rooms."""
_NEIGHBOURS = np.indices((3, 3)).reshape(2, -1).T - 1


class EquivalentSources:
    def __init__(self, prior: FieldPrior, graph: PoseGraph, positions: Floats, changed: Bools) -> None:
        """Adds unknowns for dipoles around those `positions` of readings where the field has `changed`."""
        # The field of a layer of steel is correlated over twice its depth.
        self._depth = depth = float(prior.lengths[0]) / 2
        cells = np.rint(positions[changed] / (_SPACING * depth))[:, None] + _NEIGHBOURS
        places = np.unique(cells.reshape(-1, 2), axis=0) * _SPACING * depth
        self._places = np.column_stack([places, np.full(len(places), -math.copysign(depth, prior.below))])
        near = KDTree(positions).sparse_distance_matrix(KDTree(places), _REACH * depth, output_type="ndarray")
        self._pairs: tuple[Ints, Ints] = near["i"], near["j"]
        # A moment is counted in µT: the field that it makes one depth to its side.
        spread = math.sqrt(prior.variances.mean())
        self.moments = graph.add_unknowns(np.full((len(places), 3), 10 * spread))
        self.prior = Factor(self.moments, lambda own: list(own / (_USUAL_STRENGTH * spread)), robust=True)

    def at(self, positions: Floats, values: Floats) -> Floats:
        """The change in µT, given the values of all unknowns."""
        change: Floats = (self.design(positions, len(values)) @ values).reshape(3, -1).T
        return change

    def design(self, positions: Floats, unknowns: int) -> sparse.csr_matrix:
        """From all unknowns to the change at the same readings, with all x components first."""
        at, source = self._pairs
        offsets = (np.pad(positions, ((0, 0), (0, 1)))[at] - self._places[source]) / self._depth
        fields = dipole_pattern(offsets[:, None], np.eye(3))
        rows, columns = np.broadcast_arrays(
            at[:, None, None] + len(positions) * np.arange(3), self.moments[source, :, None]
        )
        return sparse.csr_matrix(
            (fields.ravel(), (rows.ravel(), columns.ravel())), (3 * len(positions), unknowns)
        )
