"""Multi-hypothesis tracking: mKNN and place recognition propose poses, EKFs track them, and one is published.

Each hypothesis is weighted by its likelihood ratio against a null model: the robot is not on the map.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import ORIGIN, Pose2D, turned, wrap
from roomfix.core.results import Fix, Sighting, Status
from roomfix.fusion.camera_motion import BlindMotion, CameraMotionParameters, MountEstimator
from roomfix.fusion.dropouts import DropoutBridge
from roomfix.fusion.ekf import POSE, SCALE, YAW
from roomfix.fusion.gaussian_sum import GaussianSum, MixtureParameters, MotionMode
from roomfix.fusion.integrity import IntegrityMonitor, IntegrityParameters
from roomfix.fusion.kidnap import Event, KidnapDetector, KidnapParameters
from roomfix.fusion.measurements.landmark import LandmarkModel, LandmarkParameters
from roomfix.fusion.measurements.magnetic import MagneticModel, MagneticParameters
from roomfix.fusion.measurements.model import FieldModel, MeasurementModel
from roomfix.fusion.measurements.path_prior import LaneModel, PathParameters, PathPrior
from roomfix.fusion.measurements.place import PlaceModel, PlaceParameters, without_refuted_places
from roomfix.fusion.measurements.rough_field import RoughFieldModel, RoughParameters
from roomfix.fusion.measurements.wall import WallMeasurement, WallModel
from roomfix.fusion.motion_model import MotionParameters, OdometryModel
from roomfix.fusion.steps import FilterStep, Interval
from roomfix.maps.maps import Maps

Measurement = TypeVar("Measurement")

_STEP_WITHOUT_FIELD_M = 0.25


@dataclass(frozen=True)
class TrackerParameters:
    """`benchmarks/sensitivity.py` halves and doubles each number."""

    mixture: MixtureParameters = dataclasses.field(default_factory=MixtureParameters)
    motion: MotionParameters = dataclasses.field(default_factory=MotionParameters)
    magnetic: MagneticParameters = dataclasses.field(default_factory=MagneticParameters)
    rough: RoughParameters = dataclasses.field(default_factory=RoughParameters)
    place: PlaceParameters = dataclasses.field(default_factory=PlaceParameters)
    landmark: LandmarkParameters = dataclasses.field(default_factory=LandmarkParameters)
    camera_motion: CameraMotionParameters = dataclasses.field(default_factory=CameraMotionParameters)
    path: PathParameters = dataclasses.field(default_factory=PathParameters)
    kidnap: KidnapParameters = dataclasses.field(default_factory=KidnapParameters)
    integrity: IntegrityParameters = dataclasses.field(default_factory=IntegrityParameters)
    search_below_odds: float = 3000.0
    """Above these odds the field map is not searched, so tracking costs the same on any size of site."""


class Tracker:
    """The default `Method`. Start at `advance`, which uses the field, and at `update_by_camera`."""

    def __init__(self, maps: Maps, parameters: TrackerParameters) -> None:
        self._maps, self._parameters, field = maps, parameters, maps.field
        self.step_length = field.step_length if field else _STEP_WITHOUT_FIELD_M
        self.mixture = GaussianSum.empty()
        self._motion = OdometryModel(maps.motion.odometry, parameters.motion)
        self._field: FieldModel[Any] | None = None
        self._lane: LaneModel | None = None
        if field and field.stretches:
            self._field = RoughFieldModel(field, field.stretches, parameters.rough)
        elif field:
            self._field = MagneticModel(field, parameters.magnetic)
            self._lane = LaneModel(field, parameters.path)
        self._places = maps.views and PlaceModel(maps, maps.views, parameters.place)
        self._landmarks = maps.views and LandmarkModel(maps.views.volume, parameters.landmark)
        self._mount, self._blind_motion = (
            MountEstimator(parameters.camera_motion),
            BlindMotion(parameters.camera_motion),
        )
        self._path = maps.path_prior and PathPrior(maps.path_prior, parameters.path)
        self._walls = WallModel(maps.walls)
        self._integrity = IntegrityMonitor(field.correlation_length if field else 1.0, parameters.integrity)
        self._kidnap, self._bridge = KidnapDetector(field, parameters.kidnap), DropoutBridge()
        reference_error = max(maps.motion.reference_error, field.reference_error if field else 0.0)
        self._reference_covariance = np.diag([1, 1, 0]) * reference_error**2
        self._blind = False
        self._before_kidnap: tuple[Fix | None, GaussianSum] | None = None

    @property
    def status(self) -> Status:
        return self._integrity.status

    @property
    def cause(self) -> str:
        """Why there is no pose."""
        if self._kidnap.carried:
            return "the robot's surroundings changed while it stood, so it may have been carried"
        return (self._field and not self._places and self._field.why_unmatched) or self._integrity.cause

    @property
    def fault(self) -> str:
        """A sensor fault that shows only against the map. Empty if there is none."""
        return self._mount.fault

    def fix(self, since: Pose2D) -> Fix | None:
        """The pose to publish. `since` is the dead-reckoned motion since the last filter step."""
        best = self._integrity.best
        return self._fix(best, 0, since) if best else None

    def hypotheses(self, since: Pose2D) -> list[Fix]:
        weights = self.mixture.probabilities().tolist()
        return [self._fix(self.mixture, index, since, weight) for index, weight in enumerate(weights)]

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None:
        """A start pose from the user gets the highest weight that tracking can reach."""
        self._bridge.forget()
        self._kidnap.reset()
        self._before_kidnap = None
        floors = np.flatnonzero(floor_chances)
        log_weights = np.log(floor_chances[floors] / self._parameters.motion.kidnap_rate)
        self.mixture = self._motion.initialize(
            np.tile(pose, (len(floors), 1)), covariance, floors, log_weights
        )
        self._decide()

    def advance(self, step: FilterStep) -> None:
        """One cycle of the filter: predict, update, search, decide."""
        self.mixture, step = self._bridge.cross(self.mixture, step, self._kidnap.at_rest)
        self._blind, self._before_kidnap = step.blind_s > 0, None
        if self._blind or step.broken:
            self._mount.interrupt()
        self._predict(step)
        # On a precise field map, the path prior adds too little to a certain pose to be worth its time.
        if self._path and step.length and not (self._lane and self._is_sure):
            self._update(self._path, step, confirms=False)
        if self._lane and step.length:
            self._update(self._lane, step, confirms=False)
        if self._field and (self._blind or step.broken):
            self._field.forget()
        elif self._field and (measurement := self._field.measure(step)):
            self._update_by_field(self._field, measurement)
        self._decide()

    def update_by_camera(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None:
        """Updates by a frame's verified poses, or else by its similar views, and proposes hypotheses.

        `taken_at` is the dead-reckoned pose when the frame was taken. `since` leads from there to the last
        filter step.
        """
        if not (self._places and self._landmarks and sighting.places):
            return
        if self._kidnap.at_rest and (
            held := self._before_kidnap[0] if self._before_kidnap else self.fix(ORIGIN)
        ):
            self._kidnap.compare_view(sighting, held)
        sighting, proposals = self._follow_camera(without_refuted_places(sighting), taken_at), None
        if verified := self._landmarks.measure(sighting, taken_at, since, self._blind):
            # A robot that stands makes no steps, and may be carried off all the same.
            self.mixture.kidnap(self._parameters.motion.kidnap_rate * verified.novelty)
            self._update(self._landmarks, verified)
            proposals = self._landmarks.propose(verified, self._motion)
        elif sighting.places and (alike := self._places.measure(sighting, taken_at, since, self._blind)):
            self._update(self._places, alike)
            proposals = self._places.propose(alike, self._motion, by_room=not self._integrity.best)
        if proposals:
            self.mixture = self.mixture.with_proposals(proposals, self._parameters.mixture)
        if proposals or self._blind:
            self._decide()

    def update_by_wall(self, measurement: WallMeasurement) -> None:
        """The pattern for a new sensor. An update reaches the published pose only through `_decide`."""
        if self._maps.walls:
            self._update(self._walls, measurement)
            self._decide()

    def detect_kidnapping(self, interval: Interval) -> None:
        """Detects that the robot has stopped, or was carried at rest. No filter steps are made then."""
        was_at_rest, event = self._kidnap.at_rest, self._kidnap.feed(interval)
        if event is Event.CARRIED:
            self._before_kidnap = self.fix(ORIGIN), self.mixture.copy()
            self.mixture.kidnap(self._parameters.kidnap.certainty)
            if self._field:
                self._field.forget()
            if self._places:
                self._places.forget()
        elif event is Event.RETURNED and self._before_kidnap:
            self.mixture, self._before_kidnap = self._before_kidnap[1], None
        if event or self._kidnap.at_rest != was_at_rest:
            self._decide()

    @property
    def _is_sure(self) -> bool:
        least = math.log(self._parameters.search_below_odds)
        return self.status is Status.TRACKING and self.mixture.log_odds > least

    def _follow_camera(self, sighting: Sighting, taken_at: Pose2D) -> Sighting:
        """Refines the camera's mount, and returns the sighting corrected by it.

        While the filter is blind, which means that no sensor reports the motion, visual odometry moves the
        hypotheses instead.
        """
        means, before = self.mixture.means, self._mount.turn
        step = self._blind_motion.step(sighting, taken_at)
        if not self._blind:
            self._mount.update(sighting, taken_at)
            # A magnetometer gives the heading of the base, whatever the camera's is.
            means[:, YAW] = wrap(means[:, YAW] - (self._mount.turn - before) * (not self._field))
        elif step:
            means[:, POSE] += turned(np.array(step), means[:, YAW] + before)
            means[:, YAW] = wrap(means[:, YAW])
        return self._mount.corrected(sighting)

    def _predict(self, step: FilterStep) -> None:
        if not self._blind:
            self._motion.switch_to(self._maps.motion.of(step.source, step.walking), self.mixture)
        if not len(self.mixture):
            return
        self.mixture.kidnap(self._motion.kidnap_probability(step))
        if self._lane:
            self.mixture = self.mixture.branched(self._motion.mode_transitions(self.mixture, step))
        self._motion.predict(self.mixture, step)

    def _update_by_field(self, model: FieldModel[Measurement], measurement: Measurement) -> None:
        parameters = self._parameters
        self.mixture = self.mixture.split(model.widest(self.mixture), parameters.mixture)
        self._update(model, measurement)
        # Off the map nothing refutes a wrong pose, so only a better one can end it.
        if not self._is_sure:
            self.mixture = self.mixture.with_proposals(model.propose(self._motion), parameters.mixture)
        elif not self.mixture.unconfirmed[0]:
            model.confirm()

    def _update(
        self, model: MeasurementModel[Measurement], measurement: Measurement, confirms: bool = True
    ) -> None:
        """Applies a measurement model. With `confirms`, a good fit resets `GaussianSum.unconfirmed`."""
        if len(self.mixture):
            confirming = self._parameters.mixture.confirming_ratio if confirms else math.inf
            self.mixture.reweigh(model.update(self.mixture, measurement), confirming)

    def _decide(self) -> None:
        """Prunes and merges the hypotheses, and lets the integrity monitor choose the pose."""
        self.mixture = self.mixture.reduced(self._parameters.mixture)
        self._integrity.update(self.mixture, self._kidnap.at_rest)

    def _fix(self, mixture: GaussianSum, index: int, since: Pose2D, weight: float = 1.0) -> Fix:
        x, y, yaw, log_scale = mixture.means[index, : SCALE + 1].tolist()
        scale = 0.0 if mixture.modes[index] == MotionMode.SLIPPING else math.exp(log_scale)
        pose = Pose2D(x, y, yaw).compose(Pose2D(since.x * scale, since.y * scale, since.yaw))
        covariance = mixture.covariances[index, POSE, POSE] + self._reference_covariance
        floor = int(mixture.floors[index])
        return Fix(pose, covariance, floor, self._maps.floors[floor], weight)
