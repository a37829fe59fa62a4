"""The landmark measurement model: the pose against those that PnP found for a frame.

A frame may confirm several poses where places are furnished alike, so the update is a probabilistic data
association. The landmark map's own error persists for metres, and is a Gauss-Markov state.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.results import Sighting
from roomfix.fusion.ekf import POSE, VIEW_ERROR, gauss_markov
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.measurements.association import associate
from roomfix.fusion.motion_model import BLIND_M_S, OdometryModel


@dataclass(frozen=True)
class LandmarkParameters:
    """From sweeps on a supermarket's frames and on simulated flats."""

    map_factor: float = 2.0
    """The map's error, as a multiple of how far bundle adjustment moved the keyframes.

    The adjustment cannot see an error that the keyframes share.
    """
    least_map_error: tuple[float, float] = (0.01, 0.004)
    """Metres and radians, on a site whose path was exact."""
    error_length: float = 6.0
    """Metres for which the map's error persists: about as far as a landmark stays in view."""
    independent_after: float = 0.5
    """Metres, or radians, after which a frame is an independent observation."""
    ageing: float = 0.15
    """Metres of that distance that a second counts for, so that a robot at rest can correct a wrong pose."""
    agreement_odds: float = 2.0
    """How much likelier a right pose is to follow the odometry than a look-alike's is."""
    least_share: float = 0.1
    """A frame that is less new than this share of an observation is skipped."""


@dataclass(frozen=True, slots=True)
class LandmarkMeasurement:
    """A sighting's verified poses, moved to the filter's last step."""

    poses: Floats
    covariances: Floats
    floors: Ints
    chances: Floats
    map_sigmas: Floats
    """The standard deviations of the map's error in x, y and yaw."""
    distance: float
    """Metres plus radians since the previous measurement. Only motion shrinks the covariance."""
    novelty: float
    """That distance plus an allowance for the elapsed time. A likely pose's evidence scales with it."""


class LandmarkModel:
    def __init__(self, volume: float, parameters: LandmarkParameters) -> None:
        """`volume` is the square metres times radians over which a wrong pose may fall."""
        self._volume, self._parameters = volume, parameters
        self._pose, self._stamp = Pose2D(), -math.inf

    def measure(
        self, sighting: Sighting, taken_at: Pose2D, since: Pose2D, blind: bool
    ) -> LandmarkMeasurement | None:
        """None unless the frame is new enough, so that a camera's rate adds no certainty."""
        parameters, found = self._parameters, sighting.poses
        distance = taken_at.distance_to(self._pose) + abs(wrap(taken_at.yaw - self._pose.yaw))
        elapsed = min(sighting.stamp - self._stamp, 60)
        distance += BLIND_M_S * elapsed * blind
        novelty = distance + parameters.ageing * elapsed
        if not found or novelty < parameters.least_share * parameters.independent_after:
            return None
        self._pose, self._stamp = taken_at, sighting.stamp
        sigmas = np.hypot(parameters.map_factor * np.array(found[0].map_sigmas), parameters.least_map_error)
        return LandmarkMeasurement(
            np.array([each.pose.compose(since) for each in found]),
            np.array([each.covariance for each in found]),
            np.array([each.floor for each in found]),
            np.array([max(each.chance, 1e-9) for each in found]),
            sigmas[[0, 0, 1]],
            distance,
            novelty,
        )

    def update(self, hypotheses: GaussianSum, measurement: LandmarkMeasurement) -> Floats:
        parameters = self._parameters
        correlation = math.exp(-measurement.distance / parameters.error_length)
        gauss_markov(hypotheses.means, hypotheses.covariances, VIEW_ERROR, correlation)
        share = min(measurement.distance / parameters.independent_after, 1.0)
        none = 1 - measurement.chances.sum()
        odds = measurement.chances / none
        shared, noises = np.diag(measurement.map_sigmas), measurement.covariances
        support = associate(
            hypotheses, measurement.poses, measurement.floors, odds * self._volume, shared, noises, share
        )
        # A look-alike's poses follow the odometry as well as right ones do. So agreeing with a pose earns a
        # hypothesis little more than the pose's own odds, which come from its inliers.
        agreement = support / (support + odds)
        # Time alone makes only a confirmed pose new. A weak one would add up while the robot stands.
        new = measurement.novelty if measurement.chances.sum() > 0.5 else measurement.distance
        worth = min(new / parameters.independent_after, 1.0)
        return np.asarray(worth * np.log(none + parameters.agreement_odds * agreement @ odds))

    def propose(self, measurement: LandmarkMeasurement, motion: OdometryModel) -> GaussianSum:
        """A hypothesis for each pose. It is off by the map's error there, which the next frames share."""
        shared = np.diag(measurement.map_sigmas)
        log_weights = np.log(measurement.chances / (1 - measurement.chances.sum()))
        covariances = measurement.covariances + shared**2
        proposals = motion.initialize(measurement.poses, covariances, measurement.floors, log_weights)
        proposals.covariances[:, POSE, VIEW_ERROR] = proposals.covariances[:, VIEW_ERROR, POSE] = -shared
        return proposals
