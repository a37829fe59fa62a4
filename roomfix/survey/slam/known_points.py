"""Ties solved drives to a floor plan by points whose place on it is known."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.track import as_complex
from roomfix.io.tables.drives import KnownPoint
from roomfix.survey.slam.nodes import composed
from roomfix.survey.slam.pose_graph import MAP, Anchors, PoseGraph

_SIGMA_M = 0.1
_LEAST_SPREAD_M = 2.0
_STRETCH_SIGMAS = 6.0
_MISS_M, _RESIDUAL_SIGMAS = 0.5, 3.0

logger = logging.getLogger(__name__)


def tie_to_points(graph: PoseGraph, points: Sequence[KnownPoint]) -> None:
    located = [graph.nodes.locate(point.drive, np.array(point.stamp)) for point in points]
    nodes, offsets = map(np.array, zip(*located, strict=True))
    plan = np.array([(point.x, point.y, 0.0) for point in points])
    groups, uncertainty = graph.groups_of(nodes), graph.uncertainty()[nodes]
    solved = as_complex(composed(graph.poses[nodes], offsets))
    for group in np.unique(groups).tolist():
        own = np.flatnonzero(groups == group)
        here, there = solved[own], as_complex(plan[own])
        if group != MAP:
            if np.abs(here - here.mean()).max() < _LEAST_SPREAD_M / 2:
                logger.warning("%s ties nothing: it takes two points 2 m apart", points[own[0]].where)
                continue
            here, frame = _fitted(here, there, graph.scale_sigma(points[own[0]].drive), points[own[0]].where)
            graph.move(group, frame, MAP)
        residuals = np.abs(here - there)
        worst = (residuals - _RESIDUAL_SIGMAS * uncertainty[own]).argmax()
        if residuals[worst] > _MISS_M + _RESIDUAL_SIGMAS * uncertainty[own[worst]]:
            raise InputError(
                f"{points[own[worst]].where}: the drive passes {residuals[worst]:.1f} m "
                "from this point: check the times, and that y points to the left of x"
            )
        sigmas = np.tile([_SIGMA_M, np.inf], (len(own), 1))
        graph.anchors.append(Anchors(nodes[own], offsets[own], plan[own], sigmas, robust=False))
    if not graph.anchors:
        raise InputError("known points need two or more on one floor, at least 2 m apart")


def _fitted(
    solved: np.ndarray, plan: np.ndarray, scale_sigma: float, where: str
) -> tuple[np.ndarray, np.ndarray]:
    """The solved points after the best similarity transform, and its turn and shift."""
    centred = solved - solved.mean()
    factor = np.vdot(centred, plan - plan.mean()) / np.vdot(centred, centred)
    stretch = plan.std() / solved.std()
    most = np.exp(_STRETCH_SIGMAS * scale_sigma)
    if not 1 / most < stretch < most:
        raise InputError(
            f"{where}: the points lie {stretch:.3g} times as far apart as the odometry says: "
            "check the times, and that x and y are in metres"
        )
    shift = plan.mean() - solved.mean() * np.exp(1j * np.angle(factor))
    return plan.mean() + factor * centred, np.array([shift.real, shift.imag, np.angle(factor)])
