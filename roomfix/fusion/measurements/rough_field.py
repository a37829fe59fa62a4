"""The magnetic measurement model on a rough map, whose passes lie too far apart to be averaged.

The heading comes from the compass. The position comes from matching the recent field sequence against every
pass, with a probabilistic data association over the matches. A pose's likelihood ratio is how much more
densely the matches fall near it than on the whole site. In another building they fall anywhere.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.core.track import travelled
from roomfix.fusion.ekf import BIAS, FIELD_ERROR, PASS_ERROR, POSITION, SIZE, YAW, Innovation, gauss_markov
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.measurements.model import TOO_SHORT
from roomfix.fusion.motion_model import OdometryModel
from roomfix.fusion.steps import FilterStep
from roomfix.magnetic.field_map import MIRROR, FieldMap
from roomfix.magnetic.hard_iron import NOISE, NOISE_IN_A_TURN, HardIron

if TYPE_CHECKING:
    from roomfix.magnetic.stretches import StretchMatcher, StretchMatches

_MOST_STEPS = 60
_MOST_PROPOSALS = 15


@dataclass(frozen=True)
class RoughParameters:
    """From sweeps on a mall's survey walks, each left out in turn. Lengths are in correlation lengths."""

    match_interval: float = 0.8
    anomaly_length: float = 2.0
    """The distance over which the building's own field deflects the compass the same way."""
    pass_length: float = 15.0
    """The distance over which the passes' position errors keep their direction."""
    match_sigma: float = 0.3
    """The standard deviation of a right match's position, beyond the error of its pass."""
    match_yaw_sigma: float = 0.35
    proposal_yaw_sigma: float = 0.2
    bias_sigma: float = 10.0
    """µT of hard iron beyond what the turns have shown."""
    compass_gate: float = 9.0
    """The squared Mahalanobis distance beyond which the compass speaks against a heading: three sigmas."""
    most_refutation: float = 2.0
    """The most nats that it can then cost in one step. Phones' compasses glitch for a step or two."""
    missed_odds: float = 2.0
    """The odds that no pass shows the field of the true place."""
    clutter: float = 3.0
    """Matches must lie this many times as densely as on the whole site to move a pose half way."""
    independence: float = 0.7
    """The share of a match's evidence that is new: sequences overlap, and a corridor may share one level."""
    search_memory: float = 2.0
    """Searches after which the poses that none has proposed have lost all but 1/e of their prior."""
    least_unproposed: float = 0.02
    """The share that they keep."""


@dataclass(frozen=True, slots=True)
class RoughMeasurement:
    step: FilterStep
    field: Floats
    matches: StretchMatches | None
    distance: float
    """Metres since the matches before."""


