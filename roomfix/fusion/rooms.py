"""A discrete Bayes filter over the rooms, whose answer changes with hysteresis."""

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.results import UNKNOWN, Fix, Sighting
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory

# Sigma points of the position, in standard deviations, and their weights.
_PROBES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]]) * 1.2
_PROBE_WEIGHTS = np.array([4, 2, 2, 2, 2, 1, 1, 1, 1]) / 16


@dataclass(frozen=True)
class RoomFilterParameters:
    decay_time: float = 8.0
    """Seconds that a room stays likely without being seen. A design choice."""
    correlation_time: float = 0.7
    """Seconds within which frames repeat each other's mistakes. From a sweep."""
    unknown_likelihood: float = 0.85
    """The probability that a frame called `unknown` shows no surveyed room, as the survey sets it."""
    frame_outliers: float = 0.05
    pose_outliers: float = 0.01
    """The uniform probability that is added to a frame's and to the pose's rooms. A design choice."""
    through_doors: float = 1.5
    """The same for a frame beside a pose, since a camera sees the next room through a door. From a sweep."""
    least_probability: float = 0.4
    """Below it, no room is named. A design choice."""
    switch_odds: float = 1.5
    """Another answer must be this many times as likely as the current one to replace it. From a sweep."""
    dwell_time: float = 1.0
    """Seconds for which an answer stands at least, so that a door changes the room once. A design choice."""


_PARAMETERS = RoomFilterParameters()


class RoomFilter:
    def __init__(self, rooms: tuple[str, ...], trajectory: SurveyTrajectory | None) -> None:
        self._names, self._trajectory = (*rooms, UNKNOWN), trajectory
        self._uniform = np.full(len(self._names), 1 / len(self._names))
        self._belief, self._stamp = self._uniform, -math.inf
        self._newest = self._uniform
        self._surveyed = 1.0
        """The recent frames' mean probability of showing a surveyed room."""
        self._answer, self._answered_at = len(rooms), -math.inf
        self._inside: tuple[Fix, Floats] | None = None

    def see(self, sighting: Sighting) -> None:
        if len(sighting.scores) != len(self._names) - 1 or sighting.stamp <= self._stamp:
            return
        unknown = _PARAMETERS.unknown_likelihood if sighting.room == UNKNOWN else 0.0
        likelihood = self._newest = np.append((1 - unknown) * sighting.scores, unknown)
        worth = min((sighting.stamp - self._stamp) / _PARAMETERS.correlation_time, 1.0)
        belief = (
            self._decayed(sighting.stamp) * (likelihood + _PARAMETERS.frame_outliers * self._uniform) ** worth
        )
        self._belief, self._stamp = belief / belief.sum(), sighting.stamp
        # An unsurveyed room resembles the same surveyed one in every frame, so this doubt is averaged.
        surveyed = min(sighting.confidence / max(sighting.scores.max(), 1e-9), 1.0)
        self._surveyed += worth / 2 * (surveyed - self._surveyed)

    def room(self, stamp: float, fix: Fix | None) -> tuple[str, float]:
        """The room's name and its probability. Stamps must not decrease."""
        unknown = len(self._names) - 1
        if not unknown:
            return UNKNOWN, 0.0
        belief, surveyed = self._decayed(stamp), self._surveyed
        if fix and self._trajectory:
            shares = self._shares_at(fix, self._trajectory)
            belief = shares.sum() * self._by_pose(stamp, shares) + (1 - shares.sum()) * belief
            surveyed = max(surveyed, shares.sum())
        if stamp - self._answered_at >= _PARAMETERS.dwell_time:
            answer = self._choose(belief)
            if answer != self._answer:
                self._answer, self._answered_at = answer, stamp
        if self._answer == unknown:
            return UNKNOWN, 0.0
        return self._names[self._answer], float(surveyed * belief[self._answer])

    def _by_pose(self, stamp: float, shares: Floats) -> Floats:
        """Combines the pose with only the newest frame. The belief would count the past twice, and lag."""
        is_recent = stamp - self._stamp <= _PARAMETERS.correlation_time
        frame = (self._newest if is_recent else self._uniform) + _PARAMETERS.through_doors * self._uniform
        odds: Floats = frame * (shares + _PARAMETERS.pose_outliers * self._uniform)
        odds /= odds.sum()
        return odds

    def _choose(self, belief: Floats) -> int:
        unknown, best, current = len(belief) - 1, int(belief.argmax()), belief[self._answer]
        least = max(_PARAMETERS.least_probability, 1.2 * self._uniform[0])
        is_beaten = belief[best] > _PARAMETERS.switch_odds * current
        has_decayed = belief[best] < (least + self._uniform[0]) / 2
        if self._answer != unknown and not (is_beaten or has_decayed):
            return self._answer
        return best if belief[best] >= least else unknown

    def _decayed(self, stamp: float) -> Floats:
        kept = math.exp(min(self._stamp - stamp, 0.0) / _PARAMETERS.decay_time)
        decayed: Floats = kept * self._belief + (1 - kept) * self._uniform
        return decayed

    def _shares_at(self, fix: Fix, trajectory: SurveyTrajectory) -> Floats:
        """Each room's share of the position's distribution. The part far from the trajectory is left out."""
        # Well inside a room, the answer cannot change before the next point of the survey's path.
        if (last := self._inside) and last[0].floor == fix.floor:
            grown = fix.covariance[0, 0] + fix.covariance[1, 1] > 2 * last[0].covariance[:2, :2].trace()
            if not grown and last[0].pose.distance_to(fix.pose) < SPACING_M:
                return last[1]
        probes = np.array(fix.pose[:2]) + _PROBES @ np.linalg.cholesky(fix.covariance[:2, :2]).T
        rooms = trajectory.rooms_at(probes, fix.floor)
        shares: Floats = np.bincount(rooms[rooms >= 0], _PROBE_WEIGHTS[rooms >= 0], len(self._names)) + 0.0
        self._inside = (fix, shares) if shares.max() == 1 else None
        return shares
