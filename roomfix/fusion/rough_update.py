"""Measures the pose on a rough map: the heading by the compass, and the position by matched passes."""

import math

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.bank import Bank
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.state import BIAS, FIELD_ERROR, PASS_ERROR, POSITION, SIZE, YAW
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.hard_iron import NOISE, NOISE_IN_A_TURN
from roomfix.magnetic.stretches import Matches

_ANOMALY_GRAINS, _PASS_GRAINS = 2.0, 15.0
"""How far each error persists."""
_MATCH_SIGMA_GRAINS, _MATCH_YAW_SIGMA = 0.3, 0.35
_UNMATCHED = 0.5
"""The chance that no pass shows the field of the true place."""
_PERSUASIVE = 3.0
"""Matches must lie this many times as densely as on the whole site to move a pose half way."""
_WORTH = 0.55
"""Stretches overlap, and a whole corridor may share a level, so each match is only partly new."""


def take_bearing(bank: Bank, stride: Stride, measured: Floats, field: FieldMap, variance: float) -> None:
    """Holds the reading against the site's mean field. The building's own field is the error."""
    means, spread = bank.means, math.sqrt(variance)
    bank.fade(FIELD_ERROR, math.exp(-stride.length / (_ANOMALY_GRAINS * field.grain)))
    to_base = turned(np.eye(3), means[:, YAW, None])
    sensed = np.einsum("nij,nj->ni", to_base, field.mean + spread * means[:, FIELD_ERROR])
    jacobians = np.zeros((len(bank), 3, SIZE))
    jacobians[:, :, YAW] = np.cross(sensed, [0, 0, 1])
    jacobians[:, :, BIAS], jacobians[:, :, FIELD_ERROR] = np.eye(3), to_base * spread
    residuals = measured - sensed - means[:, BIAS]
    noise = (NOISE**2 + (NOISE_IN_A_TURN * stride.step.yaw) ** 2) * np.eye(2)
    Innovation(bank.covariances, residuals[:, :2], jacobians[:, :2], noise).apply(means, bank.covariances)


def evidence(densities: Floats) -> Floats:
    """Log odds for a pose at which the matches lie this many times as densely as on the whole site."""
    return _WORTH * np.log(_UNMATCHED + (1 - _UNMATCHED) * densities)


def match_covariance(field: FieldMap) -> Floats:
    """Of a right match's position, beyond the error of its pass."""
    return (_MATCH_SIGMA_GRAINS * field.grain) ** 2 * np.eye(2)


def follow(bank: Bank, matches: Matches, distance: float, field: FieldMap, area: float) -> None:
    """Each hypothesis takes the moments of its updates by every match, and by none."""
    bank.fade(PASS_ERROR, math.exp(-distance / (_PASS_GRAINS * field.grain)))
    jacobian = np.zeros((2, SIZE))
    jacobian[:, POSITION], jacobian[:, PASS_ERROR] = np.eye(2), field.blur * np.eye(2)
    cross = jacobian @ bank.covariances
    spreads = cross @ jacobian.T + match_covariance(field)
    inverses = np.linalg.inv(spreads)
    residuals = matches.poses[:, :2] - (bank.means @ jacobian.T)[:, None]
    pulls = residuals @ inverses
    facing = (np.cos(matches.poses[:, 2] - bank.means[:, YAW, None]) - 1) / _MATCH_YAW_SIGMA**2
    densities = matches.chances * np.exp(facing - (pulls * residuals).sum(axis=2) / 2)
    densities *= np.equal.outer(bank.floors, matches.floors)
    densities *= area / math.tau / np.sqrt(np.linalg.det(spreads))[:, None]
    total = densities.sum(axis=1) + 1 - matches.chances.sum()
    bank.weigh(evidence(total))

    beliefs = densities / (total + _PERSUASIVE)[:, None]
    pull = np.einsum("nk,nki->ni", beliefs, pulls)
    scatter = (beliefs[..., None] * pulls).swapaxes(1, 2) @ pulls - pull[:, :, None] * pull[:, None]
    bank.means += np.einsum("ni,nij->nj", pull, cross)
    bank.covariances -= (
        cross.swapaxes(1, 2) @ (beliefs.sum(axis=1)[:, None, None] * inverses - scatter) @ cross
    )
