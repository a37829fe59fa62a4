"""The default method: field and camera propose poses, EKFs track them, and the best supported wins."""

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.results import Fix, Sighting
from roomfix.fusion.bank import Bank
from roomfix.fusion.births import born, forget_motion
from roomfix.fusion.doubt import Doubt
from roomfix.fusion.gaps import Bridge
from roomfix.fusion.leader import find_leader
from roomfix.fusion.maps import Maps
from roomfix.fusion.mixture import thinned, with_newcomers
from roomfix.fusion.rough_sense import RoughSense
from roomfix.fusion.sense import SUREST, Sense
from roomfix.fusion.sharp_sense import SharpSense
from roomfix.fusion.state import POSE, SCALE
from roomfix.fusion.strides import Stride
from roomfix.fusion.view_update import Glance, Glancer, look
from roomfix.fusion.wall_update import measure_wall
from roomfix.motion.odometer import Source

_SEARCH_BELOW = 20.0
_MOST_BACKING = 5.0
_STRIDE_WITHOUT_FIELD_M = 0.25


class Tracker:
    def __init__(self, maps: Maps) -> None:
        self._maps, self._bank = maps, Bank.empty()
        self._leader: Bank | None = None
        self._noise = maps.motion.odometry
        self._at_rest = self._blind = False
        self._glancer, self._bridge = Glancer(), Bridge()
        self.stride_length, self._grain = _STRIDE_WITHOUT_FIELD_M, 1.0
        self._blur = maps.motion.reference_error
        self._least_odds, self._surest = 0.0, SUREST
        self._sense: Sense | None = None
        if field := maps.field:
            self._sense = (
                RoughSense(field, field.stretches) if field.stretches else SharpSense(field, maps.ways)
            )
            self._least_odds, self._surest = self._sense.least_odds, self._sense.surest
            self.stride_length, self._grain = field.stride, field.grain
            self._blur = max(self._blur, field.blur)
        self._doubt = Doubt(maps.field, self._grain)

    @property
    def coasting(self) -> bool:
        return self._leader is not None and self._doubt.coasts(self._leader)

    def fix(self, since: Pose2D) -> Fix | None:
        """The published pose, `since` further than the last stride."""
        return self._fix(self._leader, 0, since) if self._leader else None

    def hypotheses(self, since: Pose2D) -> list[Fix]:
        weights = self._bank.probabilities()
        return [self._fix(self._bank, index, since, float(weight)) for index, weight in enumerate(weights)]

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None:
        self._bridge.forget()
        floors = np.flatnonzero(floor_chances)
        odds = self._surest + np.log(floor_chances[floors])
        self._bank = self._born(np.tile(pose, (len(floors), 1)), covariance, floors, odds)
        self._doubt.end_rest()
        self._settle()

    def advance(self, stride: Stride) -> None:
        self._bank, stride = self._bridge.cross(self._bank, stride)
        self._blind, self._at_rest = stride.source is Source.NONE, stride.still
        noise = self._maps.motion.of(stride.source, stride.walking)
        if not self._blind and noise is not self._noise:
            self._noise = noise
            forget_motion(self._bank, noise)
        self._bank.move(stride, self._noise)
        if self._leader:
            self._leader.move(stride, self._noise)
        if stride.still:
            self._stand(stride)
        else:
            self._doubt.end_rest()
            self._doubt.wear_out(self._bank, self._leader, stride)
            self._follow_ways(stride)
            if self._sense:
                self._feel(stride, self._sense)
        self._settle()

    def see(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None:
        model = self._maps.views
        if not model or not sighting.places:
            return
        if self._at_rest:
            self._doubt.see_at_rest(sighting, self.fix(Pose2D()))
        if glance := self._glancer.glance(sighting, taken_at, since, self._blind):
            look(self._bank, glance, model)
            odds = np.log(glance.chances / (1 - glance.chances.sum()))
            if not self._leader:
                odds += self._backing_by_room(sighting, glance)
            proposed = self._born(glance.poses, glance.covariances(model), glance.floors, odds)
            self._bank = with_newcomers(self._bank, proposed)
            self._settle()

    def measure(self, reading: RangeReading, since: Pose2D, blur: Pose2D) -> None:
        if self._maps.walls and len(self._bank):
            measure_wall(self._bank, reading, self._maps.walls, since, blur)
            self._settle()

    def _born(self, poses: Floats, covariances: Floats, floors: Ints, odds: Floats) -> Bank:
        return born(poses, covariances, floors, odds, self._noise, self._maps.field)

    def _backing_by_room(self, sighting: Sighting, glance: Glance) -> Floats | float:
        """Log odds for each place that lies in the room which the frame shows."""
        rooms, ground = self._maps.rooms, self._maps.ground
        if not ground or len(rooms) < 2 or sighting.room not in rooms:
            return 0.0
        inside = ground.rooms_at(glance.poses[:, :2], glance.floors) == rooms.index(sighting.room)
        backing: Floats = inside * -np.log(max(1 - sighting.confidence, 1 / _MOST_BACKING))
        return backing

    def _follow_ways(self, stride: Stride) -> None:
        bank = self._bank
        if self._maps.ways and len(bank):
            best = bank.odds.max()
            self._maps.ways.guide(bank, stride)
            if self._leader or isinstance(self._sense, RoughSense):
                # Leaving the surveyed ways is no reason to think that the robot was carried off, and
                # beside a rough map's weak evidence their pull would decide whether it is here at all.
                bank.odds += best - bank.odds.max()

    def _feel(self, stride: Stride, sense: Sense) -> None:
        if self._blind or stride.broken:
            sense.forget()
            return
        if stride.field is None:
            sense.skip(stride)
            return
        felt = sense.feel(self._bank, stride, stride.field)
        self._bank = felt.bank
        if self._leader and len(self._bank):
            self._doubt.weather(felt, self._leader, sense)
        # Off the map nothing refutes a wrong pose, so only a better one can end it.
        if not self._leader or self.coasting or self._bank.odds.max(initial=0.0) < _SEARCH_BELOW:
            self._bank = with_newcomers(self._bank, sense.find(self._noise))

    def _stand(self, stride: Stride) -> None:
        if self._doubt.sets_aside(stride, self._bank, self.fix(Pose2D())):
            self._bank, self._leader, self._glancer = Bank.empty(), None, Glancer()
            if self._sense:
                self._sense.forget()
        elif bank := self._doubt.taken_back():
            self._bank = bank

    def _settle(self) -> None:
        self._bank = thinned(self._bank)
        self._bank.odds -= self._bank.odds.max(initial=self._surest) - self._surest
        self._leader = find_leader(self._bank, self._grain, self._leader, self._at_rest, self._least_odds)

    def _fix(self, bank: Bank, index: int, since: Pose2D, weight: float = 1.0) -> Fix:
        x, y, yaw, scale = bank.means[index, : SCALE + 1].tolist()
        pose = Pose2D(x, y, yaw).compose(Pose2D(since.x * scale, since.y * scale, since.yaw))
        floor = int(bank.floors[index])
        blur = np.diag([1, 1, 0]) * self._blur**2
        return Fix(pose, bank.covariances[index, POSE, POSE] + blur, floor, self._maps.floors[floor], weight)
