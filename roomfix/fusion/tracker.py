"""The default method: the field and the camera propose poses, EKFs track them, and the best supported wins."""

import math

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.results import Fix, Sighting
from roomfix.fusion.anywhere import Anywhere
from roomfix.fusion.bank import Bank
from roomfix.fusion.births import born, forget_motion
from roomfix.fusion.field_update import Feeling, feel
from roomfix.fusion.finder import Finder
from roomfix.fusion.maps import Maps
from roomfix.fusion.mixture import around, narrowed, pooled, thinned, with_newcomers
from roomfix.fusion.state import POSE, POSITION, SCALE
from roomfix.fusion.strides import Stride
from roomfix.fusion.view_update import Glance, look
from roomfix.fusion.wall_update import measure_wall
from roomfix.motion.odometer import Source

_SUREST = 30.0
"""Log odds are capped here, because the robot may be carried off at any time."""
_SEARCH_BELOW = 20.0
_TO_PUBLISH, _TO_KEEP = 0.98, 0.5
_VAGUEST_M = 4.0
_COASTING_M = 3.0


class Tracker:
    def __init__(self, maps: Maps) -> None:
        self._maps, self.bank = maps, Bank.empty()
        self._source, self._noise = Source.ODOMETRY, maps.motion.odometry
        self._leader: Bank | None = None
        self._grain = maps.field.grain if maps.field else 1.0
        self._blur = max(maps.motion.reference_error, maps.field.blur if maps.field else 0.0)
        if maps.field:
            self._anywhere, self._finder = Anywhere(maps.field), Finder(maps.field, maps.ways)
        self._last_view = Pose2D(math.inf)

    @property
    def stride_length(self) -> float:
        return self._maps.field.stride if self._maps.field else 0.25

    @property
    def coasting(self) -> bool:
        return self._leader is not None and self._leader.unconfirmed[0] > max(_COASTING_M, 2 * self._grain)

    def fix(self, since: Pose2D) -> Fix | None:
        """The published pose, `since` further than the last stride."""
        return self._fix(self._leader, 0, since) if self._leader else None

    def hypotheses(self, since: Pose2D) -> list[Fix]:
        weights = self.bank.probabilities()
        return [self._fix(self.bank, index, since, float(weight)) for index, weight in enumerate(weights)]

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None:
        floors = np.flatnonzero(floor_chances)
        odds = _SUREST + np.log(floor_chances[floors])
        self.bank = born(
            np.tile(pose, (len(floors), 1)), covariance, floors, odds, self._noise, self._maps.field
        )
        self._settle()

    def advance(self, stride: Stride) -> None:
        if stride.source not in (self._source, Source.NONE):
            motion, self._source = self._maps.motion, stride.source
            self._noise = motion.steps if stride.source is Source.STEPS else motion.odometry
            forget_motion(self.bank, self._noise)
        self.bank.move(stride, self._noise)
        if self._maps.ways and len(self.bank) and not stride.still:
            best = self.bank.odds.max()
            self._maps.ways.guide(self.bank, stride)
            if self._leader:
                # Leaving the surveyed ways is no reason to think that the robot was carried off.
                self.bank.odds += best - self.bank.odds.max()
        field = self._maps.field
        if field and not stride.still:
            if stride.field is None or stride.source is Source.NONE:
                self._finder.forget()
            else:
                feeling = Feeling.of(stride, stride.field, field, self._anywhere)
                self._finder.add(stride, feeling)
                if len(self.bank):
                    self.bank = narrowed(self.bank, self._grain / 3)
                    feel(self.bank, feeling, field)
                if self.bank.odds.max(initial=0.0) < _SEARCH_BELOW:
                    self.bank = with_newcomers(self.bank, self._finder.find(self._noise))
        self._settle()

    def see(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None:
        model = self._maps.views
        if not model or not sighting.places:
            return
        distance = min(taken_at.distance_to(self._last_view), 100.0)
        if distance < 0.1:
            return
        self._last_view = taken_at
        glance = Glance.of(sighting.places, since, model, distance, min(distance / 0.7, 1.0), True)
        look(self.bank, glance, model)
        odds = np.log(glance.chances / (1 - glance.chances.sum()))
        newcomers = born(
            glance.poses, glance.covariances(model.sigmas), glance.floors, odds, self._noise, self._maps.field
        )
        self.bank = with_newcomers(self.bank, newcomers)
        self._settle()

    def measure(self, reading: RangeReading, since: Pose2D, blur: Pose2D) -> None:
        if self._maps.walls and len(self.bank):
            measure_wall(self.bank, reading, self._maps.walls, since, blur)
            self._settle()

    def _settle(self) -> None:
        bank = self.bank = thinned(self.bank)
        needed, self._leader = _TO_KEEP if self._leader else _TO_PUBLISH, None
        if not len(bank):
            return
        bank.odds -= max(bank.odds[0] - _SUREST, 0.0)
        spread = math.sqrt(bank.variances[0, POSITION].sum())
        agreeing = around(bank, 0, 3 * self._grain + 2 * spread)
        if bank.probabilities()[agreeing].sum() > needed:
            leader = pooled(bank[agreeing], np.zeros(agreeing.sum(), int))
            if leader.variances[0, POSITION].sum() < max(_VAGUEST_M, 2 * self._grain) ** 2:
                self._leader = leader

    def _fix(self, bank: Bank, index: int, since: Pose2D, weight: float = 1.0) -> Fix:
        x, y, yaw, scale = bank.means[index, : SCALE + 1].tolist()
        pose = Pose2D(x, y, yaw).compose(Pose2D(since.x * scale, since.y * scale, since.yaw))
        floor = int(bank.floors[index])
        blur = np.diag([1, 1, 0]) * self._blur**2
        return Fix(pose, bank.covariances[index, POSE, POSE] + blur, floor, self._maps.floors[floor], weight)
