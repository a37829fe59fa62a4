"""The integrity monitor: the one state machine that decides whether there is a pose to publish.

                 likely                      unconfirmed, or in doubt
    SEARCHING ───────────> TRACKING <───────────────────────────────> COASTING
                              ^          confirmed, and likely           │
                       likely └───────────────── LOST <──────────────────┘ unlikely, or too vague

An unlikely or vague pose is lost from TRACKING too.
"""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools
from roomfix.core.geometry import wrap
from roomfix.core.results import Status
from roomfix.fusion.ekf import POSE, POSITION
from roomfix.fusion.gaussian_sum import GaussianSum


@dataclass(frozen=True)
class IntegrityParameters:
    """Lengths are in the field's correlation lengths, or in metres on a site without a field map."""

    odds_to_publish: float = 50.0
    """The best cluster's odds against all else. The survey measures how much evidence they take."""
    odds_to_publish_at_rest: float = 3.0
    """At rest no more evidence will come, and Nav2 does not move a robot that has no pose."""
    odds_to_keep: float = 1.0
    cluster_radius: float = 3.0
    cluster_turn: float = 1.3
    """Radians. One thing seen from two sides gives two poses, and their mean beats having none."""
    coasting_after: float = 2.0
    least_coasting_m: float = 3.0
    vaguest: float = 2.0
    least_vaguest_m: float = 4.0
    """The width of a room. A vaguer pose is of no use."""


class IntegrityMonitor:
    def __init__(self, correlation_length: float, parameters: IntegrityParameters) -> None:
        self.status = Status.SEARCHING
        self.best: GaussianSum | None = None
        """The published hypothesis: the best cluster, moment-matched. None while searching or lost."""
        self.cause = NO_MATCH
        """Why there is none."""
        self._parameters = parameters
        self._radius = parameters.cluster_radius * correlation_length
        self._coasting_after = max(
            parameters.least_coasting_m, parameters.coasting_after * correlation_length
        )
        self._vaguest = max(parameters.least_vaguest_m, parameters.vaguest * correlation_length)

    def update(self, hypotheses: GaussianSum, at_rest: bool) -> None:
        """`hypotheses` has the likeliest first."""
        if not len(hypotheses):
            self._withhold(NO_MATCH)
            return
        parameters, members = self._parameters, self._near(hypotheses, hypotheses)
        # A published pose may have been split into hypotheses that are each narrower than it.
        before = self._near(hypotheses, self.best) if self.best else np.zeros_like(members)
        members |= before & before[0]
        cluster = hypotheses[members]
        best = cluster.moment_matched(np.zeros(len(cluster), int)) if len(cluster) > 1 else cluster
        competitors = float(np.logaddexp.reduce(hypotheses.log_weights[~members], initial=-math.inf))
        log_odds = best.log_odds - float(np.logaddexp(competitors, 0.0))
        if before[0]:
            needed = parameters.odds_to_keep
        else:
            needed = parameters.odds_to_publish_at_rest if at_rest else parameters.odds_to_publish

        if log_odds <= math.log(needed):
            self._withhold(AMBIGUOUS if competitors > 0 else NO_MATCH)
        elif best.variances[0, POSITION].sum() > self._vaguest**2:
            self._withhold(VAGUE)
        else:
            in_doubt = not at_rest and log_odds < math.log(parameters.odds_to_publish)
            coasts = in_doubt or best.unconfirmed[0] > self._coasting_after
            self.status, self.best, self.cause = Status.COASTING if coasts else Status.TRACKING, best, ""

    def _withhold(self, cause: str) -> None:
        self.status = Status.SEARCHING if self.status is Status.SEARCHING else Status.LOST
        self.best, self.cause = None, cause

    def _near(self, hypotheses: GaussianSum, centre: GaussianSum) -> Bools:
        """Which hypotheses have about the same pose as the first hypothesis of `centre`."""
        east, north, turn = (hypotheses.means[:, POSE] - centre.means[0, POSE]).T
        reach = self._radius + 2 * math.sqrt(centre.variances[0, POSITION].sum())
        near: Bools = (np.hypot(east, north) < reach) & (np.abs(wrap(turn)) < self._parameters.cluster_turn)
        near &= hypotheses.floors == centre.floors[0]
        return near


NO_MATCH = "the readings match no surveyed place well enough"
AMBIGUOUS = "the readings match several places"
VAGUE = "nothing has confirmed the pose for too long"
