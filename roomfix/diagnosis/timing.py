"""A sensor's delay: the shift in time at which its turns agree best with the robot's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.evidence import is_decisive
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.track import Track, travelled
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.io.roles import Role

EXPLAINED = 0.8
"""The share of a sensor's turning that must follow the path, for the gain between them to mean much."""
_LONGEST = 1.0
"""Seconds. The intake takes a longer one for another clock."""
_COARSE, _FINE = 0.1, 0.02
_RESOLUTION = 0.3
"""Seconds to either side, where the agreement must be decisively worse for a delay to count as measured."""
_NEGLIGIBLE = 0.05
"""Seconds, in which a small robot moves a few centimetres."""
_HARMFUL_TURN, _HARMFUL_WAY = 0.2, 0.3
"""Radians and metres by which a delay misplaces a reading. The first moves the field by about 4 µT."""
_TURN_NOISE = 0.005  # radians
_LEAST_TURNING = 1.0
"""Radians in all, below which two sensors are not compared."""
_SETTINGS = {Role.IMU: "imu_delay", Role.MAG: "mag_delay", Role.IMAGE: "camera_delay"}


@dataclass(frozen=True)
class Agreement:
    gain: float
    """Radians that a sensor reports for each one of the path."""
    explained: float
    """The share of its turning that the path accounts for. Noise in the path lowers it and the gain."""
    spread: float
    """How widely its turns vary, over how widely the path's do."""
    log_likelihoods: Floats


def compare_turns(path: Track, begins: Floats, ends: Floats, turns: Floats) -> Agreement | None:
    """Fits a sensor's turns in those intervals to the path's, by a gain and a bias. None without turns."""
    driven = path.at(ends)[:, 2] - path.at(begins)[:, 2]
    if len(turns) < 8 or np.abs(driven).sum() < _LEAST_TURNING:
        return None
    # A gyro's bias is small, and the last row keeps it from standing in for a steady turn.
    design = np.vstack([np.column_stack([driven, ends - begins]), [0, 1]])
    observed, weights = np.append(turns, 0), np.ones(len(design))
    for _ in range(5):
        solution = np.linalg.lstsq(design.T * weights @ design, design.T * weights @ observed, rcond=None)[0]
        squares = np.square(observed - design @ solution)
        variance = (
            4 * float(np.median(squares[:-1][np.abs(driven) >= np.abs(driven).mean()])) + _TURN_NOISE**2
        )
        weights[:-1] = 1 / (1 + squares[:-1] / variance)
    total = float(weights @ np.square(observed - solution[1] * design[:, 1])) + 1e-12
    explained, spread = 1 - float(weights @ squares) / total, float(turns.std() / (driven.std() + 1e-9))
    return Agreement(float(solution[0]), explained, spread, -np.log(squares[:-1] + _TURN_NOISE**2))


def find_delay(log_likelihoods: Callable[[float], Floats], period: float = 0.0) -> float | None:
    """Zero unless another delay is decisively better. None if the turns do not tell.

    Within a sensor's `period`, drivers differ on what instant a stamp means.
    """

    def best_of(delays: Floats) -> float:
        return float(max(delays.round(3), key=lambda delay: log_likelihoods(delay).sum()))

    rough = best_of(np.arange(-_LONGEST, _LONGEST + _FINE, _COARSE))
    delay = best_of(rough + np.arange(-_COARSE + _FINE, _COARSE - _FINE / 2, _FINE))
    best = log_likelihoods(delay)
    if not all(is_decisive(best, log_likelihoods(delay + side)) for side in (-_RESOLUTION, _RESOLUTION)):
        return None
    return delay if abs(delay) > max(_NEGLIGIBLE, period) and is_decisive(best, log_likelihoods(0.0)) else 0.0


def find_turn_delay(
    path: Track, begins: Floats, ends: Floats, turns: Floats, period: float = 0.0
) -> float | None:
    """For a sensor that measures turns over intervals."""

    def log_likelihoods(delay: float) -> Floats:
        found = compare_turns(path, begins - delay, ends - delay, turns)
        return found.log_likelihoods if found else -np.log(turns**2 + _TURN_NOISE**2)

    return find_delay(log_likelihoods, period)


def describe_delay(role: Role, delay: float | None, path: Track, robot: RobotSettings) -> list[Remark]:
    if delay is None:
        return [Remark(Level.UNCHECKED, f"{role.value}: its delay, which takes more separate turns")]
    if not delay:
        return [Remark(Level.MEASURED, f"{role.value}: no delay")]
    seconds = np.arange(path.stamps[0], path.stamps[-1] + 1)
    poses = path.at(seconds)
    speed, turn_rate = np.quantile([np.diff(travelled(poses)), np.abs(np.diff(poses[:, 2]))], 0.9, axis=1)
    harmful = abs(delay) * max(speed / _HARMFUL_WAY, turn_rate / _HARMFUL_TURN) > 1
    text = f"{role.value}: its stamps are {abs(delay):.2f} s {'late' if delay > 0 else 'early'}"
    total = float(np.clip(getattr(robot, _SETTINGS[role]) + delay, -_LONGEST, _LONGEST))
    return [Remark(Level.PROBLEM if harmful else Level.MEASURED, text, {_SETTINGS[role]: round(total, 2)})]
