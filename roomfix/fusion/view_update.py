"""Measures the pose against the survey views that a frame resembles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.results import Sighting
from roomfix.fusion.bank import Bank
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.state import POSE, SIZE, VIEW_ERROR, YAW

_LASTING = np.array([0.6, 0.8, 0.4])
"""The share of a match's variance that the next frames have in common: a lane is kept for a while."""
_PERSISTENCE_M = 3.0
_NEW_VIEW_M = 0.7
"""After this far, or as many radians, a frame is a witness of its own."""
_LEAST_WORTH, _WORTH_AT_REST = 0.3, 0.5
_BLIND_M_S = 0.6


@dataclass(frozen=True)
class ViewModel:
    """How far place matches can be trusted, as measured on views left out of the survey."""

    PART: ClassVar[str] = "view_model"

    sigmas: Floats
    """The error of a right match: along the view, across it, and in yaw."""
    volume: float
    """Square metres times radians that the survey's views cover."""


@dataclass(frozen=True, slots=True)
class Glance:
    """A sighting's places, carried to where the bank stands."""

    poses: Floats
    floors: Ints
    chances: Floats
    spreads: Floats
    distance: float
    """Metres since the glance before; zero where only the camera has turned."""

    @property
    def worth(self) -> float:
        return min(self.distance / _NEW_VIEW_M, 1.0) or _WORTH_AT_REST

    def covariances(self, model: ViewModel) -> Floats:
        axes = _axes(model.sigmas, self.poses[:, 2]) * self.spreads[:, None, None]
        covariances: Floats = axes @ axes.swapaxes(1, 2)
        return covariances


class Glancer:
    """Passes on the sightings that show something new, so that a camera's rate adds no certainty."""

    def __init__(self) -> None:
        self._pose, self._stamp = Pose2D(), -math.inf
        self._seen: set[int] = set()

    def glance(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D, blind: bool) -> Glance | None:
        places, elapsed = sighting.places, sighting.stamp - self._stamp
        distance = taken_at.distance_to(self._pose) + abs(wrap(taken_at.yaw - self._pose.yaw))
        distance += _BLIND_M_S * min(elapsed, 60) if blind else 0.0
        if distance >= _LEAST_WORTH * _NEW_VIEW_M:
            self._pose, self._seen = taken_at, set()
        elif elapsed >= 1.0 and places[0].view not in self._seen:
            distance = 0.0
        else:
            return None
        self._stamp = sighting.stamp
        # Noise makes the best match flip between a view and its neighbours in the survey.
        self._seen.update(place.view + beside for place in places[:2] for beside in (-1, 0, 1))
        return Glance(
            np.array([place.pose.compose(since) for place in places]),
            np.array([place.floor for place in places]),
            np.array([max(place.chance, 1e-9) for place in places]),
            np.array([place.spread for place in places]),
            distance,
        )


def look(bank: Bank, glance: Glance, model: ViewModel) -> None:
    bank.fade(VIEW_ERROR, math.exp(-glance.distance / _PERSISTENCE_M))
    count, places = len(bank), len(glance.chances)
    sigmas = model.sigmas * (glance.chances @ glance.spreads / glance.chances.sum())
    jacobians = np.zeros((count, 3, SIZE))
    jacobians[:, :, POSE] = np.eye(3)
    jacobians[:, :, VIEW_ERROR] = _axes(sigmas * np.sqrt(_LASTING), bank.means[:, YAW])
    residuals = glance.poses - np.einsum("nij,nj->ni", jacobians, bank.means)[:, None]
    residuals[..., 2] = wrap(residuals[..., 2])
    fleeting = _axes(sigmas * np.sqrt(1 - _LASTING), bank.means[:, YAW])
    noises = fleeting @ fleeting.swapaxes(1, 2)
    each = Innovation(
        bank.covariances.repeat(places, axis=0),
        residuals.reshape(-1, 3),
        jacobians.repeat(places, axis=0),
        noises.repeat(places, axis=0),
    )
    support = glance.chances * model.volume * np.exp(each.log_likelihoods).reshape(count, places)
    support *= np.equal.outer(bank.floors, glance.floors)
    total, none = support.sum(axis=1), 1 - glance.chances.sum()
    bank.weigh(glance.worth * np.log(total + none))
    if glance.distance:
        residual = np.einsum("nk,nki->ni", support / (total[:, None] + 1e-300), residuals)
        blended = Innovation(bank.covariances, residual, jacobians, noises / glance.worth)
        blended.apply(bank.means, bank.covariances, total / (total + none))


def _axes(sigmas: Floats, yaws: Floats) -> Floats:
    """For each yaw, the errors along, across and in yaw as columns in the map frame."""
    return turned(np.diag(sigmas), yaws[:, None]).swapaxes(1, 2)
