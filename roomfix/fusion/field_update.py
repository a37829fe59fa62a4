"""Measures the field vector against the map, through the map's slope."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.anywhere import Anywhere, Rival
from roomfix.fusion.bank import Bank
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.state import BIAS, FIELD_ERROR, GAIN, LEVER, POSITION, SIZE, YAW, X, Y
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap

_OTHER_ROBOT = 0.002
"""The share of the field's variance by which another robot's readings differ, beyond what passes do."""
_OFF_THE_MAP = 0.35
"""Where this much more of the field's variance is unknown than usually, the map has no say."""
_BIAS_WANDER = 0.03
"""µT after one metre."""

_ROOT_3 = math.sqrt(3)
_PROBES = _ROOT_3 * np.array([[0, 1, 0, -1, 0], [0, 0, 1, 0, -1]])
_PROBE_WEIGHTS = np.array([2, 1, 1, 1, 1]) / 6
_AXES = np.arange(3)


@dataclass(frozen=True, slots=True)
class Feeling:
    """A stride's field reading, with how likely it would be anywhere."""

    field: Floats
    length: float
    novelty: float
    """How much of a full stride it is worth."""
    noise: Floats
    rival: Rival

    @classmethod
    def of(cls, stride: Stride, measured: Floats, field: FieldMap, anywhere: Anywhere) -> Feeling:
        novelty = min(stride.length / field.stride + abs(stride.step.yaw), 1.0)
        # While turning, a few milliseconds between two sensors' stamps swing the horizontal field.
        swing = 0.05 * stride.step.yaw * math.hypot(*measured[:2])
        noise = field.prior.noise**2 / novelty + np.array([swing, swing, 0]) ** 2
        return cls(measured, stride.length, novelty, noise, anywhere.feel(stride, measured, noise))


def feel(bank: Bank, feeling: Feeling, field: FieldMap) -> None:
    means, prior = bank.means, field.prior
    cos, sin = np.cos(means[:, YAW]), np.sin(means[:, YAW])
    expected, slopes, curvature, unknown = _probe(bank, field, cos, sin)
    # Both horizontal components share one spread, so that it does not matter which way the robot faces.
    unknown[:, :2] = unknown[:, :2].mean(axis=1, keepdims=True)
    unmapped = unknown * prior.variances
    spread = np.sqrt(unmapped + prior.pass_error**2 + _OTHER_ROBOT * prior.variances)
    share = unmapped.sum(axis=1) / (spread**2).sum(axis=1)
    unmapped_length = field.persistence * unknown.mean(axis=1) ** 0.5 + field.grain / 2
    kept = np.exp(-feeling.length * (share / unmapped_length + (1 - share) / prior.pass_length))
    bank.fade(FIELD_ERROR, kept)
    bank.variances[:, BIAS] += _BIAS_WANDER**2 * feeling.length

    to_base = turned(np.eye(3), means[:, YAW, None])
    sensed = np.einsum("nij,nj->ni", to_base, expected + spread * means[:, FIELD_ERROR])
    gains = 1 + means[:, GAIN]
    to_reading = gains[:, :, None] * to_base
    jacobians = np.zeros((len(bank), 3, SIZE))
    jacobians[:, :, POSITION] = to_reading @ slopes
    jacobians[:, :, LEVER] = jacobians[:, :, X] * cos[:, None] + jacobians[:, :, Y] * sin[:, None]
    jacobians[:, 0, YAW], jacobians[:, 1, YAW] = gains[:, 0] * sensed[:, 1], -gains[:, 1] * sensed[:, 0]
    jacobians[:, _AXES, BIAS.start + _AXES] = 1
    jacobians[:, _AXES, GAIN.start + _AXES] = sensed
    jacobians[:, :, FIELD_ERROR] = to_reading * spread[:, None]
    bent = to_reading @ curvature
    noises = bent @ bent.swapaxes(1, 2) + np.diag(feeling.noise)

    residuals = feeling.field - gains * sensed - means[:, BIAS]
    innovation = Innovation(bank.covariances, residuals, jacobians, noises)
    rival = feeling.rival
    lead = innovation.log_likelihoods - np.where(bank.felt, rival.likelihood, rival.afresh)
    lead += field.handicap * feeling.novelty
    # Merely foreseeing less than the rival, as a vague map or rough steps do, is no sign of being elsewhere.
    support = np.exp(
        np.clip(lead + np.maximum(innovation.volumes - rival.volume, 0), -50, np.clip(lead, 0, 50))
    )
    beliefs = support / (support + 3 * field.disturbed)
    innovation.apply(means, bank.covariances, beliefs)
    # Off the map the field speaks neither for a hypothesis nor against it.
    mapped = np.clip(1 - (unknown.mean(axis=1) - field.usually_unknown) / _OFF_THE_MAP, 0, 1)
    bank.weigh(field.trust * mapped * np.log(support + field.disturbed * (1 - support)))
    bank.felt[:] = True


def _probe(bank: Bank, field: FieldMap, cos: Floats, sin: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The map's mean, slope, curvature and unknown share over each hypothesis's spread, not at its centre."""
    means, covariances, blur = bank.means, bank.covariances, (field.grid.cell / 3) ** 2
    roots = np.linalg.cholesky(covariances[:, POSITION, POSITION] + blur * np.eye(2))
    offsets, ahead, left = roots @ _PROBES, means[:, LEVER], field.lever[1]
    x = (means[:, X] + ahead * cos - left * sin)[:, None] + offsets[:, 0]
    y = (means[:, Y] + ahead * sin + left * cos)[:, None] + offsets[:, 1]
    probes = field.grid.interpolate(x, y, bank.floors[:, None]).swapaxes(1, 2)
    mean, centre, forth, back = (
        probes @ _PROBE_WEIGHTS,
        probes[:, :3, :1],
        probes[:, :3, 1:3],
        probes[:, :3, 3:],
    )
    slopes = (forth - back) / (2 * _ROOT_3) @ np.linalg.inv(roots)
    return mean[:, :3], slopes, (forth + back - 2 * centre) / math.sqrt(18), mean[:, 3:]
