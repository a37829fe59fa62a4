"""The field on a rough map: each stretch walked is matched against the survey's passes.

A match is judged by how much likelier it makes a pose than the site as a whole. In another building the
matches fall anywhere, so no pose gains for long.
"""

from collections import deque

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.core.track import travelled
from roomfix.fusion.bank import Bank
from roomfix.fusion.births import born
from roomfix.fusion.rough_update import evidence, follow, match_covariance, take_bearing
from roomfix.fusion.sense import Felt
from roomfix.fusion.state import BIAS, PASS_ERROR, POSITION
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.hard_iron import HardIron
from roomfix.magnetic.stretches import Matches, Stretches
from roomfix.motion.noise import MotionNoise

_EVERY_GRAINS = 0.8
_MOST_STRIDES = 60
_MOST_BIRTHS = 15
_YAW_SIGMA = 0.2
_STILL_UNFOUND, _CARRIED = 0.6, 0.02
"""The share of the unfound poses that a search leaves so, and the least that it comes to."""


class RoughSense:
    least_odds, surest = 0.0, 15.0

    def __init__(self, field: FieldMap, stretches: Stretches) -> None:
        self._field, self._stretches = field, stretches
        self._iron = HardIron(stretches.variance / 4 / field.grain)
        self._trail: deque[Floats] = deque(maxlen=_MOST_STRIDES)
        self._matches: Matches | None = None
        self._since_match, self._unfound = 0.0, 1.0

    def forget(self, but: int = 0) -> None:
        while len(self._trail) > but:
            self._trail.popleft()

    def skip(self, stride: Stride) -> None:
        self.forget()

    def feel(self, bank: Bank, stride: Stride, measured: Floats) -> Felt:
        field, before = self._field, bank.odds.copy()
        self._trail.append(np.array([*stride.pose, *(measured - field.bias)]))
        self._iron.feed(complex(*self._trail[-1][3:5]), stride.pose.yaw, stride.length)
        self._since_match += stride.length
        take_bearing(bank, stride, measured, field, self._stretches.variance)
        self._matches = self._match() if self._since_match >= _EVERY_GRAINS * field.grain else None
        if self._matches:
            follow(bank, self._matches, self._since_match, field, self._stretches.area)
            self._since_match, self._unfound = 0.0, max(self._unfound * _STILL_UNFOUND, _CARRIED)
        return Felt(bank, before, jumped=False)

    def find(self, noise: MotionNoise) -> Bank:
        field, matches = self._field, self._matches
        if not matches:
            return Bank.empty()
        # The best match in each cell stands for the others there.
        side = 2.5 * field.blur
        cells = np.column_stack([matches.poses[:, :2] // side, matches.floors])
        _, best, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        chances = np.bincount(cell.ravel(), matches.chances)
        kept = np.argsort(-chances)[:_MOST_BIRTHS]
        best, share = best[kept], min(side**2 / self._stretches.area, 1.0)
        gains = np.exp(evidence(chances[kept] / share)) - np.exp(evidence(np.zeros(1)))
        odds = np.log(self._unfound / _STILL_UNFOUND * share * gains + 1e-12)
        bank = born(matches.poses[best], _YAW_SIGMA**2 * np.eye(3), matches.floors[best], odds, noise, field)
        covariances = bank.covariances
        covariances[:, POSITION, POSITION] = match_covariance(field) + field.blur**2 * np.eye(2)
        covariances[:, POSITION, PASS_ERROR] = covariances[:, PASS_ERROR, POSITION] = -field.blur * np.eye(2)
        bank.means[:, BIAS] += self._offset
        return bank

    @property
    def _offset(self) -> Floats:
        return np.array([self._iron.offset.real, self._iron.offset.imag, 0.0])

    def _match(self) -> Matches | None:
        poses, fields = np.hsplit(np.array(self._trail), 2)
        way = travelled(poses)
        if way[-1] < 0.9 * self._stretches.length:
            return None
        return self._stretches.match(way, poses, turned(fields - self._offset, poses[:, 2]))
