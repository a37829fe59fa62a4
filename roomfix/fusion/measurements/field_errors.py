"""A jump Markov linear model of what a magnetometer reads beyond the map.

The error has a rough part (white noise, and a first-order Gauss-Markov error of the map) and a smooth part (a
Matérn 3/2 process, for moved steel or a passing magnet). The size of each is a hidden mode.
The horizontal and the vertical field have modes of their own, since a heading error disturbs only the first.

The update is the first-order generalized pseudo-Bayesian filter (GPB1): each mode is weighed by how well it
predicts the reading, and one Kalman update follows with their mean gain.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.fusion.ekf import (
    BIAS,
    DISTURBANCE,
    DISTURBANCE_SLOPE,
    FIELD_ERROR,
    FIELD_LEVELS,
    Innovation,
    variances,
)
from roomfix.magnetic.field_map import FieldMap

_AXES = np.arange(3)


@dataclass(frozen=True)
class ErrorParameters:
    """The noise modes of each part are spaced geometrically between its lowest and its highest level."""

    lowest_noise: float = 0.3
    highest_noise: float = 60.0
    """The rough part's lowest and highest levels, as multiples of what the survey measured."""
    lowest_disturbance: float = 0.04
    highest_disturbance: float = 3.5
    """The smooth part's lowest and highest levels, as multiples of the field's own spread."""
    disturbance_length: float = 2.0
    """The smooth part's length scale, in correlation lengths."""
    switching: float = 0.15
    """The probability in each step that a level is drawn anew."""
    rarity: float = 0.28
    """On the map, each level beyond the survey's own is drawn this much less often than the one below it."""
    lasting: float = 0.2
    """The share of the rough part that stays, as a change of the sensor's offset."""


@dataclass(frozen=True, slots=True)
class FieldUpdate:
    """A linearized reading. Arrays have one row for each filter."""

    residuals: Floats
    jacobians: Floats
    """The derivatives by all states other than the field's errors."""
    levelling: Floats
    to_reading: Floats
    """From a field in the map's axes to the reading."""
    distances: Floats
    """Metres by which the errors age."""
    sigmas: Floats
    """The standard deviation of the map's error on each axis."""
    lengths: Floats
    """Metres for which that error persists."""
    between_passes: Floats
    """The part of its variance that the modes scale."""
    white_noise: Floats
    """The variance on each axis, which the modes scale too."""
    fixed_noise: Floats
    """A covariance that they do not scale."""


