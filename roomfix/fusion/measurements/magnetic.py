"""The magnetic measurement model: the field vector against a Gaussian process map, through its gradient.

Each EKF estimates the magnetometer's calibration and the map's error along with the pose. Recent readings are
also matched against the whole map by mKNN, which proposes new hypotheses.
"""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.ekf import BIAS, DISTURBANCE, FIELD_ERROR, GAIN, LEVER, POSE, POSITION, SIZE, YAW, X, Y
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.measurements.field_errors import ErrorParameters, FieldErrors, FieldUpdate
from roomfix.fusion.measurements.model import TOO_SHORT
from roomfix.fusion.measurements.null_model import FieldMeasurement, NullModel, SensorParameters
from roomfix.fusion.motion_model import OdometryModel
from roomfix.fusion.steps import FilterStep
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.search import SearchParameters, SequenceSearch

_ROOT_3 = math.sqrt(3)
_SIGMA_POINTS = _ROOT_3 * np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1]])
_SIGMA_WEIGHTS = np.array([2, 1, 1, 1, 1]) / 6
_AXES = np.arange(3)
MIRRORED = "the field turns the other way than in the survey: check mag_axes"
_MOST_STEPS = 120
"""Bounds the history of a robot that turns on the spot."""


@dataclass(frozen=True)
class MagneticParameters:
    """Lengths are in the field's correlation lengths."""

    sensor: SensorParameters = dataclasses.field(default_factory=SensorParameters)
    errors: ErrorParameters = dataclasses.field(default_factory=ErrorParameters)
    search: SearchParameters = dataclasses.field(default_factory=SearchParameters)
    least_spread: float = 0.75
    """µT. A floor whose field varies less, about as a magnetometer drifts, is not searched."""
    calmest: float = 0.05
    """The least share of the site's variance that the field around the robot is taken to have."""
    most_evidence: float = 5.0
    """Nats from one step. More would mean that the null model failed, and not that the map is right."""
    other_robot: float = 0.002
    """The share of the field's variance by which another robot's readings differ, as from its height."""
    off_the_map: float = 0.33
    """Where this much more of the field's variance is unknown than on the path, the map gives no evidence."""
    widest: float = 0.33
    """A vaguer hypothesis is split, since the map is not linear across it."""
    shortest_sequence: float = 1.5
    longest_sequence: float = 6.0
    """Odometry bends a longer one by more than a grid cell."""
    search_interval: float = 1.0


