"""New hypotheses: a proposed pose, and what is assumed of a robot that nothing is known about."""

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.fusion.anywhere import BIAS_SIGMA
from roomfix.fusion.bank import Bank
from roomfix.fusion.state import BIAS, GAIN, LEVER, MOTION, POSE, SIZE
from roomfix.magnetic.field_map import FieldMap
from roomfix.motion.noise import MotionNoise

_GAIN_SIGMA, _AXIS_GAIN_SIGMA = 0.05, 0.03
_LEVER_SIGMA_M = 0.03


def born(
    poses: Floats, covariances: Floats, floors: Ints, odds: Floats, noise: MotionNoise, field: FieldMap | None
) -> Bank:
    bank = Bank.of(np.zeros((len(poses), SIZE)), np.tile(np.eye(SIZE), (len(poses), 1, 1)), floors, odds)
    bank.means[:, POSE], bank.covariances[:, POSE, POSE] = poses, covariances
    forget_motion(bank, noise)
    if field:
        bank.means[:, BIAS], bank.means[:, LEVER] = field.bias, field.lever[0]
    bank.variances[:, BIAS] = BIAS_SIGMA**2
    bank.covariances[:, GAIN, GAIN] = _GAIN_SIGMA**2 + _AXIS_GAIN_SIGMA**2 * np.eye(3)
    bank.variances[:, LEVER] = _LEVER_SIGMA_M**2
    return bank


def forget_motion(bank: Bank, noise: MotionNoise) -> None:
    """What was learned of the wheels says nothing about steps, and the reverse."""
    bank.means[:, MOTION] = noise.scale, 0, 0
    bank.covariances[:, MOTION] = bank.covariances[:, :, MOTION] = 0
    bank.variances[:, MOTION] = np.square([noise.scale_sigma, noise.drift_sigma, noise.slip_sigma])