class FieldErrors:
    def __init__(self, field: FieldMap, parameters: ErrorParameters, on_map: bool) -> None:
        noise = np.geomspace(parameters.lowest_noise, parameters.highest_noise, FIELD_LEVELS)
        smooth = np.geomspace(parameters.lowest_disturbance, parameters.highest_disturbance, FIELD_LEVELS)
        self._levels = np.array([noise.repeat(FIELD_LEVELS), np.tile(smooth, FIELD_LEVELS)]) ** 2
        ranks = np.arange(FIELD_LEVELS)
        of_noise = parameters.rarity ** np.maximum(ranks - 1.0, 0)
        # Without a map, the whole field is the smooth part.
        of_smooth = parameters.rarity**ranks if on_map else np.minimum(ranks + parameters.rarity, 1.0)
        priors = [each / each.sum() for each in (of_noise, of_smooth)]
        stays = (1 - parameters.switching) * np.eye(FIELD_LEVELS)
        self.prior = np.kron(*priors)
        self._transition = np.kron(*(stays + parameters.switching * prior for prior in priors))
        self._rate = math.sqrt(3) / (parameters.disturbance_length * field.correlation_length)
        self._variances, self._lasting = field.floor_priors.variances.mean(axis=0), parameters.lasting

    def initialize(self, means: Floats, covariances: Floats, modes: Floats, rows: np.ndarray | slice) -> None:
        """Draws the disturbance and the modes of these filters from their prior."""
        level = 1 / (self.prior @ (1 / self._levels[1]))
        modes[rows], means[rows, DISTURBANCE.start :] = self.prior, 0
        covariances[rows, DISTURBANCE.start :] = covariances[rows, :, DISTURBANCE.start :] = 0
        variances(covariances)[rows, DISTURBANCE] = level * self._variances
        variances(covariances)[rows, DISTURBANCE_SLOPE] = level * self._variances * self._rate**2

    def disturbance_levels(self, modes: Floats) -> Floats:
        """The smooth part's variance on each axis, in times the field's own: the modes' geometric mean."""
        levels: Floats = np.exp(modes @ np.log(self._levels[1]))[..., [0, 0, 1]]
        return levels

    def update(self, means: Floats, covariances: Floats, modes: Floats, reading: FieldUpdate) -> Floats:
        """Advances and updates the filters in place, and returns the reading's log likelihood for each."""
        rough, smooth = self._predict(means, covariances, reading)
        jacobians = reading.jacobians
        jacobians[:, :, BIAS], jacobians[:, :, DISTURBANCE] = reading.levelling, reading.to_reading
        jacobians[:, :, FIELD_ERROR] = reading.to_reading * reading.sigmas[:, None]
        residuals = reading.residuals - (jacobians[:, :, BIAS.start :] @ means[:, BIAS.start :, None])[..., 0]
        base = jacobians @ covariances @ jacobians.swapaxes(1, 2) + reading.fixed_noise
        unit_noises = np.stack(
            [reading.white_noise + rough * (1 + self._lasting**2), smooth[:, :, 0, 0]], axis=-1
        )
        modes[:] = modes @ self._transition
        likelihoods, levels = self._weigh_modes(modes, residuals, base, unit_noises)

        noise_level, smooth_level = levels[..., 0], levels[..., 1]
        variances(covariances)[:, FIELD_ERROR] += noise_level * rough / reading.sigmas**2
        variances(covariances)[:, BIAS] += noise_level * rough * self._lasting**2
        pairs = np.array([_AXES + DISTURBANCE.start, _AXES + DISTURBANCE_SLOPE.start]).T
        covariances[:, pairs[:, :, None], pairs[:, None]] += smooth_level[..., None, None] * smooth
        noises = reading.fixed_noise + (noise_level * reading.white_noise)[:, None] * np.eye(3)
        Innovation(covariances, residuals, jacobians, noises).apply(means, covariances)
        return likelihoods

    def _predict(self, means: Floats, covariances: Floats, reading: FieldUpdate) -> tuple[Floats, Floats]:
        """Returns the process noise that the modes will scale: the rough part's, and the smooth part's."""
        distances, rate = reading.distances, self._rate
        kept, decay = np.exp(-distances / reading.lengths), np.exp(-rate * distances)
        transitions = np.zeros((len(means), 3, 3))
        transitions[:, 0, 0] = kept
        transitions[:, 1, 1], transitions[:, 1, 2] = decay * (1 + rate * distances), decay * distances
        transitions[:, 2, 1], transitions[:, 2, 2] = (
            -decay * rate**2 * distances,
            decay * (1 - rate * distances),
        )
        # The three parts follow each other in the state, each with its three axes.
        each_axis = (transitions[:, :, None, :, None] * np.eye(3)[:, None]).reshape(-1, 9, 9)
        errors = slice(FIELD_ERROR.start, None)
        means[:, errors] = (each_axis @ means[:, errors, None])[..., 0]
        covariances[:, errors] = each_axis @ covariances[:, errors]
        covariances[:, :, errors] = covariances[:, :, errors] @ each_axis.swapaxes(1, 2)
        renewed = (1 - kept**2)[:, None]
        variances(covariances)[:, FIELD_ERROR] += renewed * (1 - reading.between_passes / reading.sigmas**2)
        # The smooth part's noise enters its slope half a step ago.
        kicks = (
            np.stack([distances / 2, np.ones(len(means))], axis=-1)
            * np.sqrt(4 * rate**3 * distances * decay)[:, None]
        )
        smooth = (kicks[:, :, None] * kicks[:, None])[:, None] * self._variances[:, None, None]
        return renewed * reading.between_passes, smooth

    def _weigh_modes(
        self, modes: Floats, residuals: Floats, base: Floats, unit_noises: Floats
    ) -> tuple[Floats, Floats]:
        """The vertical modes first, then the horizontal ones given the vertical reading.

        Returns the log likelihoods, and for each axis the two levels that give the mean gain.
        """
        added = unit_noises @ self._levels
        z, zz = residuals[:, 2:], base[:, 2, 2:] + added[:, 2]
        vertical, precisions = _posterior(modes[:, 1], -(z * z / zz + np.log(zz)) / 2), modes[:, 1] / zz
        precision = precisions.sum(axis=1, keepdims=True)
        gains = base[:, :2, 2] * precision
        x, y = (residuals[:, :2] - gains * z).T[..., None]
        left = base[:, :2, :2] - gains[:, :, None] * base[:, None, :2, 2]
        xx, yy, xy = left[:, 0, :1] + added[:, 0], left[:, 1, 1:] + added[:, 1], left[:, 0, 1:]
        determinants = xx * yy - xy * xy
        distances = (yy * x * x - 2 * xy * x * y + xx * y * y) / determinants
        horizontal = _posterior(modes[:, 0], -(distances + np.log(determinants)) / 2)
        level = modes[:, 0] * (xx + yy) / determinants
        weights = np.stack([level, level, precisions], axis=1)
        return horizontal + vertical - 1.5 * math.log(math.tau), weights @ self._levels.T / weights.sum(
            axis=2, keepdims=True
        )


def _posterior(probabilities: Floats, log_likelihoods: Floats) -> Floats:
    """Bayes' rule in place, for each row. Returns the log evidence."""
    peaks = log_likelihoods.max(axis=1, keepdims=True)
    probabilities *= np.exp(log_likelihoods - peaks)
    totals = probabilities.sum(axis=1, keepdims=True)
    probabilities /= totals
    evidence: Floats = (peaks + np.log(totals))[:, 0]
    return evidence
