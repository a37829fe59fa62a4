"""Measures the pose against the survey views that a frame resembles."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.results import Place
from roomfix.fusion.bank import Bank
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.state import POSE, SIZE, VIEW_ERROR, YAW


@dataclass(frozen=True)
class ViewModel:
    """How far place matches can be trusted, as measured on views left out of the survey."""

    PART: ClassVar[str] = "view_model"

    sigmas: Floats
    """The error of a right match: along the view, across it, and in yaw."""
    lasting: Floats
    """The share of each variance that the next frames have in common."""
    persistence: float
    """Metres over which they have it in common."""
    volume: float
    """Square metres times radians that the survey's views cover."""
    sharpness: float
    """Log odds that one match gains on another, for each unit of similarity."""
    threshold: float
    """The similarity at which a match is as likely right as none is."""


@dataclass(frozen=True, slots=True)
class Glance:
    """A sighting's places, carried to where the bank stands."""

    poses: Floats
    floors: Ints
    chances: Floats
    """That each is the right one. They sum to less than one."""
    distance: float
    """Metres since the glance before."""
    worth: float
    """How much of an independent view it is."""
    moved: bool

    @classmethod
    def of(
        cls,
        places: tuple[Place, ...],
        since: Pose2D,
        model: ViewModel,
        distance: float,
        worth: float,
        moved: bool,
    ) -> Glance:
        odds = np.exp(model.sharpness * (np.array([place.similarity for place in places]) - model.threshold))
        chances = 0.97 * odds / (odds.sum() + 1)
        poses = np.array([place.pose.compose(since) for place in places])
        return cls(poses, np.array([place.floor for place in places]), chances, distance, worth, moved)

    def covariances(self, sigmas: Floats) -> Floats:
        axes = turned(np.diag(sigmas), self.poses[:, 2, None])
        covariances: Floats = axes.swapaxes(1, 2) @ axes
        return covariances


def look(bank: Bank, glance: Glance, model: ViewModel) -> None:
    bank.fade(VIEW_ERROR, math.exp(-glance.distance / model.persistence))
    count, places = len(bank), len(glance.chances)
    lasting = turned(np.diag(model.sigmas * np.sqrt(model.lasting)), bank.means[:, YAW, None]).swapaxes(1, 2)
    jacobians = np.zeros((count, 3, SIZE))
    jacobians[:, :, POSE], jacobians[:, :, VIEW_ERROR] = np.eye(3), lasting
    residuals = glance.poses - np.einsum("nij,nj->ni", jacobians, bank.means)[:, None]
    residuals[..., 2] = wrap(residuals[..., 2])
    axes = turned(np.diag(model.sigmas * np.sqrt(1 - model.lasting)), bank.means[:, YAW, None])
    noises = axes.swapaxes(1, 2) @ axes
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
    if glance.moved:
        residual = np.einsum("nk,nki->ni", support / (total[:, None] + 1e-300), residuals)
        pooled = Innovation(bank.covariances, residual, jacobians, noises / glance.worth)
        pooled.apply(bank.means, bank.covariances, total / (total + none))
