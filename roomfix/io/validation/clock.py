"""Clock synchronization: puts every sensor's stamps on one clock, that of the leading sensor.

Each sensor's clock is a state machine, which only the methods of `_SensorClock` change:

                     a stamp fits the leader's clock
        UNVERIFIED ──────────────────────────────────> SYNCHRONIZED
            │    ^─────────────────────────────────────  │     ^
            │      a zero stamp, or the leader jumps     │     │ a stamp
            │                                            v     │ fits again
            └─────────────────────────────────────────> FOREIGN
                   several stamps are steadily far off

A stamp that does not fit is held as a suspect and its message is dropped, so one wild stamp changes no state.
When time itself begins anew, as in a looped bag, a new epoch begins.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from roomfix.io.roles import SENSORS, Role
from roomfix.io.validation.findings import FindingLog

LEADERS = (*SENSORS, Role.REFERENCE)
"""The sensors that may set the clock, in order of preference. The first of them that has been heard leads.

Odometry comes first, since `map` to `odom` must be on its clock.
"""

JUMP = 1.0
"""Seconds by which a stamp may differ from the expected one without being suspect."""
OTHER_CLOCK = 5.0
"""Seconds that no delay explains."""
_JITTER = 0.25
"""Seconds by which arrivals vary where no queue is backed up."""
_STEADY = 50
"""Late messages in a row that make a delay worth reporting."""
_JITTER_DECAY = 0.98
"""The jitter's decay with each message, so that a burst is remembered for some 50 of them."""
_FEWEST_SUSPECTS, _MOST_SUSPECTS = 3, 1000
_INSTANT = 1e-6
_SYNCHRONIZE = "synchronize the clocks, and give every node the same use_sim_time"
_LOOPED = "time ran backwards, as in a looped bag"


class _Sync(Enum):
    UNVERIFIED = auto()
    """Its next stamp is checked against the leader's clock, and not against its own last one."""
    SYNCHRONIZED = auto()
    """Its stamps are used as they come, less a known offset."""
    FOREIGN = auto()
    """It has a clock of its own, so times of arrival replace its stamps."""


@dataclass(slots=True)
class _SensorClock:
    state: _Sync = _Sync.UNVERIFIED
    stamp: float = -math.inf
    """The time that its last message was given."""
    received_at: float = -math.inf
    offset: float = 0.0
    """How far its clock was set forward while the others' ran on."""
    offset_sigma: float = 0.0
    """The jitter when `offset` was measured."""
    is_result: bool = False
    """Its messages are another node's results, and so are late by as long as that node took."""
    late: int = 0
    """How many messages in a row were late."""
    suspects: list[float] = field(default_factory=list)
    """How far ahead each stamp was since the last that was accepted."""
    suspect_since: float = math.nan
    jitter: float = 0.0
    """By how much the waits between arrivals have differed lately. A message may be late by as much."""
    _heard_at: float = math.nan
    _wait: float = math.nan

    def hear(self, received_at: float, is_result: bool) -> None:
        wait = received_at - self._heard_at
        change, self._wait, self._heard_at = abs(wait - self._wait), wait, received_at
        # A larger change is a dropout, and no queue.
        self.jitter = max(_JITTER_DECAY * self.jitter, change if change < JUMP else 0.0)
        self.is_result = is_result

    def continues(self, stamp: float, received_at: float) -> bool:
        """Whether this stamp follows its last one about as the times of arrival do."""
        step, waited = stamp - self.offset - self.stamp, max(received_at - self.received_at, 0)
        return self.state is _Sync.SYNCHRONIZED and 0 < step <= waited + JUMP

    def suspect(self, ahead: float, received_at: float) -> None:
        if not self.suspects:
            self.suspect_since = received_at
        self.suspects.append(ahead)
        del self.suspects[:-_MOST_SUSPECTS]

    def synchronize(self, stamp: float, received_at: float) -> None:
        self._enter(_Sync.SYNCHRONIZED, stamp, received_at)

    def use_arrival(self, now: float, received_at: float, foreign: bool) -> None:
        state = _Sync.FOREIGN if foreign or self.state is _Sync.FOREIGN else _Sync.UNVERIFIED
        self._enter(state, max(now, self.stamp + _INSTANT), received_at)

    def step(self, jump: float) -> None:
        """Its clock was set forward, and the others' were not."""
        self.offset_sigma = math.hypot(self.offset_sigma * bool(self.offset), self.jitter)
        self.offset += jump

    def distrust(self) -> None:
        if self.state is _Sync.SYNCHRONIZED:
            self.state = _Sync.UNVERIFIED

    def restart(self) -> None:
        self.distrust()
        self.offset = 0.0
        self._enter(self.state, -math.inf, self.received_at)

    def _enter(self, state: _Sync, stamp: float, received_at: float) -> None:
        self.state, self.stamp, self.received_at = state, stamp, received_at
        self.suspects.clear()


