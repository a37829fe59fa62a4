"""A pose graph factor that compares a new drive's readings with the site's field map plus its change."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.track import travelled
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.field.collect import SPACING_M
from roomfix.survey.log import DriveLog
from roomfix.survey.optimization.gauss_newton import Factor, robust_weights
from roomfix.survey.slam.nodes import composed
from roomfix.survey.slam.pose_graph import PoseGraph
from roomfix.survey.update.change import EquivalentSources
from roomfix.survey.update.field import error_variances, field_residuals, offset_of

_MAPPED_BELOW = 0.15
"""The share of the field's variance that may be unknown. Beyond it, the errors of many nodes are as one."""
_CHANGED_SIGMAS = 2.0
_CHANGE_ERROR = 1.0
"""In times the change's strength: large, since the nodes of a room share one error. From a sweep."""
_OFFSET_SIGMA = 10.0
"""µT. The offset starts from the modal residual, so this only keeps it finite."""


def hold_against_map(field: FieldMap, graph: PoseGraph, log: DriveLog, usable: Bools, floor: int) -> None:
    """Solves a graph that is already on the map again, with the readings at its `usable` nodes."""
    x, y, _ = graph.poses.T
    unknown = field.at(x, y, np.full(len(x), floor))[:, 3:]
    at, offsets = graph.nodes.locate(0, log.field_stamps)
    arc_length, zeros = travelled(graph.nodes.tracks[0].at(log.field_stamps)), np.zeros(len(at), int)
    # Each node's readings count as a pass, so that none is averaged with another node's.
    readings = FieldSamples(offsets, log.fields, zeros + floor, zeros, at, arc_length, zeros > 0)
    readings = readings[(usable & (unknown.mean(axis=1) < _MAPPED_BELOW))[at]]
    if len(readings):
        factor = _MapFactor(field, graph, readings.averaged(SPACING_M), unknown)
        graph.field_factors = [factor, factor.change.prior]
        graph.solve()
        # The dipoles give the weak change far from them well, but their errors would bend the path near them.
        graph.hold(factor.change.moments)
        factor.discount_change(graph.values)
        graph.solve()


class _MapFactor:
    """One measurement for each node: the mean of its readings' residuals, in the map's axes."""

    def __init__(self, field: FieldMap, graph: PoseGraph, readings: FieldSamples, unknown: Floats) -> None:
        """A reading's pass is its node, and its pose is relative to that."""
        self._field, self._readings = field, readings
        nodes, self._firsts, self._owners, self._counts = np.unique(
            readings.passes, return_index=True, return_inverse=True, return_counts=True
        )
        floors = readings.floors[self._firsts]
        prior = field.floor_priors[int(floors[0])]
        self._sigmas = np.sqrt(error_variances(field, floors) + unknown[nodes] * prior.variances)
        poses = composed(graph.poses[readings.passes], readings.poses)
        residuals = self._node_means(field_residuals(field, poses, readings.fields, readings.floors))
        self._offset = offset_of(field, residuals, floors)
        changed = np.square((residuals - self._offset) / self._sigmas).mean(axis=1) > _CHANGED_SIGMAS**2
        self.change = EquivalentSources(prior, graph, graph.poses[nodes, :2], changed)
        offset = np.tile(graph.add_unknowns(np.full(3, _OFFSET_SIGMA)), (len(nodes), 1))
        self.columns: Ints = np.hstack([graph.columns(nodes)[:, :3], offset])

    def discount_change(self, values: Floats) -> None:
        change = self.change.at(values[self.columns[:, :2]], values)
        self._sigmas = np.hypot(self._sigmas, _CHANGE_ERROR * np.linalg.norm(change, axis=1, keepdims=True))

    def linearized(self, values: Floats) -> tuple[sparse.csr_matrix, Floats]:
        def residuals(own: Floats) -> list[Floats]:
            return list(((self._residuals(own) - self.change.at(own[:2].T, values)) / self._sigmas).T)

        jacobian, errors = Factor(self.columns, residuals).linearized(values)
        by_sources = self.change.design(values[self.columns[:, :2]], len(values))
        jacobian -= sparse.diags(1 / self._sigmas.T.ravel()) @ by_sources
        weights = np.tile(robust_weights(errors.reshape(3, -1)), 3)
        return sparse.diags(weights) @ jacobian, weights * errors

    def _residuals(self, values: Floats) -> Floats:
        readings, own = self._readings, values.T[self._owners]
        poses, measured = composed(own[:, :3], readings.poses), readings.fields - self._offset - own[:, 3:]
        return self._node_means(
            turned(field_residuals(self._field, poses, measured, readings.floors), poses[:, 2])
        )

    def _node_means(self, values: Floats) -> Floats:
        means: Floats = np.add.reduceat(values, self._firsts) / self._counts[:, None]
        return means
