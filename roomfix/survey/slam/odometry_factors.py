"""Odometry and gyro factors of the pose graph, with their scale, drift and bias among the unknowns."""

from __future__ import annotations

import numpy as np
from scipy.integrate import cumulative_trapezoid

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.track import as_complex
from roomfix.motion.noise import MotionModel
from roomfix.survey.log import DriveLog
from roomfix.survey.optimization.gauss_newton import Factor, Unknowns, prior
from roomfix.survey.slam.nodes import steps_between

_TURN_GAIN_SIGMA = 0.03
_CREEP_SIGMA = 0.002  # rad/s, of odometry whose yaw comes from a gyro
_METRES_PER_RADIAN, _METRES_PER_SECOND = 0.5, 0.005
"""A turn and a wait add as much noise as driving this far."""
_GYRO_NOISE = 0.002  # rad after a second
_GYRO_TURN_NOISE = 0.005  # rad in a turn of one
_BIAS_SIGMA, _BIAS_STEP, _BIAS_PERIOD_S = 0.02, 0.0004, 30.0
_GYRO_SILENCE_S = 0.4


class OdometryFactors:
    """The odometry and gyro factors of one drive."""

    def __init__(self, log: DriveLog, stamps: Floats, poses: Ints, unknowns: Unknowns) -> None:
        reckoned, model = log.reckoned.at(stamps), MotionModel()
        self.noise = noise = model.odometry if log.has_odometry else model.steps
        steps = steps_between(reckoned[:-1], reckoned[1:])
        self._moves, self._turns, self._seconds = as_complex(steps), steps[:, 2], np.diff(stamps)
        self._poses, self._errors = poses, unknowns.add(np.zeros(4))
        self.scale: Ints = self._errors[:1]
        """The column of the scale's logarithm, which the graph holds or frees."""
        extent = np.abs(self._moves) + _METRES_PER_RADIAN * np.abs(self._turns)
        roots = np.sqrt(extent + _METRES_PER_SECOND * self._seconds)

        gyro_turns, heard = _gyro_turns(log.gyro, stamps)
        disagreement = _disagreement(gyro_turns[heard], self._turns[heard], roots[heard])
        # A gyro that agrees perfectly is where the odometry's yaw comes from; one far off is broken.
        has_gyro = noise.turn / 10 < disagreement < 10 * noise.turn
        turn_noise = max(noise.turn, disagreement * has_gyro)
        self.factors = [
            self._move_factor(roots * (noise.along + noise.across) / 2),
            self._turn_factor(roots * turn_noise, may_slip=has_gyro),
            prior(self._errors[1:], 0.0, np.array([noise.drift_sigma, _CREEP_SIGMA, _TURN_GAIN_SIGMA])),
        ]
        if has_gyro:
            self.factors += self._gyro_factors(gyro_turns, heard, unknowns)

    def drift(self, values: Floats) -> float:
        """Radians a metre that the odometry turned too far left, at the drive's mean speed."""
        _, per_metre, per_second, _ = values[self._errors].tolist()
        seconds_per_metre = self._seconds.sum() / max(np.abs(self._moves).sum(), 1.0)
        return float(per_metre + per_second * seconds_per_metre)

    def _move_factor(self, sigmas: Floats) -> Factor:
        # In the map's axes, where the slopes do not depend on the positions: that converges from far off.
        def residuals(values: Floats) -> list[Floats]:
            x, y, yaw, next_x, next_y, next_yaw, scale = values
            heading = yaw + (next_yaw - yaw - self._turns) / 2
            residual = (next_x - x + 1j * (next_y - y)) * np.exp(scale) - self._moves * np.exp(1j * heading)
            return [residual.real / sigmas, residual.imag / sigmas]

        return Factor(np.column_stack([self._poses[:-1], self._poses[1:], self._each(self.scale)]), residuals)

    def _turn_factor(self, sigmas: Floats, may_slip: bool) -> Factor:
        def residuals(values: Floats) -> list[Floats]:
            yaw, next_yaw, per_metre, per_second, gain = values
            excess = per_metre * np.abs(self._moves) + per_second * self._seconds
            return [((next_yaw - yaw) * (1 + gain) + excess - self._turns) / sigmas]

        yaws = self._poses[:, 2]
        return Factor(
            np.column_stack([yaws[:-1], yaws[1:], self._each(self._errors[1:])]), residuals, may_slip
        )

    def _gyro_factors(self, turns: Floats, heard: Bools, unknowns: Unknowns) -> list[Factor]:
        periods = (self._seconds.cumsum() // _BIAS_PERIOD_S).astype(int)
        biases, gain = unknowns.add(np.zeros(periods[-1] + 1)), unknowns.add(np.zeros(1))
        turns, seconds, yaws = turns[heard], self._seconds[heard], self._poses[:, 2]
        sigmas = np.hypot(_GYRO_NOISE * np.sqrt(seconds), _GYRO_TURN_NOISE * turns)

        def residuals(values: Floats) -> list[Floats]:
            yaw, next_yaw, bias, gain = values
            return [((next_yaw - yaw) * (1 + gain) + bias * seconds - turns) / sigmas]

        return [
            Factor(
                np.column_stack([yaws[:-1], yaws[1:], biases[periods], self._each(gain)])[heard], residuals
            ),
            Factor(
                np.column_stack([biases[:-1], biases[1:]]),
                lambda pair: [(pair[1] - pair[0]) / _BIAS_STEP],
                True,
            ),
            prior(np.append(biases[0], gain), 0.0, np.array([_BIAS_SIGMA, _TURN_GAIN_SIGMA])),
        ]

    def _each(self, columns: Ints) -> Ints:
        return np.tile(columns, (len(self._turns), 1))


def _gyro_turns(gyro: Floats, stamps: Floats) -> tuple[Floats, Bools]:
    """The gyro's turn from each node to the next, and whether the IMU sent readings throughout."""
    if len(gyro) < 2:
        return np.zeros(len(stamps) - 1), np.zeros(len(stamps) - 1, bool)
    ticks, rates = gyro.T
    silences = np.concatenate([[0], (np.diff(ticks) > _GYRO_SILENCE_S).cumsum()])
    heard = np.diff(np.interp(stamps, ticks, silences, left=np.nan, right=np.nan)) == 0
    return np.diff(np.interp(stamps, ticks, cumulative_trapezoid(rates, ticks, initial=0))), heard


def _disagreement(gyro: Floats, odometry: Floats, roots: Floats) -> float:
    """Radians after a metre by which the two differ at random; infinite where they are not alike at all."""
    if (
        len(gyro) < 10
        or np.square(gyro - odometry).sum() > 0.25 * np.square(odometry).sum() + 0.01 * len(gyro) ** 0.5
    ):
        return np.inf
    return 1.48 * float(np.median(np.abs(np.diff(gyro - odometry) / np.hypot(roots[1:], roots[:-1]))))
