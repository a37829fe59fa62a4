"""The field on a sharp map: it weighs each hypothesis, and its recent trail proposes new ones."""

import math
from collections import deque

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.fusion.anywhere import BIAS_SIGMA, Anywhere
from roomfix.fusion.bank import Bank
from roomfix.fusion.births import born
from roomfix.fusion.field_update import Feeling, feel
from roomfix.fusion.mixture import narrowed, thinned
from roomfix.fusion.sense import SUREST, Felt
from roomfix.fusion.strides import Stride
from roomfix.fusion.ways import Ways
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.search import TrailSearch
from roomfix.motion.noise import MotionNoise

_SHORTEST_GRAINS, _LONGEST_GRAINS, _EVERY_GRAINS = 1.5, 6.0, 1.0
_MOST_STRIDES = 120
_YAW_SIGMA = 0.1
_LEAST_ODDS = 9.0


class SharpSense:
    def __init__(self, field: FieldMap, ways: Ways | None) -> None:
        # A sharp map proves a right pose within a stride or two. A vague one refutes it by chance.
        self.least_odds, self.surest = _LEAST_ODDS * field.trust**2, SUREST / field.trust**2
        self._ways, self._anywhere = ways, Anywhere(field)
        self._field, self._search = field, TrailSearch(field, BIAS_SIGMA)
        self._trail: deque[tuple[Stride, Feeling | None]] = deque()
        self._length = self._since_search = 0.0

    def forget(self, but: int = 0) -> None:
        while len(self._trail) > but:
            self._length -= self._trail.popleft()[0].length

    def feel(self, bank: Bank, stride: Stride, measured: Floats) -> Felt:
        feeling = Feeling.of(stride, measured, self._field, self._anywhere)
        self._add(stride, feeling)
        bank = narrowed(bank, self._field.grain / 3)
        before = bank.odds.copy()
        if len(bank):
            feel(bank, feeling, self._field)
        return Felt(bank, before, feeling.rival.startled)

    def skip(self, stride: Stride) -> None:
        self._add(stride, None)

    def _add(self, stride: Stride, feeling: Feeling | None) -> None:
        self._trail.append((stride, feeling))
        self._length += stride.length
        self._since_search += stride.length
        while self._length > _LONGEST_GRAINS * self._field.grain or len(self._trail) > _MOST_STRIDES:
            self._length -= self._trail.popleft()[0].length

    def find(self, noise: MotionNoise) -> Bank:
        """Nothing, unless the trail is long enough and has grown since the last search."""
        field, search = self._field, self._search
        length = sum(stride.length for stride, feeling in self._trail if feeling)
        if length < _SHORTEST_GRAINS * field.grain or self._since_search < _EVERY_GRAINS * field.grain:
            return Bank.empty()
        self._since_search = 0.0
        while not self._trail[0][1]:
            self.forget(but=len(self._trail) - 1)
        poses = np.array([stride.pose for stride, feeling in self._trail if feeling])
        poses[:, :2] *= noise.scale
        found = search.propose(poses, np.array([feeling.field for _, feeling in self._trail if feeling]))
        sigmas = np.array([search.spacing, search.spacing, _YAW_SIGMA])
        # Before any reading, each has the share of all poses that its spread covers.
        share = math.tau**1.5 * sigmas.prod() / (search.area * math.tau)
        odds = np.full(len(found.floors), math.log(min(share, 1.0)))
        bank = born(found.poses, np.diag(sigmas**2), found.floors, odds, noise, field)
        for number, (stride, feeling) in enumerate(self._trail):
            if number:
                bank.move(stride, noise)
                if self._ways:
                    self._ways.guide(bank, stride)
            if feeling:
                feel(bank, feeling, field)
        return thinned(bank)