class Clock:
    def __init__(self, finding_log: FindingLog, delays: Mapping[Role, float] | None = None) -> None:
        """`delays` are the known ones. They are compensated later, so they are not reported."""
        self._finding_log, self._delays = finding_log, delays or {}
        self._sensors = {role: _SensorClock() for role in LEADERS}
        self._leader: Role | None = None
        self._lag, self._led_at, self._epoch = 0.0, -math.inf, 0

    @property
    def epoch(self) -> int:
        """How often the clock has been reset, as by a looped bag. Times of two epochs cannot be compared."""
        return self._epoch

    @property
    def odometry_offset(self) -> float:
        """How far the odometry's own stamps are ahead of this clock."""
        return self._sensors[Role.ODOM].offset

    def prime(self, role: Role, stamp: float, received_at: float) -> None:
        """Takes a sensor's first stamp ahead of time, so that earlier messages get the right clock."""
        if stamp > 0 and self._outranks(role):
            self._lead(role, stamp, received_at)

    def now(self, received_at: float) -> float:
        """The sensors' time at a time of arrival."""
        return received_at - self._lag

    def is_foreign(self, role: Role) -> bool:
        """Whether its stamps are on a clock of its own, and so are replaced by times of arrival."""
        return self._sensors[role].state is _Sync.FOREIGN

    def stamp_sigma(self, role: Role) -> float:
        """Seconds by which its last time may be off, because it rests on times of arrival."""
        sensor = self._sensors[role]
        synchronized = sensor.state is _Sync.SYNCHRONIZED
        return sensor.offset_sigma * bool(sensor.offset) if synchronized else sensor.jitter

    def event(self, stamp: float, received_at: float) -> float:
        """The time of a message that comes once, and so is never dropped."""
        now = self.now(received_at)
        return stamp if stamp > 0 and (self._leader is None or abs(stamp - now) <= OTHER_CLOCK) else now

    def align(self, role: Role, stamp: float, received_at: float, is_result: bool = False) -> float | None:
        """The time of a sensor's message, always later than its last one. None: drop the message.

        `is_result` marks another node's result, which is late by as long as that node took.
        """
        sensor = self._sensors[role]
        sensor.hear(received_at, is_result)
        if stamp <= 0:
            self._finding_log.note(role, "unstamped", "stamps are zero, so times of arrival are used")
            return self._on_arrival(role, received_at, foreign=False)
        if not (continues := sensor.continues(stamp, received_at)):
            known, now = (sensor.offset, 0.0, self.odometry_offset), self.now(received_at)
            sensor.offset = next((one for one in known if abs(stamp - one - now) <= JUMP), sensor.offset)
        stamp -= sensor.offset
        stands_in = continues and received_at - self._led_at > OTHER_CLOCK
        if not (role is self._leader or stands_in or self._outranks(role)):
            return self._follower_time(role, stamp, received_at, continues)
        if (time := stamp if continues else self._leader_time(role, stamp, received_at)) is None:
            return None
        self._lead(role, time, received_at)
        return self._accept(role, time, received_at)

    def _outranks(self, role: Role) -> bool:
        return self._leader is None or LEADERS.index(role) < LEADERS.index(self._leader)

    def _lead(self, role: Role, stamp: float, received_at: float) -> None:
        self._leader, self._lag, self._led_at = role, received_at - stamp, received_at

    def _leader_time(self, role: Role, stamp: float, received_at: float) -> float | None:
        """The time of a leading sensor's message whose stamp does not follow on from the previous one."""
        sensor = self._sensors[role]
        step, ahead = stamp - sensor.stamp, stamp - self.now(received_at)
        if sensor.stamp == -math.inf:
            if abs(ahead) > JUMP and any(other.stamp > -math.inf for other in self._sensors.values()):
                cause = "its clock differs from that of the sensors heard before it"
                self._restart(role, cause, serious=abs(ahead) > OTHER_CLOCK)
            return stamp
        if -JUMP <= step <= 0:
            self._drop_out_of_order(role)
            return None
        if step > 0 and abs(ahead) <= JUMP:
            return stamp
        if sensor.suspects and abs(ahead - sensor.suspects[-1]) > 2 * OTHER_CLOCK:
            sensor.suspects.clear()
        sensor.suspect(ahead, received_at)
        others = self._others_running_on(sensor, received_at)
        if len(sensor.suspects) < 2 or (others and max(others) < sensor.suspect_since + _JITTER):
            self._drop_wild(role)
            return None
        if others:
            # Queues and disorder only make a stamp look older, so the newest-looking one is the truest.
            sensor.step(jump := max(one for one in sensor.suspects if one < ahead + JUMP))
            cause = f"its clock jumped by {jump:+.1f} s and the others' did not, which is made up for"
            self._finding_log.note(role, "stepped", cause, _SYNCHRONIZE)
            return stamp - jump
        if step < 0:
            stamp += sensor.offset
            self._restart(role, _LOOPED)
        for other in self._sensors.values():
            other.distrust()
        return stamp

    def _others_running_on(self, leader: _SensorClock, received_at: float) -> list[float]:
        """The last arrival of each other sensor whose stamps still advance. A looped bag soon has none."""
        return [
            sensor.received_at
            for sensor in self._sensors.values()
            if sensor is not leader
            and sensor.state is _Sync.SYNCHRONIZED
            and not (sensor.suspects or sensor.is_result)
            and abs(received_at - sensor.received_at) < JUMP
        ]

    def _follower_time(self, role: Role, stamp: float, received_at: float, continues: bool) -> float | None:
        sensor, ahead = self._sensors[role], stamp - self.now(received_at)
        foreign = sensor.state is _Sync.FOREIGN
        if abs(ahead) <= (JUMP / 2 if foreign else JUMP):
            # A camera's frames are often this late, and a magnetometer that is off by it matches no map.
            unexplained = min(abs(ahead), abs(ahead - self._delays.get(role, 0.0)))
            is_late = unexplained > _JITTER and role in (Role.IMU, Role.MAG)
            return self._accept_follower(role, stamp, received_at, is_late)
        # SLAM publishes its poses late, steadily, and with the right stamps.
        computed = role is Role.REFERENCE and -OTHER_CLOCK <= ahead < 0
        if not (continues or computed or foreign):
            sensor.suspect(ahead, received_at)
            new = sensor.received_at == -math.inf
            # Wait a moment: the leader may be about to jump as well, and one message tells no delay.
            early = abs(received_at - sensor.suspect_since) < JUMP or len(sensor.suspects) < _FEWEST_SUSPECTS
            if early and not (new and abs(ahead) > OTHER_CLOCK):
                self._drop_wild(role, serious=not new)
                return None
            foreign = not (stamp > sensor.stamp and self._is_delay(role))
        if not foreign:
            return self._accept_follower(role, stamp, received_at, is_late=True)
        cause = f"{self._describe_gap(ahead)}, so times of arrival are used"
        self._finding_log.note(role, "other clock", cause, _SYNCHRONIZE)
        return self._on_arrival(role, received_at, foreign=True)

    def _is_delay(self, role: Role) -> bool:
        """Tells a delay from a steady clock offset: queues jitter, and a slow node is late by its period."""
        sensor = self._sensors[role]
        least, usual = -max(sensor.suspects), -statistics.median(sensor.suspects)
        working = sensor.is_result and (least - JUMP) * self._finding_log.traffic[role].rate < 1
        return 0 < least <= OTHER_CLOCK and (usual - least > _JITTER or working)

    def _accept_follower(self, role: Role, stamp: float, received_at: float, is_late: bool) -> float | None:
        sensor = self._sensors[role]
        sensor.late = sensor.late + 1 if is_late else 0
        if sensor.late >= _STEADY:
            cause = f"{self._describe_gap(stamp - self.now(received_at))}, which is taken as a delay"
            self._finding_log.note(
                role, "late", cause, "synchronize the clocks, or ease the network and the computer"
            )
        return self._accept(role, stamp, received_at)

    def _accept(self, role: Role, stamp: float, received_at: float) -> float | None:
        sensor = self._sensors[role]
        if stamp <= sensor.stamp:
            self._drop_out_of_order(role)
            return None
        sensor.synchronize(stamp, received_at)
        return stamp

    def _on_arrival(self, role: Role, received_at: float, foreign: bool) -> float:
        sensor, now = self._sensors[role], self.now(received_at)
        if now < sensor.stamp - JUMP and self._leader in (None, role):
            self._restart(role, _LOOPED)
        sensor.use_arrival(now, received_at, foreign)
        return sensor.stamp

    def _restart(self, role: Role, cause: str, serious: bool = True) -> None:
        self._finding_log.note(role, "restart", f"{cause}: starting anew", serious=serious)
        self._epoch += 1
        for sensor in self._sensors.values():
            sensor.restart()

    def _describe_gap(self, ahead: float) -> str:
        side = "ahead of" if ahead > 0 else "behind"
        return f"stamps are {abs(ahead):.1f} s {side} those of {self._leader and self._leader.value}"

    def _drop_out_of_order(self, role: Role) -> None:
        self._finding_log.drop(role, "order", "stamps repeat or are out of order")

    def _drop_wild(self, role: Role, serious: bool = True) -> None:
        self._finding_log.drop(role, "wild", "a stamp is far from the one expected", serious=serious)
