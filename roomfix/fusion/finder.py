"""Turns the recent trail of field readings into hypotheses, each with the odds that the trail gives it."""

import math
from collections import deque

import numpy as np

from roomfix.fusion.anywhere import BIAS_SIGMA
from roomfix.fusion.bank import Bank
from roomfix.fusion.births import born
from roomfix.fusion.field_update import Feeling, feel
from roomfix.fusion.mixture import thinned
from roomfix.fusion.strides import Stride
from roomfix.fusion.ways import Ways
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.search import TrailSearch
from roomfix.motion.noise import MotionNoise

_SHORTEST_GRAINS, _LONGEST_GRAINS, _EVERY_GRAINS = 1.5, 6.0, 1.0
_MOST_STRIDES = 120
_YAW_SIGMA = 0.1


class Finder:
    def __init__(self, field: FieldMap, ways: Ways | None) -> None:
        self._ways = ways
        self._field, self._search = field, TrailSearch(field, BIAS_SIGMA)
        self._trail: deque[tuple[Stride, Feeling]] = deque()
        self._length = self._since_search = 0.0

    def forget(self, but: int = 0) -> None:
        """Drops the trail but for its last strides."""
        while len(self._trail) > but:
            self._length -= self._trail.popleft()[0].length

    def add(self, stride: Stride, feeling: Feeling) -> None:
        self._trail.append((stride, feeling))
        self._length += stride.length
        self._since_search += stride.length
        while self._length > _LONGEST_GRAINS * self._field.grain or len(self._trail) > _MOST_STRIDES:
            self._length -= self._trail.popleft()[0].length

    def find(self, noise: MotionNoise) -> Bank:
        """Nothing, unless the trail is long enough and has grown since the last search."""
        field, search = self._field, self._search
        if self._length < _SHORTEST_GRAINS * field.grain or self._since_search < _EVERY_GRAINS * field.grain:
            return Bank.empty()
        self._since_search = 0.0
        poses = np.array([stride.pose for stride, _ in self._trail])
        poses[:, :2] *= noise.scale
        found = search.propose(poses, np.array([feeling.field for _, feeling in self._trail]))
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
            feel(bank, feeling, field)
        return thinned(bank)
