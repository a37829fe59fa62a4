"""Path priors, as pseudo-measurements: a robot tends to drive where the survey did, and in its directions.

Corridors and aisles leave few choices, and those hold for the next robot as they did for the survey.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.ekf import POSITION, SIDESLIP, YAW, X, Y
from roomfix.fusion.gaussian_sum import GaussianSum, MotionMode
from roomfix.fusion.steps import FilterStep
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import DIRECTIONS, PathPriorMap

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_PLANE = np.stack(np.meshgrid(_NODES, _NODES), axis=-1).reshape(-1, 2)
_PLANE_WEIGHTS = np.outer(_WEIGHTS, _WEIGHTS).ravel()
_LINE = np.linspace(-3, 3, 31)[:, None]
_LINE_WEIGHTS = np.exp(-(_LINE[:, 0] ** 2) / 2) / np.exp(-(_LINE[:, 0] ** 2) / 2).sum()


@dataclass(frozen=True)
class PathParameters:
    """From sweeps on recorded walks and drives."""

    nearness_length: float = 20.0
    direction_length: float = 5.0
    """Metres after which being near the survey's path, or parallel to it, is a new observation."""
    lane_stiffness: float = 12.0
    """Nats of weight that a hypothesis in a lane loses per correlation length and e-fold of map variance."""
    lane_odds: float = 2.0
    """Nats that it gains per correlation length, since a free robot would stay there only by chance."""
    lane_variance: float = 0.02
    """The share of the field's variance below which the map's own makes no difference."""


class PathPrior:
    def __init__(self, path_prior: PathPriorMap, parameters: PathParameters) -> None:
        self._prior, self._parameters = path_prior, parameters

    def update(self, hypotheses: GaussianSum, step: FilterStep) -> Floats:
        means, covariances, floors = hypotheses.means, hypotheses.covariances, hypotheses.floors
        x, y, links = _position_nodes(means, covariances)
        logs = self._prior.nearness.interpolate(x, y, floors[:, None])[..., 0]
        logs *= step.length / self._parameters.nearness_length
        ratios = _quadrature_update(means, covariances, links, _PLANE, _PLANE_WEIGHTS, logs)

        links = covariances[:, :, YAW] + covariances[:, :, SIDESLIP]
        sigmas = np.sqrt(links[:, YAW] + links[:, SIDESLIP])[:, None]
        bearing = math.atan2(step.motion.y, step.motion.x) - step.motion.yaw
        courses = (means[:, YAW] + means[:, SIDESLIP] + bearing)[:, None] + sigmas * _LINE.T
        bins = courses * (DIRECTIONS / math.pi)
        usual, rows = (
            self._prior.directions.nearest(means[:, X], means[:, Y], floors),
            np.arange(len(means))[:, None],
        )
        below = np.floor(bins).astype(int)
        low, high = usual[rows, below % DIRECTIONS], usual[rows, (below + 1) % DIRECTIONS]
        logs = (low + (high - low) * (bins - below)) * step.length / self._parameters.direction_length
        ratios += _quadrature_update(
            means, covariances, (links / sigmas)[:, :, None], _LINE, _LINE_WEIGHTS, logs
        )
        return _relative(hypotheses, ratios)


class LaneModel:
    """Keeps the hypotheses that follow a pass of the survey where the field map is best known.

    That is a soft road constraint. Those that go freely compete with them, and the field's readings decide.
    """

    def __init__(self, field: FieldMap, parameters: PathParameters) -> None:
        self._field, self._parameters = field, parameters

    def update(self, hypotheses: GaussianSum, step: FilterStep) -> Floats:
        field, parameters, ratios = self._field, self._parameters, np.zeros(len(hypotheses))
        rows = np.flatnonzero(hypotheses.modes == MotionMode.IN_LANE.value)
        if len(rows):
            means, covariances = hypotheses.means[rows], hypotheses.covariances[rows]
            x, y, links = _position_nodes(means, covariances)
            # The map is best known where the survey's magnetometer went, and not its base.
            lever = turned(field.lever, means[:, YAW])
            x, y = x + lever[:, :1], y + lever[:, 1:]
            unknown = field.grid.interpolate(x, y, hypotheses.floors[rows, None])[..., 3:].mean(axis=-1)
            logs = np.log(
                (parameters.lane_variance + field.unknown_on_path) / (parameters.lane_variance + unknown)
            )
            logs = (
                (np.minimum(logs, 0) * parameters.lane_stiffness + parameters.lane_odds)
                * step.length
                / field.correlation_length
            )
            ratios[rows] = _quadrature_update(means, covariances, links, _PLANE, _PLANE_WEIGHTS, logs)
            hypotheses.means[rows], hypotheses.covariances[rows] = means, covariances
        return _relative(hypotheses, ratios)


def _relative(hypotheses: GaussianSum, ratios: Floats) -> Floats:
    """Normalizes the ratios to keep the weights' sum: a path prior is no evidence of being on the site."""
    relative: Floats = ratios + hypotheses.log_odds - np.logaddexp.reduce(hypotheses.log_weights + ratios)
    return relative


def _position_nodes(means: Floats, covariances: Floats) -> tuple[Floats, Floats, Floats]:
    """Gauss-Hermite nodes in x and y, and how each state moves with a standard deviation along their axes."""
    roots = np.linalg.cholesky(covariances[:, POSITION, POSITION])
    x, y = (means[:, POSITION, None] + roots @ _PLANE.T).swapaxes(0, 1)
    return x, y, covariances[:, :, POSITION] @ np.linalg.inv(roots).swapaxes(1, 2)


def _quadrature_update(
    means: Floats, covariances: Floats, links: Floats, nodes: Floats, weights: Floats, logs: Floats
) -> Floats:
    """Multiplies each Gaussian by a likelihood that is known at `nodes` standard deviations along `links`."""
    posterior = weights * np.exp(logs)
    evidence = posterior.sum(axis=1)
    posterior /= evidence[:, None]
    shifts = posterior @ nodes
    spreads = (
        np.einsum("nk,ki,kj->nij", posterior - weights, nodes, nodes) - shifts[:, :, None] * shifts[:, None]
    )
    means += np.einsum("nsi,ni->ns", links, shifts)
    covariances += links @ spreads @ links.swapaxes(1, 2)
    logarithms: Floats = np.log(evidence)
    return logarithms