class MagneticModel:
    def __init__(self, field: FieldMap, parameters: MagneticParameters) -> None:
        self._field, self._parameters = field, parameters
        self._null = NullModel(field, parameters.sensor, parameters.errors)
        self._errors = FieldErrors(field, parameters.errors, on_map=True)
        self._search = SequenceSearch(field, parameters.search)
        self._history: deque[FieldMeasurement | FilterStep] = deque(maxlen=_MOST_STEPS)
        self._since_search, self._searched = 0.0, False
        self._distinctive = field.floor_priors.variances.mean(axis=1) > parameters.least_spread**2

    @property
    def why_unmatched(self) -> str:
        if self._null.is_mirrored:
            return MIRRORED
        if not self._distinctive.any():
            return "the site's field is too even to tell places apart: give an initialpose"
        return "" if self._searched else TOO_SHORT

    def measure(self, step: FilterStep) -> FieldMeasurement | None:
        self._since_search += step.length
        if step.field is None:
            self._history.append(step)
            return None
        measurement = self._null.measure(step, step.field)
        if measurement.jumped:
            # The step may have averaged readings of two places, so the search begins after it.
            self._history.clear()
            return measurement
        # A robot that paces or spins reads the same field again, and a chance match would count anew.
        earlier = (each.step.pose for each in self._history if isinstance(each, FieldMeasurement))
        nearest = min(map(step.pose.distance_to, earlier), default=math.inf)
        # The field is smooth, so what a reading adds to a nearby one grows with the square of their distance.
        measurement = replace(measurement, novelty=min(nearest / self._field.step_length, 1.0) ** 2)
        self._history.append(measurement)
        return measurement

    def widest(self, hypotheses: GaussianSum) -> Floats:
        x, y = hypotheses.means[:, POSITION].T
        unmapped = self._field.grid.nearest(x, y, hypotheses.floors)[:, 3] > 1 - self._parameters.off_the_map
        return np.where(unmapped, np.inf, self._parameters.widest * self._field.correlation_length)

    def confirm(self) -> None:
        self._history.clear()

    def forget(self) -> None:
        self._history.clear()
        self._null.restart()

    def update(self, hypotheses: GaussianSum, measurement: FieldMeasurement) -> Floats:
        field, parameters = self._field, self._parameters
        means, covariances = hypotheses.means, hypotheses.covariances
        floors = np.minimum(hypotheses.floors, len(field.floor_means) - 1)
        new = hypotheses.awaits_field
        if new.any():
            self._calibrate(hypotheses, new, measurement)
        cos, sin = np.cos(means[:, YAW]), np.sin(means[:, YAW])
        expected, slopes, curvature, unknown = self._linearize(hypotheses, cos, sin)

        # The map's error has two parts: what the survey left unknown, and how one pass differs from the next.
        priors = field.floor_priors
        field_variances = priors.variances[floors]
        activity = np.clip(measurement.activity, parameters.calmest, 1)
        unmapped = unknown * field_variances * np.maximum(activity, unknown)
        between_passes = priors.pass_error[floors] ** 2 + parameters.other_robot * field_variances * activity
        sigmas = np.sqrt(unmapped + between_passes)
        share = unmapped.sum(axis=1) / (sigmas**2).sum(axis=1)
        unmapped_length = (
            field.persistence[floors] * unknown.mean(axis=1) ** 0.5 + field.correlation_length / 2
        )

        to_base = np.zeros((len(means), 3, 3))
        to_base[:, 0, 0] = to_base[:, 1, 1] = cos
        to_base[:, 0, 1], to_base[:, 1, 0], to_base[:, 2, 2] = sin, -sin, 1
        gains = 1 + means[:, GAIN]
        to_reading = gains[:, :, None] * to_base
        sensed = np.einsum(
            "nij,nj->ni", to_base, expected + sigmas * means[:, FIELD_ERROR] + means[:, DISTURBANCE]
        )
        jacobians = np.zeros((len(means), 3, SIZE))
        jacobians[:, :, POSITION] = to_reading @ slopes
        jacobians[:, :, LEVER] = jacobians[:, :, X] * cos[:, None] + jacobians[:, :, Y] * sin[:, None]
        jacobians[:, 0, YAW], jacobians[:, 1, YAW] = gains[:, 0] * sensed[:, 1], -gains[:, 1] * sensed[:, 0]
        jacobians[:, _AXES, GAIN.start + _AXES] = sensed
        # Off the map the field says nothing of the pose, and nothing for or against a hypothesis.
        mapped = np.clip(1 - (unknown.mean(axis=1) - field.usually_unknown) / parameters.off_the_map, 0, 1)
        jacobians[:, :, POSE] *= mapped[:, None, None]
        bent = to_reading @ curvature
        reading = FieldUpdate(
            residuals=measurement.field - np.einsum("nij,nj->ni", to_reading, expected),
            jacobians=jacobians,
            levelling=measurement.levelling,
            to_reading=to_reading,
            distances=measurement.distance * ~hypotheses.slipping,
            sigmas=sigmas,
            lengths=1 / (share / unmapped_length + (1 - share) / np.take(priors.pass_length, floors)),
            between_passes=between_passes,
            white_noise=priors.noise[floors] ** 2,
            fixed_noise=bent @ bent.swapaxes(1, 2) + measurement.turn_noise,
        )
        likelihoods = self._errors.update(means, covariances, hypotheses.field_modes, reading)
        null = np.where(new, measurement.marginal_log_likelihood, measurement.log_likelihood)
        ratios: Floats = (
            measurement.novelty * mapped * np.minimum(likelihoods - null, parameters.most_evidence)
        )
        return ratios

    def propose(self, motion: OdometryModel) -> GaussianSum:
        """Hypotheses for the recent readings, each weighed by all of them. Empty unless a search is due."""
        field, parameters, search = self._field, self._parameters, self._search
        if self._since_search < parameters.search_interval * field.correlation_length:
            return GaussianSum.empty()
        history = self._recent(parameters.longest_sequence * field.correlation_length)
        measurements = [each for each in history if isinstance(each, FieldMeasurement)]
        if (
            sum(each.step.length for each in measurements)
            < parameters.shortest_sequence * field.correlation_length
        ):
            return GaussianSum.empty()
        self._since_search, self._searched = 0.0, True
        poses = np.array([each.step.pose for each in measurements])
        poses[:, :2] *= motion.noise.scale
        bias, bias_covariance = self._null.bias
        fields = np.array([each.field - each.levelling @ bias for each in measurements])
        poses, floors = search.match(poses, fields, np.diag(bias_covariance))
        poses[:, :2] -= turned(field.lever, poses[:, 2])
        poses, floors = poses[self._distinctive[floors]], floors[self._distinctive[floors]]
        # Before any reading, each has the share of all poses that its covariance covers.
        share = math.tau**1.5 * search.sigmas.prod() / (search.area * math.tau)
        prior = np.full(len(floors), math.log(min(share, 1.0)) - field.chance_level)
        proposals = motion.initialize(poses, np.diag(search.sigmas**2), floors, prior)
        for number, entry in enumerate(history):
            if number:
                step = entry.step if isinstance(entry, FieldMeasurement) else entry
                proposals.kidnap(motion.kidnap_probability(step))
                motion.predict(proposals, step)
            if isinstance(entry, FieldMeasurement):
                proposals.reweigh(self.update(proposals, entry))
        proposals.unconfirmed[:] = 0
        return proposals

    def _recent(self, metres: float) -> list[FieldMeasurement | FilterStep]:
        """The history of the last so many metres, from its first reading on."""
        first, length = len(self._history), 0.0
        for number in reversed(range(first)):
            entry = self._history[number]
            length += entry.step.length if isinstance(entry, FieldMeasurement) else entry.length
            if length > metres:
                break
            first = number if isinstance(entry, FieldMeasurement) else first
        return list(self._history)[first:]

    def _calibrate(self, hypotheses: GaussianSum, new: np.ndarray, measurement: FieldMeasurement) -> None:
        """Initializes the calibration states of hypotheses that get their first reading."""
        sensor, means, covariances = self._parameters.sensor, hypotheses.means, hypotheses.covariances
        # One that was merged with an older hypothesis has correlations, which the new variances would break.
        for states in (BIAS, slice(GAIN.start, LEVER + 1)):
            covariances[new, states] = covariances[new, :, states] = 0
        means[new, BIAS], means[new, LEVER] = measurement.bias, self._field.lever[0]
        covariances[new, BIAS, BIAS] = measurement.bias_covariance
        covariances[new, GAIN, GAIN] = sensor.gain_sigma**2 + sensor.axis_gain_sigma**2 * np.eye(3)
        covariances[new, LEVER, LEVER] = sensor.lever_sigma**2
        self._errors.initialize(means, covariances, hypotheses.field_modes, new)

    def _linearize(
        self, hypotheses: GaussianSum, cos: Floats, sin: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """The map's mean, slope, curvature and unknown share, by central differences across each EKF."""
        field, means = self._field, hypotheses.means
        spreads = hypotheses.covariances[:, POSITION, POSITION] + (field.grid.cell / 3) ** 2 * np.eye(2)
        roots = np.linalg.cholesky(spreads)
        offsets, ahead, left = roots @ _SIGMA_POINTS, means[:, LEVER], field.lever[1]
        x = (means[:, X] + ahead * cos - left * sin)[:, None] + offsets[:, 0]
        y = (means[:, Y] + ahead * sin + left * cos)[:, None] + offsets[:, 1]
        values = field.at(x, y, hypotheses.floors[:, None]).swapaxes(1, 2)
        mean, centre, forth, back = (
            values @ _SIGMA_WEIGHTS,
            values[:, :3, :1],
            values[:, :3, 1:3],
            values[:, :3, 3:],
        )
        slopes = (forth - back) / (2 * _ROOT_3) @ np.linalg.inv(roots)
        # Both horizontal components share one error, so that it does not matter which way the robot faces.
        mean[:, 3:5] = mean[:, 3:5].mean(axis=1, keepdims=True)
        return mean[:, :3], slopes, (forth + back - 2 * centre) / math.sqrt(18), mean[:, 3:]
