"""The place measurement model: the pose against the survey views that a frame resembles.

It serves where a site has no landmarks to verify a place by.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.results import Sighting
from roomfix.fusion.ekf import VIEW_ERROR, YAW, gauss_markov
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.measurements.association import associate
from roomfix.fusion.motion_model import BLIND_M_S, OdometryModel
from roomfix.maps.maps import Maps, ViewModel


@dataclass(frozen=True)
class PlaceParameters:
    """From sweeps on a supermarket's frames and on simulated flats."""

    shared_error: tuple[float, float, float] = (0.6, 0.8, 0.4)
    """The share of a match's variance that the next frames share: along the view, across it, and in yaw."""
    error_length: float = 3.0
    """Metres for which that share persists, as a robot keeps to its lane."""
    independent_after: float = 0.7
    """Metres, or radians, after which a frame is an independent observation."""
    least_share: float = 0.3
    """A frame that is less new than this share of an observation is skipped."""
    share_at_rest: float = 0.5
    """What a standing robot's frame is worth when it matches another view, as after a turn of the head."""
    most_room_odds: float = 5.0
    """A proposal in the recognized room is at most this many times likelier for it."""


@dataclass(frozen=True, slots=True)
class PlaceMeasurement:
    """A sighting's candidate places, moved to the filter's last step."""

    sighting: Sighting
    poses: Floats
    floors: Ints
    chances: Floats
    spreads: Floats
    distance: float
    """Metres since the measurement before; zero where only the camera has turned."""


def without_refuted_places(sighting: Sighting) -> Sighting:
    """Keeps the verified poses or the places that landmarks could not check, but never both.

    The poses are kept if one is more likely right than wrong, or if the best place could be checked.
    """
    if any(pose.chance > 0.5 for pose in sighting.poses) or sighting.places[0].verifiable:
        return replace(sighting, places=())
    return replace(
        sighting, places=tuple(place for place in sighting.places if not place.verifiable), poses=()
    )


class PlaceModel:
    def __init__(self, maps: Maps, views: ViewModel, parameters: PlaceParameters) -> None:
        self._maps, self._views, self._parameters = maps, views, parameters
        self.forget()

    def forget(self) -> None:
        self._pose, self._stamp = Pose2D(), -math.inf
        self._seen: set[int] = set()

    def measure(
        self, sighting: Sighting, taken_at: Pose2D, since: Pose2D, blind: bool
    ) -> PlaceMeasurement | None:
        """None unless the frame shows something new, so that a camera's rate adds no certainty."""
        places, elapsed = sighting.places, sighting.stamp - self._stamp
        distance = taken_at.distance_to(self._pose) + abs(wrap(taken_at.yaw - self._pose.yaw))
        distance += BLIND_M_S * min(elapsed, 60) if blind else 0.0
        if distance >= self._parameters.least_share * self._parameters.independent_after:
            self._pose, self._seen = taken_at, set()
        elif elapsed >= 1.0 and places[0].view not in self._seen:
            distance = 0.0
        else:
            return None
        self._stamp = sighting.stamp
        # Noise makes the best match flip between a view and its neighbours in the survey.
        self._seen.update(place.view + beside for place in places[:2] for beside in (-1, 0, 1))
        return PlaceMeasurement(
            sighting,
            np.array([place.pose.compose(since) for place in places]),
            np.array([place.floor for place in places]),
            np.array([max(place.chance, 1e-9) for place in places]),
            np.array([place.spread for place in places]),
            distance,
        )

    def update(self, hypotheses: GaussianSum, measurement: PlaceMeasurement) -> Floats:
        parameters, means, covariances = self._parameters, hypotheses.means, hypotheses.covariances
        chances, shared = measurement.chances, np.array(parameters.shared_error)
        gauss_markov(
            means, covariances, VIEW_ERROR, math.exp(-measurement.distance / parameters.error_length)
        )
        sigmas = self._views.sigmas * (chances @ measurement.spreads / chances.sum())
        lasting, white = (_axes(sigmas * np.sqrt(part), means[:, YAW]) for part in (shared, 1 - shared))
        noises, none = (white @ white.swapaxes(1, 2))[:, None], 1 - chances.sum()
        share = min(measurement.distance / parameters.independent_after, 1.0)
        priors = chances / none * self._views.volume
        odds = associate(hypotheses, measurement.poses, measurement.floors, priors, lasting, noises, share)
        return np.asarray((share or parameters.share_at_rest) * np.log(none * (1 + odds.sum(axis=1))))

    def propose(self, measurement: PlaceMeasurement, motion: OdometryModel, by_room: bool) -> GaussianSum:
        """A hypothesis for each candidate. With `by_room`, those in the recognized room get more weight."""
        log_weights = np.log(measurement.chances / (1 - measurement.chances.sum()))
        rooms, trajectory, sighting = self._maps.rooms, self._maps.trajectory, measurement.sighting
        if by_room and trajectory and len(rooms) > 1 and sighting.room in rooms:
            inside = trajectory.rooms_at(measurement.poses[:, :2], measurement.floors) == rooms.index(
                sighting.room
            )
            log_weights -= inside * math.log(
                max(1 - sighting.confidence, 1 / self._parameters.most_room_odds)
            )
        axes = _axes(self._views.sigmas, measurement.poses[:, 2]) * measurement.spreads[:, None, None]
        return motion.initialize(
            measurement.poses, axes @ axes.swapaxes(1, 2), measurement.floors, log_weights
        )


def _axes(sigmas: Floats, yaws: Floats) -> Floats:
    """For each yaw, the errors along, across and in yaw as columns in the map frame."""
    return turned(np.diag(sigmas), yaws[:, None]).swapaxes(1, 2)
