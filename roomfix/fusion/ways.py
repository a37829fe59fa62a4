"""Where a building is driven, and in which directions: a faint pull for when the sensors say little.

Corridors and aisles leave few choices, and those hold for the next robot as they did for the survey.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.grid import TileGrid
from roomfix.fusion.bank import Bank
from roomfix.fusion.state import POSITION, SLIP, YAW, X, Y
from roomfix.fusion.strides import Stride

DIRECTIONS = 60
"""Bins over half a turn: a way is driven both ways."""

_NEARNESS_WORTH, _DIRECTION_WORTH = 0.1, 0.2
"""Independent observations in a metre."""

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()
_PLANE = np.stack(np.meshgrid(_NODES, _NODES), axis=-1).reshape(-1, 2)
_PLANE_WEIGHTS = np.outer(_WEIGHTS, _WEIGHTS).ravel()
_LINE = np.linspace(-3, 3, 31)[:, None]
_LINE_WEIGHTS = np.exp(-(_LINE[:, 0] ** 2) / 2) / np.exp(-(_LINE[:, 0] ** 2) / 2).sum()


@dataclass(frozen=True)
class Ways:
    """Both grids hold log likelihoods, less what the survey itself scored on average."""

    PART: ClassVar[str] = "ways"

    nearness: TileGrid
    directions: TileGrid

    def guide(self, bank: Bank, stride: Stride) -> None:
        means, covariances, floors = bank.means, bank.covariances, bank.floors
        roots = np.linalg.cholesky(covariances[:, POSITION, POSITION])
        x, y = (means[:, POSITION, None] + roots @ _PLANE.T).swapaxes(0, 1)
        logs = self.nearness.interpolate(x, y, floors[:, None])[..., 0] * _NEARNESS_WORTH * stride.length
        links = covariances[:, :, POSITION] @ np.linalg.inv(roots).swapaxes(1, 2)
        _reweigh(bank, links, _PLANE, _PLANE_WEIGHTS, logs)

        links = covariances[:, :, YAW] + covariances[:, :, SLIP]
        sigmas = np.sqrt(links[:, YAW] + links[:, SLIP])[:, None]
        bearing = math.atan2(stride.step.y, stride.step.x) - stride.step.yaw
        bins = ((means[:, YAW] + means[:, SLIP] + bearing)[:, None] + sigmas * _LINE.T) * (
            DIRECTIONS / math.pi
        )
        habits, rows = (
            self.directions.nearest(means[:, X], means[:, Y], floors),
            np.arange(len(bank))[:, None],
        )
        below = np.floor(bins).astype(int)
        low, high = habits[rows, below % DIRECTIONS], habits[rows, (below + 1) % DIRECTIONS]
        logs = (low + (high - low) * (bins - below)) * _DIRECTION_WORTH * stride.length
        _reweigh(bank, (links / sigmas)[:, :, None], _LINE, _LINE_WEIGHTS, logs)


def _reweigh(bank: Bank, links: Floats, nodes: Floats, weights: Floats, logs: Floats) -> None:
    """Multiplies each Gaussian by a likelihood that is known at `nodes` deviations along `links`."""
    posterior = weights * np.exp(logs)
    evidence = posterior.sum(axis=1)
    posterior /= evidence[:, None]
    shifts = posterior @ nodes
    spreads = (
        np.einsum("nk,ki,kj->nij", posterior - weights, nodes, nodes) - shifts[:, :, None] * shifts[:, None]
    )
    bank.means += np.einsum("nsi,ni->ns", links, shifts)
    bank.covariances += links @ spreads @ links.swapaxes(1, 2)
    bank.odds += np.log(evidence)
