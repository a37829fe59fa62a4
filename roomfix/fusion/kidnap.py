"""Kidnap detection for a robot whose odometry stands still, or nearly so.

The sensors show another place, and the reported motion cannot explain it. Either something passes the robot,
or the robot was carried. A disturbance ends after an exponentially distributed time, and being elsewhere
does not end, so the log odds of a kidnapping grow linearly for as long as the change lasts.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.results import Fix, Sighting
from roomfix.fusion.steps import Interval
from roomfix.magnetic.field_map import FieldMap

_STILL_M, _STILL_TURN = 0.01, 0.02
"""The jitter of a standing robot's odometry."""
_SETTLING_S = 2.0
"""Seconds for the motors to stop, and for a legged robot to stop swaying."""
_DRIFT_S = 20.0
"""The reference is renewed this often: later than a kidnapping shows, and before a warming sensor drifts."""
_LEVEL_FIELD = 45.0
"""µT. The Earth's horizontal field is nowhere stronger."""


@dataclass(frozen=True)
class KidnapParameters:
    prior_odds: float = 0.01
    """The prior odds that a change which has just begun is a kidnapping and not a disturbance."""
    disturbance_s: float = 1.3
    """A disturbance's mean duration. The odds are even after 6 s, in which a slow passer-by has passed."""
    steady_factor: float = 2.2
    """The odds grow this much faster while the changed field is steady, as that of a passing thing is not."""
    steady_change: float = 0.7
    """µT from one half second to the next: three times the noise of a cheap sensor's mean."""
    least_change: float = 2.0
    """µT. A robot's own electronics change the field by less, once its motors have stopped."""
    motor_change: float = 8.0
    """µT by which the field may change as the motors stop."""
    slope_sigmas: float = 3.0
    """Motion explains a change of up to this many times the usual one over that distance."""
    elsewhere: float = 3.0
    """Metres between the pose and a frame's best match, beyond which the frame shows another place."""
    certainty: float = 0.99
    """The probability that a detected kidnapping is given. The old pose keeps the rest, and may recover."""


class Event(Enum):
    CARRIED = auto()
    RETURNED = auto()
    """The sensors show the old place again, and the robot has not moved."""


class KidnapDetector:
    def __init__(self, field: FieldMap | None, parameters: KidnapParameters) -> None:
        self._parameters = parameters
        self._slope = parameters.slope_sigmas * field.spread / field.correlation_length if field else 0.0
        self._has_map, self.at_rest = field is not None, False
        self._stop: Interval | None = None
        self.reset()

    def reset(self) -> None:
        self._last: Interval | None = None
        self._reference: Interval | None = None
        self._least_change = self._parameters.motor_change
        self._views: set[int] | None = None
        self._field_changed_s = self._view_changed_s = 0.0
        self._view_held_at = math.inf
        self.carried = False

    def feed(self, interval: Interval) -> Event | None:
        if interval.blind:
            self._last = None
            return None
        if not self._stop or _moved(self._stop.end, interval.end):
            self._stop = interval
        self.at_rest = interval.stamp - self._stop.stamp >= _SETTLING_S
        if not self.at_rest:
            self._views, self._view_held_at, self._view_changed_s = None, math.inf, 0.0
        before = self._reference
        if self._has_map and interval.field:
            self._compare_field(interval, self._stop.stamp)
        parameters = self._parameters
        lasted = max(self._field_changed_s, self._view_changed_s) / parameters.disturbance_s
        was_carried, self.carried = self.carried, math.log(parameters.prior_odds) + lasted > 0
        if self.carried == was_carried:
            return None
        if self.carried:
            return Event.CARRIED
        # A change that the odometry has come to explain, as by its drift in yaw, has not ended.
        change = (
            math.dist(before.field, interval.field) if before and before.field and interval.field else 0.0
        )
        return Event.RETURNED if self.at_rest and change <= parameters.least_change else None

    def compare_view(self, sighting: Sighting, fix: Fix) -> None:
        """Takes a frame of a robot at rest, which was at `fix` when it stopped."""
        if self._views is None:
            self._views = {place.view for place in sighting.places}
        best = sighting.places[0]
        shown = next((pose for pose in sighting.poses if pose.chance > 0.5), best)
        elsewhere = shown.floor != fix.floor or shown.pose.distance_to(fix.pose) > self._parameters.elsewhere
        if not (elsewhere and best.chance > 0.5 and best.view not in self._views):
            self._view_held_at = sighting.stamp
        self._view_changed_s = max(sighting.stamp - self._view_held_at, 0.0)

    def _compare_field(self, interval: Interval, stopped_at: float) -> None:
        parameters, reference = self._parameters, self._reference
        last, self._last = self._last, interval
        if reference and self._changed(reference, interval, self._least_change):
            last = last or interval
            steady = not self._changed(last, interval, parameters.steady_change)
            # Only standing counts. While the robot moves, the filter's steps weigh the readings.
            stood = interval.stamp - max(last.stamp, stopped_at)
            self._field_changed_s += stood * (parameters.steady_factor if steady else 1.0)
            return
        self._field_changed_s = 0.0
        if not (reference and self._still_holds(reference, interval, stopped_at)):
            self._reference = interval
            self._least_change = parameters.least_change if self.at_rest else parameters.motor_change

    def _still_holds(self, reference: Interval, now: Interval, stopped_at: float) -> bool:
        """The reference follows the field until the robot has settled, and then only as a sensor drifts."""
        if self.at_rest:
            return reference.stamp - stopped_at >= _SETTLING_S and now.stamp - reference.stamp <= _DRIFT_S
        # One that was taken at rest outlasts a nudge, since the motors will stop again.
        taken_at_rest = self._least_change == self._parameters.least_change
        return taken_at_rest and sum(self._explained(reference, now)) < self._least_change

    def _changed(self, before: Interval, now: Interval, noise: float) -> bool:
        """Whether the field differs by more than `noise` and what the motion between the two explains."""
        assert before.field and now.field
        x, y, z = (after - earlier for earlier, after in zip(before.field, now.field, strict=True))
        by_turning, by_driving = self._explained(before, now)
        return math.hypot(max(math.hypot(x, y) - by_turning, 0.0), z) > noise + by_driving

    def _explained(self, before: Interval, now: Interval) -> tuple[float, float]:
        """µT of change that turning explains in the horizontal field, and that driving explains in any."""
        turn = abs(wrap(now.pose.yaw - before.pose.yaw))
        return turn * _LEVEL_FIELD, self._slope * before.pose.distance_to(now.pose)


def _moved(before: Pose2D, now: Pose2D) -> bool:
    return before.distance_to(now) > _STILL_M or abs(wrap(now.yaw - before.yaw)) > _STILL_TURN
