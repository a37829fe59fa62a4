"""The room over time: sightings steady each other, and the pose steadies them."""

import math

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.results import UNKNOWN, Fix, Sighting
from roomfix.maps.ground import Ground

_STAY_S = 8.0
"""How long a room stays likely without being seen."""
_INDEPENDENT_S = 0.7
"""Frames closer in time than this repeat each other's mistakes."""
_NAMED_ABOVE = 0.4
_PROBES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [1, -1], [-1, 1], [-1, -1]]) * 1.2
_PROBE_WEIGHTS = np.array([4, 2, 2, 2, 2, 1, 1, 1, 1]) / 16


class RoomFilter:
    def __init__(self, rooms: tuple[str, ...], ground: Ground | None) -> None:
        self._names, self._ground = (*rooms, UNKNOWN), ground
        self._even = np.full(len(self._names), 1 / len(self._names))
        self._belief, self._stamp = self._even, -math.inf

    def see(self, sighting: Sighting) -> None:
        if len(sighting.scores) != len(self._names) - 1 or sighting.stamp <= self._stamp:
            return
        scores = np.append(sighting.scores, 0.0)
        if sighting.room == UNKNOWN:
            scores = np.append(0.4 * sighting.scores, 0.6)
        worth = min((sighting.stamp - self._stamp) / _INDEPENDENT_S, 1.0)
        belief = self._faded(sighting.stamp) * (scores + 0.05 * self._even) ** worth
        self._belief, self._stamp = belief / belief.sum(), sighting.stamp

    def room(self, stamp: float, fix: Fix | None) -> tuple[str, float]:
        if len(self._names) == 1:
            return UNKNOWN, 0.0
        belief = self._faded(stamp)
        if fix and self._ground:
            # A camera that looks through a door sees the next room, so the pose has the larger say.
            belief = np.sqrt(belief + 0.2 * self._even) * (
                self._by_pose(fix, self._ground) + 0.01 * self._even
            )
            belief = belief / belief.sum()
        best = int(belief.argmax())
        if belief[best] < max(_NAMED_ABOVE, 1.2 * self._even[0]):
            return UNKNOWN, 0.0
        return self._names[best], float(belief[best])

    def _faded(self, stamp: float) -> Floats:
        kept = math.exp(min(self._stamp - stamp, 0.0) / _STAY_S)
        faded: Floats = kept * self._belief + (1 - kept) * self._even
        return faded

    def _by_pose(self, fix: Fix, ground: Ground) -> Floats:
        probes = np.array(fix.pose[:2]) + _PROBES @ np.linalg.cholesky(fix.covariance[:2, :2]).T
        rooms = ground.rooms_at(probes, fix.floor)
        shares: Floats = np.bincount(rooms[rooms >= 0], _PROBE_WEIGHTS[rooms >= 0], len(self._names)) + 0.0
        shares += (1 - shares.sum()) * self._even
        return shares
