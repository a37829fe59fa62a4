"""The null model of the magnetic field: the robot is not on the map.

It has the hypotheses' error process and noise modes, and an empty map. So a likelihood ratio against it
measures by how much the map shrinks the prediction error, and a disturbance, which surprises both, is no
evidence either way. It expects large disturbances more often, since its whole field is one.

Turns show the magnetometer's hard iron without any map, so this filter also gives new hypotheses theirs.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.ekf import BIAS, variances
from roomfix.fusion.measurements.field_errors import ErrorParameters, FieldErrors, FieldUpdate
from roomfix.fusion.steps import FilterStep
from roomfix.magnetic.field_map import MIRROR, FieldMap
from roomfix.motion.attitude import levelled

_MEAN, _SIZE = slice(0, 3), 15
"""The state is the mean field here, in the frame of dead reckoning, and then the errors."""


@dataclass(frozen=True)
class SensorParameters:
    bias_sigma: float = 8.0
    """µT of hard iron beyond the survey's, after calibration. A larger one shows in the first reading."""
    gain_sigma: float = 0.05
    """The standard deviation of the gain that all axes share, from datasheets."""
    axis_gain_sigma: float = 0.03
    """The standard deviation of each axis's own gain, from datasheets."""
    lever_sigma: float = 0.03
    """Metres by which the magnetometer may sit elsewhere than the survey's did."""
    jump: float = 0.02
    """The probability that a robot which is off the map has just been carried, so that its field jumps."""
    mirrored: float = 0.01
    """The prior probability that its axes are mirrored."""
    turn_noise: float = 0.05
    """The share of a step's turn by which the heading is off when the field is read, as stamps disagree."""
    mean_length: float = 300.0
    """Correlation lengths over which the mean field wanders by the field's spread, as the odometry drifts."""
    heading_noise: float = 0.008
    """Radians by which dead reckoning's heading is off after one metre, as that of good wheels is."""
    turn_radius: float = 0.2
    """Metres that a radian of turning counts for, in ageing the errors: half a small robot's length."""


@dataclass(frozen=True, slots=True)
class FieldMeasurement:
    """A filter step's reading, and what the null model made of it."""

    step: FilterStep
    field: Floats
    distance: float
    """Metres by which the errors age."""
    levelling: Floats
    """The rotation that levelled the reading, and the hard iron in it."""
    turn_noise: Floats
    bias: Floats
    bias_covariance: Floats
    """The hard iron, as the readings before this one gave it."""
    activity: Floats
    """The field's variance around here on each axis, in times the site's. The map's error scales with it."""
    log_likelihood: float
    """The reading's log likelihood under the null model, given the earlier readings."""
    marginal_log_likelihood: float
    """Its log likelihood given only the hard iron, which is all that a new hypothesis inherits."""
    jumped: bool
    """The reading has nothing to do with the one before, as after a kidnapping."""
    novelty: float = 1.0
    """The share of its evidence that earlier readings at the same place have not given."""


