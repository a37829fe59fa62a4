"""Estimates the hard iron from the robot's turns, and how well the readings follow those turns.

Turned into the building's frame and free of hard iron, the readings are a Gauss-Markov process in the
distance travelled: they change as the robot drives, and not as it turns. The innovations have Student's t
distribution.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.core.track import travelled


@dataclass(frozen=True)
class TurnParameters:
    leg_length: float = 0.5
    leg_turn: float = 0.3
    """Readings are compared after so many metres or radians, so that a turn outweighs the sensor's noise."""
    correlation_length: float = 2.5
    """Metres, as in most surveyed buildings."""
    noise: float = 0.1
    turn_noise: float = 0.15
    """Shares of the field's spread: in any leg, and for each radian, since the sensor sits off the axis."""
    least_variance: float = 0.5
    """µT². Of the field, where the robot does not leave its place."""
    same_mean: float = 40.0
    """Metres over which dead reckoning keeps its north, and the field its mean."""
    usual_offset: float = 10.0
    """µT. The scale of the horizontal hard iron's heavy-tailed prior."""
    widest: float = 100.0
    """µT. The prior's standard deviation for what no turn shows."""
    degrees_of_freedom: float = 4.0
    iterations: int = 8
    fewest_legs: int = 8
    least_swing: float = 1.0
    """Radians between two headings. With less, a building's own field can pass for any mounting."""


PARAMETERS = TurnParameters()


@dataclass(frozen=True)
class TurnFit:
    log_likelihoods: Floats
    """The log likelihood of each leg, with its share of the prior."""
    offset: Floats
    offset_sigmas: Floats
    """The hard iron in µT. Only tilting shows its z."""


class Turns:
    def __init__(self, poses: Floats, ups: Floats | None = None) -> None:
        """For each reading, the planar pose and the vertical in the base frame. Without `ups` it is level."""
        parameters, arc_length = PARAMETERS, travelled(poses)
        attitudes = _attitudes(poses[:, 2], np.tile([0.0, 0.0, 1.0], (len(poses), 1)) if ups is None else ups)
        angles = np.linalg.norm(np.diff(attitudes, axis=0, prepend=attitudes[:1]), axis=(1, 2)) / 2**0.5
        progress = arc_length / parameters.leg_length + angles.cumsum() / parameters.leg_turn
        self.ends = np.unique(progress // 1, return_index=True)[1]
        """The readings that begin and end the legs."""
        self._attitudes, arc_length = attitudes[self.ends], arc_length[self.ends]
        self.are_enough = (
            len(arc_length) > parameters.fewest_legs and np.ptp(poses[:, 2]) >= parameters.least_swing
        )
        self._kept = kept = np.exp(-np.diff(arc_length) / parameters.correlation_length)
        turns = np.square(np.diff(self._attitudes, axis=0)).sum(axis=(1, 2)) / 2
        self._sigmas = np.sqrt(1 - kept**2 + parameters.noise**2 + parameters.turn_noise**2 * turns)
        stretches = (arc_length[1:] // parameters.same_mean)[:, None]
        means = (stretches == np.unique(stretches)) * ((1 - kept) / self._sigmas)[:, None]
        self._design = np.concatenate(
            [self._innovations(self._attitudes), np.kron(means[:, None], np.eye(3))], 2
        )

    def fit(self, fields: Floats) -> TurnFit:
        """`fields` are the readings at `ends`, in µT. By iteratively reweighted least squares."""
        parameters, freedom = PARAMETERS, PARAMETERS.degrees_of_freedom
        design = self._design.reshape(-1, self._design.shape[2])
        observed = self._innovations(self._attitudes @ fields[:, :, None]).ravel()
        prior = np.full(design.shape[1], parameters.widest**-2)
        variance, weights = parameters.usual_offset**2, np.ones(len(self._kept))
        for _ in range(parameters.iterations):
            weighted = design.T * weights.repeat(3) / variance
            information = weighted @ design + np.diag(prior)
            solution = np.linalg.solve(information, weighted @ observed)
            squares = np.square(observed - design @ solution).reshape(-1, 3).sum(axis=1)
            variance = max(float((weights * squares).mean()) / 3, parameters.least_variance)
            weights = (freedom + 3) / (freedom + squares / variance)
            spread = parameters.usual_offset**2 + solution[:2] @ solution[:2]
            prior[:2] = 3 / spread
        legs = (freedom + 3) / 2 * np.log(weights) - 1.5 * (np.log(variance) + np.log(spread) / len(weights))
        return TurnFit(legs, solution[:3], np.sqrt(np.linalg.inv(information).diagonal()[:3]))

    def _innovations(self, matrices: Floats) -> Floats:
        changes = matrices[1:] - self._kept[:, None, None] * matrices[:-1]
        return np.asarray(changes / self._sigmas[:, None, None])


def levellings(ups: Floats) -> Floats:
    """For each vertical, the rotation that takes roll and pitch out of a vector of the base frame."""
    left = np.cross(ups, [1.0, 0.0, 0.0])
    left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-9)
    return np.stack([np.cross(left, ups), left, ups], axis=1)


def _attitudes(yaws: Floats, ups: Floats) -> Floats:
    return turned(levellings(ups).swapaxes(1, 2), yaws[:, None]).swapaxes(1, 2)