class RoughFieldModel:
    def __init__(self, field: FieldMap, stretches: StretchMatcher, parameters: RoughParameters) -> None:
        self._field, self._stretches, self._parameters = field, stretches, parameters
        self._match_covariance = (parameters.match_sigma * field.correlation_length) ** 2 * np.eye(2)
        self._iron = HardIron(stretches.variance / 4 / field.correlation_length)
        self._history: deque[Floats] = deque(maxlen=_MOST_STEPS)
        self._matches: StretchMatches | None = None
        self._since_match, self._unproposed = 0.0, 1.0

    @property
    def why_unmatched(self) -> str:
        return "" if self._unproposed < 1 else TOO_SHORT

    def widest(self, hypotheses: GaussianSum) -> Floats:
        """No hypothesis needs splitting, since nothing is linearized over the position."""
        return np.full(len(hypotheses), np.inf)

    def confirm(self) -> None:
        """Keeps the readings, since the latest sequence is part of the next measurement."""

    def forget(self) -> None:
        self._history.clear()

    def measure(self, step: FilterStep) -> RoughMeasurement | None:
        self._matches = None
        if step.field is None:
            self.forget()
            return None
        field = step.field * MIRROR if self._field.mirrored else step.field
        self._history.append(np.array([*step.pose, *(field - self._field.bias)]))
        self._iron.feed(complex(*self._history[-1][3:5]), step.pose.yaw, step.length)
        distance = self._since_match = self._since_match + step.length
        if distance >= self._parameters.match_interval * self._field.correlation_length:
            poses, fields = np.hsplit(np.array(self._history), 2)
            arc_length = travelled(poses)
            if arc_length[-1] >= 0.9 * self._stretches.length:
                self._matches = self._stretches.match(
                    arc_length, poses, turned(fields - self._offset, poses[:, 2])
                )
                self._since_match = 0.0
        return RoughMeasurement(step, field, self._matches, distance)

    def update(self, hypotheses: GaussianSum, measurement: RoughMeasurement) -> Floats:
        ratios = self._update_heading(hypotheses, measurement.step, measurement.field)
        if measurement.matches:
            ratios += self._update_position(hypotheses, measurement.matches, measurement.distance)
        return ratios

    def propose(self, motion: OdometryModel) -> GaussianSum:
        field, parameters, matches = self._field, self._parameters, self._matches
        if not matches:
            return GaussianSum.empty()
        # The best match in each cell stands for the others there.
        side = 2.5 * field.reference_error
        cells = np.column_stack([matches.poses[:, :2] // side, matches.floors])
        _, best, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        chances = np.bincount(cell.ravel(), matches.chances)
        kept = np.argsort(-chances)[:_MOST_PROPOSALS]
        best, share = best[kept], min(side**2 / self._stretches.area, 1.0)
        gains = np.exp(self._log_ratios(chances[kept] / share)) - np.exp(self._log_ratios(np.zeros(1)))
        log_weights = np.log(self._unproposed * share * gains + 1e-12)
        self._unproposed *= math.exp(-1 / parameters.search_memory)
        self._unproposed = max(self._unproposed, parameters.least_unproposed)
        spread = parameters.proposal_yaw_sigma**2 * np.eye(3)
        proposals = motion.initialize(matches.poses[best], spread, matches.floors[best], log_weights)
        covariances = proposals.covariances
        covariances[:, POSITION, POSITION] = self._match_covariance + field.reference_error**2 * np.eye(2)
        covariances[:, POSITION, PASS_ERROR] = covariances[:, PASS_ERROR, POSITION] = (
            -field.reference_error * np.eye(2)
        )
        return proposals

    @property
    def _offset(self) -> Floats:
        return np.array([self._iron.offset.real, self._iron.offset.imag, 0.0])

    def _log_ratios(self, densities: Floats) -> Floats:
        """The log likelihood ratios of poses where matches lie this many times as densely as on average."""
        missed = self._parameters.missed_odds
        ratios: Floats = self._parameters.independence * np.log((missed + densities) / (missed + 1))
        return ratios

    def _update_heading(self, hypotheses: GaussianSum, step: FilterStep, measured: Floats) -> Floats:
        """Compass update against the floor's mean field. The building's own field counts as the error."""
        field, parameters = self._field, self._parameters
        means, covariances, spread = hypotheses.means, hypotheses.covariances, self._stretches.variance**0.5
        new = hypotheses.awaits_field
        means[new, BIAS], covariances[new, BIAS, BIAS] = (
            field.bias + self._offset,
            parameters.bias_sigma**2 * np.eye(3),
        )
        hypotheses.field_modes[new, :, 0] = 1
        gauss_markov(
            means,
            covariances,
            FIELD_ERROR,
            math.exp(-step.length / parameters.anomaly_length / field.correlation_length),
        )
        to_base = turned(np.eye(3), means[:, YAW, None])
        mean = field.floor_means.take(hypotheses.floors, axis=0, mode="clip")
        sensed = np.einsum("nij,nj->ni", to_base, mean + spread * means[:, FIELD_ERROR])
        jacobians = np.zeros((len(means), 3, SIZE))
        jacobians[:, 0, YAW], jacobians[:, 1, YAW] = sensed[:, 1], -sensed[:, 0]
        jacobians[:, :, BIAS], jacobians[:, :, FIELD_ERROR] = np.eye(3), to_base * spread
        residuals = measured - sensed - means[:, BIAS]
        noise = (NOISE**2 + (NOISE_IN_A_TURN * step.motion.yaw) ** 2) * np.eye(2)
        innovation = Innovation(covariances, residuals[:, :2], jacobians[:, :2], noise)
        # The null model's heading is free, so a compass that agrees proves nothing, and can only refute.
        ratios: Floats = -np.clip(
            innovation.distances / parameters.compass_gate - 1, 0, parameters.most_refutation
        )
        innovation.apply(means, covariances, np.exp(ratios))
        return ratios

    def _update_position(self, hypotheses: GaussianSum, matches: StretchMatches, distance: float) -> Floats:
        """Moment-matches each hypothesis over its updates by every match, and by none."""
        field, parameters = self._field, self._parameters
        means, covariances = hypotheses.means, hypotheses.covariances
        gauss_markov(
            means,
            covariances,
            PASS_ERROR,
            math.exp(-distance / parameters.pass_length / field.correlation_length),
        )
        jacobian = np.zeros((2, SIZE))
        jacobian[:, POSITION], jacobian[:, PASS_ERROR] = np.eye(2), field.reference_error * np.eye(2)
        cross = jacobian @ covariances
        spreads = cross @ jacobian.T + self._match_covariance
        inverses = np.linalg.inv(spreads)
        residuals = matches.poses[:, :2] - (means @ jacobian.T)[:, None]
        weighted = residuals @ inverses
        facing = (np.cos(matches.poses[:, 2] - means[:, YAW, None]) - 1) / parameters.match_yaw_sigma**2
        densities = matches.chances * np.exp(facing - (weighted * residuals).sum(axis=2) / 2)
        densities *= np.equal.outer(hypotheses.floors, matches.floors)
        densities *= self._stretches.area / math.tau / np.sqrt(np.linalg.det(spreads))[:, None]
        total = densities.sum(axis=1) + 1 - matches.chances.sum()

        beliefs = densities / (total + parameters.clutter)[:, None]
        combined = np.einsum("nk,nki->ni", beliefs, weighted)
        scatter = (beliefs[..., None] * weighted).swapaxes(1, 2) @ weighted
        scatter -= combined[:, :, None] * combined[:, None]
        means += np.einsum("ni,nij->nj", combined, cross)
        covariances -= (
            cross.swapaxes(1, 2) @ (beliefs.sum(axis=1)[:, None, None] * inverses - scatter) @ cross
        )
        return self._log_ratios(total)
