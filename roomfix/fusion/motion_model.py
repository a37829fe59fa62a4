"""The odometry motion model: the EKF's prediction, with the scale, drift and sideslip in the state.

Wheel slip is a second mode of a jump Markov model, in which the wheels turn and the robot stays.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.fusion.ekf import DRIFT, MOTION, POSE, POSITION, SCALE, SIDESLIP, SIZE, YAW, X, Y
from roomfix.fusion.gaussian_sum import GaussianSum, MotionMode
from roomfix.fusion.steps import FilterStep
from roomfix.motion.noise import MotionNoise

BLIND_M_S = BLIND_RAD_S = 0.6
"""How far a robot that reports no motion may go, and turn, in a second."""

_SCALE_RANGE = math.log(1.6)
"""No odometry is further off the survey's scale, and few people's steps are."""


@dataclass(frozen=True)
class MotionParameters:
    turn_noise: float = 0.015
    """Radians after a turn of one radian: a wheelbase that is 1.5 % off."""
    calibration_length: float = 300.0
    """Metres over which scale, drift and sideslip wander by as much as they are unknown at the start."""
    lane_length: float = 20.0
    """Metres for which a robot follows a pass of the survey, or stays off it, on average."""
    slip_rate: float = 0.003
    """How often the wheels begin to slip, in a metre. From a sweep."""
    slip_length: float = 1.5
    """Metres of odometry for which they then slip, on average: a few seconds against an obstacle."""
    slip_noise: float = 0.2
    """The share of the reported motion by which a slipping robot may move after all."""
    least_to_slip: float = 0.2
    least_to_branch: float = 0.01
    """The probabilities that a hypothesis needs to enter those two modes. Each branch costs an EKF."""
    kidnap_rate: float = 1e-6
    """How often a moving robot is carried off, in a metre. No pose gets odds beyond the inverse of this."""


class OdometryModel:
    def __init__(self, noise: MotionNoise, parameters: MotionParameters) -> None:
        self.noise, self._parameters = noise, parameters

    def initialize(
        self, poses: Floats, covariances: Floats, floors: Ints, log_weights: Floats
    ) -> GaussianSum:
        """New hypotheses at these poses."""
        count = len(floors)
        new = GaussianSum.of(
            np.zeros((count, SIZE)), np.tile(np.eye(SIZE), (count, 1, 1)), floors, log_weights
        )
        new.means[:, POSE], new.covariances[:, POSE, POSE] = poses, covariances
        self._reset_calibration(new)
        return new

    def switch_to(self, noise: MotionNoise, hypotheses: GaussianSum) -> None:
        """Changes the motion noise. Errors that were estimated for wheels do not hold for footsteps."""
        if noise is not self.noise:
            self.noise = noise
            self._reset_calibration(hypotheses)

    def mode_transitions(self, hypotheses: GaussianSum, step: FilterStep) -> Floats:
        """For each hypothesis, the probability of each motion mode in this step.

        Only a likely one may slip. Any other would use the mode to wait for a field that fits it.
        """
        parameters, probabilities = self._parameters, hypotheses.probabilities()
        lane, slip, grip = 1 / parameters.lane_length, parameters.slip_rate, 1 / parameters.slip_length
        rates = np.array([[0, lane, slip], [lane, 0, slip], [grip, 0, 0]])[hypotheses.modes]
        rates[:, MotionMode.SLIPPING] *= probabilities > parameters.least_to_slip
        rates[:, MotionMode.IN_LANE] *= probabilities > parameters.least_to_branch
        transitions: Floats = rates * step.length / (1 + rates.sum(axis=1, keepdims=True) * step.length)
        transitions[np.arange(len(rates)), hypotheses.modes] = 1 - transitions.sum(axis=1)
        return transitions

    def predict(self, hypotheses: GaussianSum, step: FilterStep) -> None:
        means, covariances, noise = hypotheses.means, hypotheses.covariances, self.noise
        # Updates by a wrong map can drag the scale far beyond its prior, so it is constrained.
        usual = math.log(noise.scale)
        means[:, SCALE] = means[:, SCALE].clip(usual - _SCALE_RANGE, usual + _SCALE_RANGE)
        grips = ~hypotheses.slipping
        lengths = step.length * grips
        course = means[:, YAW] + means[:, SIDESLIP] + means[:, DRIFT] * lengths / 2
        reported = complex(step.motion.x, step.motion.y) * np.exp(1j * course)
        path_prior = reported.view(float).reshape(-1, 2)
        moved = path_prior * (np.exp(means[:, SCALE]) * grips)[:, None]
        jacobians = np.zeros((len(means), 3, MOTION.stop))
        jacobians[:, X, YAW] = jacobians[:, X, SIDESLIP] = -moved[:, 1]
        jacobians[:, Y, YAW] = jacobians[:, Y, SIDESLIP] = moved[:, 0]
        jacobians[:, POSITION, SCALE] = moved
        jacobians[:, YAW, DRIFT] = lengths
        means[:, POSITION] += moved
        means[:, YAW] = wrap(means[:, YAW] + step.motion.yaw + means[:, DRIFT] * lengths)
        covariances[:, POSE] += jacobians @ covariances[:, : MOTION.stop]
        covariances[:, :, POSE] += covariances[:, :, : MOTION.stop] @ jacobians.swapaxes(1, 2)

        parameters, length = self._parameters, step.length
        along = (noise.along**2 - noise.across**2) / max(length, 1e-9) + ~grips * parameters.slip_noise**2
        covariances[:, POSITION, POSITION] += (
            along[:, None, None] * path_prior[:, :, None] * path_prior[:, None]
        )
        blind = step.blind_s * max(step.blind_s, 1)
        shift = noise.across**2 * length + BLIND_M_S**2 * blind
        turn = (
            noise.turn**2 * length + parameters.turn_noise**2 * abs(step.motion.yaw) + BLIND_RAD_S**2 * blind
        )
        wander = length / parameters.calibration_length
        hypotheses.variances[:, : MOTION.stop] += shift, shift, turn, *(wander * self._calibration_variances)
        # A slipping robot may or may not turn as its wheels do.
        hypotheses.variances[:, YAW] += ~grips * step.motion.yaw**2
        hypotheses.unconfirmed += length + BLIND_M_S * blind

    def kidnap_probability(self, step: FilterStep) -> float:
        return self._parameters.kidnap_rate * max(step.length + BLIND_M_S * step.blind_s, 1e-3)

    @property
    def _calibration_variances(self) -> Floats:
        return np.square(
            [self.noise.scale_sigma / self.noise.scale, self.noise.drift_sigma, self.noise.slip_sigma]
        )

    def _reset_calibration(self, hypotheses: GaussianSum) -> None:
        hypotheses.means[:, MOTION] = math.log(self.noise.scale), 0, 0
        hypotheses.covariances[:, MOTION] = hypotheses.covariances[:, :, MOTION] = 0
        hypotheses.variances[:, MOTION] = self._calibration_variances