class NullModel:
    """Two filters: one for a sound magnetometer, and one for a magnetometer with mirrored axes.

    Without the second, the null model would predict such a sensor's turns so badly that a wrong place could
    win.
    """

    def __init__(self, field: FieldMap, sensor: SensorParameters, errors: ErrorParameters) -> None:
        self._field, self._sensor = field, sensor
        self._errors = FieldErrors(field, errors, on_map=False)
        self._modes = np.tile(self._errors.prior, (2, 2, 1))
        self._means, self._covariances = np.zeros((2, _SIZE)), np.tile(np.eye(_SIZE), (2, 1, 1))
        self._mirrored, self._started = sensor.mirrored, False
        # Dead reckoning does not know where north is, so the horizontal field may point anywhere.
        means, spread = field.floor_means, field.floor_priors.variances.mean(axis=0)
        level = np.square(means[:, :2]).sum(axis=1).mean() / 2
        self._mean = np.array([0, 0, means[:, 2].mean()])
        self._variances = spread + np.array([level, level, means[:, 2].var()])

    @property
    def bias(self) -> tuple[Floats, Floats]:
        """The hard iron's mean and covariance."""
        return self._means[0, BIAS].copy(), self._covariances[0, BIAS, BIAS].copy()

    @property
    def is_mirrored(self) -> bool:
        return self._mirrored > 1 - self._sensor.mirrored

    def restart(self) -> None:
        """Forgets the field here and the heading in it, and keeps the hard iron."""
        means, covariances = self._means, self._covariances
        bias, bias_covariance = means[:, BIAS].copy(), covariances[:, BIAS, BIAS].copy()
        means[:], covariances[:] = 0, np.eye(_SIZE)
        means[:, _MEAN], covariances[:, _MEAN, _MEAN] = self._mean, np.diag(self._variances)
        means[:, BIAS], covariances[:, BIAS, BIAS] = bias, bias_covariance
        self._errors.initialize(means, covariances, self._modes, slice(None))

    def measure(self, step: FilterStep, field: Floats) -> FieldMeasurement:
        levelling = np.array([levelled(step.up, *axis) for axis in np.eye(3).tolist()]).T
        if self._field.mirrored:
            field, levelling = field * MIRROR, levelling * np.outer(MIRROR, MIRROR)
        if not self._started:
            self._means[:, BIAS], self._covariances[:, BIAS, BIAS] = self._field.bias, 0
            self._start(field, self._field.bias_variance)
        sensor, (bias, bias_covariance) = self._sensor, self.bias
        free = field - levelling @ bias
        swing = sensor.turn_noise * step.motion.yaw * math.hypot(*free[:2])
        turn_noise = np.diag([swing**2, swing**2, 0])
        distance = step.length + sensor.turn_radius * abs(step.motion.yaw)
        activity = self._errors.disturbance_levels(self._modes[0])
        marginal = _log_density(free - self._mean, bias_covariance + np.diag(self._variances))
        before = self._means.copy(), self._covariances.copy(), self._mirrored
        continued = self._update(field, step.pose.yaw, distance, levelling, turn_noise)
        continued, jumped = continued + math.log1p(-sensor.jump), marginal + math.log(sensor.jump)
        if jumped > continued:
            self._means, self._covariances, self._mirrored = before
            # A payload or a driver's recalibration makes a jump too, and changes the hard iron.
            self._start(field, 0.0)
            self._update(field, step.pose.yaw, distance, levelling, turn_noise)
        likelihood = float(np.logaddexp(continued, jumped))
        return FieldMeasurement(
            step,
            field,
            distance,
            levelling,
            turn_noise,
            bias,
            bias_covariance,
            activity,
            likelihood,
            marginal,
            jumped > continued,
        )

    def _update(
        self, field: Floats, yaw: float, distance: float, levelling: Floats, turn_noise: Floats
    ) -> float:
        prior, means, covariances = self._field.prior, self._means, self._covariances
        variances(covariances)[:, _MEAN] += (
            prior.variances * distance / self._sensor.mean_length / self._field.correlation_length
        )
        # An error of the reckoned heading turns the mean field, which a hypothesis would put into its yaw.
        across = means[:, [1, 0]] * [-1, 1]
        covariances[:, :2, :2] += (
            self._sensor.heading_noise**2 * distance * across[:, :, None] * across[:, None]
        )
        to_base = turned(np.eye(3), np.array([[yaw], [-yaw]]))
        jacobians = np.zeros((2, 3, _SIZE))
        jacobians[:, :, _MEAN] = to_base
        pass_errors = np.array([prior.pass_error] * 2)
        reading = FieldUpdate(
            residuals=field - np.einsum("nij,nj->ni", to_base, means[:, _MEAN]),
            jacobians=jacobians,
            levelling=levelling,
            to_reading=to_base,
            distances=np.array([distance] * 2),
            sigmas=pass_errors,
            lengths=np.array([prior.pass_length] * 2),
            between_passes=pass_errors**2,
            white_noise=prior.noise**2,
            fixed_noise=turn_noise,
        )
        sound, mirrored = self._errors.update(means, covariances, self._modes, reading).tolist()
        mirrored += math.log(self._mirrored)
        total = float(np.logaddexp(sound + math.log1p(-self._mirrored), mirrored))
        least = self._sensor.mirrored**2
        self._mirrored = min(max(math.exp(mirrored - total), least), 1 - least)
        return total

    def _start(self, field: Floats, bias_variance: Floats | float) -> None:
        """A reading that lies beyond the site's fields shows further hard iron of about that size."""
        self._started = True
        self.restart()
        free, means = field - self._means[0, BIAS], self._field.floor_means
        beyond = np.hypot(math.hypot(*free[:2]) - np.hypot(means[:, 0], means[:, 1]), free[2] - means[:, 2])
        excess = max(float(beyond.min()) - 2 * self._field.spread, 0.0)
        variances(self._covariances)[:, BIAS] += self._sensor.bias_sigma**2 + bias_variance + excess**2


def _log_density(residual: Floats, covariance: Floats) -> float:
    distance = residual @ np.linalg.solve(covariance, residual)
    return float(-(distance + np.log(np.linalg.det(math.tau * covariance))) / 2)
