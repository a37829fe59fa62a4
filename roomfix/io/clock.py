"""Puts every sensor's stamps on one clock, that of the leading sensor."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

from roomfix.io.findings import Ledger
from roomfix.io.roles import SENSORS, Role

LEADERS = (*SENSORS, Role.REFERENCE)
"""The first that is heard leads. Odometry comes first, since `map` to `odom` must be on its clock."""

JUMP = 1.0
"""Seconds by which a stamp may differ from the expected one without raising doubt."""
OTHER_CLOCK = 5.0
"""Seconds that no delay explains."""
_JITTER = 0.25
"""Seconds by which arrivals vary where no queue is backed up."""
_STEADY = 50
_UNEVENNESS_KEPT = 0.98
"""With each message, so that a burst is remembered for some 50 of them."""
_FEWEST_DOUBTS, _MOST_DOUBTS = 3, 1000
_INSTANT = 1e-6
_SYNCHRONIZE = "synchronize the clocks, and give every node the same use_sim_time"
_LOOPED = "time ran backwards, as in a looped bag"


@dataclass(slots=True)
class _Track:
    stamp: float = -math.inf
    received_at: float = -math.inf
    trusted: bool = False
    """Its last stamp was taken as it came, but for `offset`."""
    offset: float = 0.0
    """How far its clock was set forward while the others' ran on."""
    foreign: bool = False
    """It is on a clock of its own."""
    worked_on: bool = False
    late: int = 0
    doubts: list[float] = field(default_factory=list)
    """How far ahead each stamp was since the last that was believed."""
    doubted_since: float = math.nan
    heard_at: float = math.nan
    wait: float = math.nan
    unevenness: float = 0.0
    """By how much the waits between arrivals have differed lately. A message may be late by as much."""
    offset_sigma: float = 0.0
    """The unevenness when `offset` was measured."""

    def hear(self, received_at: float) -> None:
        wait = received_at - self.heard_at
        change, self.wait, self.heard_at = abs(wait - self.wait), wait, received_at
        # A larger change is a dropout, and no queue.
        self.unevenness = max(_UNEVENNESS_KEPT * self.unevenness, change if change < JUMP else 0.0)


class Clock:
    def __init__(self, ledger: Ledger, delays: Mapping[Role, float] | None = None) -> None:
        """`delays` are known and are made up for later, so they are not named."""
        self._ledger, self._delays = ledger, delays or {}
        self._tracks = {role: _Track() for role in LEADERS}
        self._leader: Role | None = None
        self._lag = 0.0
        self._led_at = -math.inf
        self.restarted = False
        """Time began anew with the last stamp. Whoever acts on it clears it."""

    def prime(self, role: Role, stamp: float, received_at: float) -> None:
        """Shows it a sensor's first stamp ahead of time, so that earlier messages get the right clock."""
        if stamp > 0 and self._outranks(role):
            self._lead(role, stamp, received_at)

    def now(self, received_at: float) -> float:
        """The sensors' time at a time of arrival."""
        return received_at - self._lag

    @property
    def odometry_offset(self) -> float:
        """How far the odometry's own stamps are ahead of this clock."""
        return self._tracks[Role.ODOM].offset

    def is_foreign(self, role: Role) -> bool:
        """Whether its stamps are on a clock of its own, and so are replaced by times of arrival."""
        return self._tracks[role].foreign

    def stamp_sigma(self, role: Role) -> float:
        """Seconds by which its last time may be off, because it rests on times of arrival."""
        track = self._tracks[role]
        return track.offset_sigma * bool(track.offset) if track.trusted else track.unevenness

    def event(self, stamp: float, received_at: float) -> float:
        """The time of a message that comes once, and so is never dropped."""
        now = self.now(received_at)
        return stamp if stamp > 0 and (self._leader is None or abs(stamp - now) <= OTHER_CLOCK) else now

    def align(self, role: Role, stamp: float, received_at: float, worked_on: bool = False) -> float | None:
        """The time of a sensor's message, always later than its last one. None: drop the message.

        `worked_on` marks another node's result, which is late by as long as that node took.
        """
        track = self._tracks[role]
        track.worked_on = worked_on
        track.hear(received_at)
        if stamp <= 0:
            self._ledger.note(role, "unstamped", "stamps are zero, so times of arrival are used")
            return self._on_arrival(role, track, received_at)
        step, waited = stamp - track.offset - track.stamp, max(received_at - track.received_at, 0)
        follows = track.trusted and 0 < step <= waited + JUMP
        if not follows:
            known = (track.offset, 0.0, self.odometry_offset)
            now = self.now(received_at)
            track.offset = next((one for one in known if abs(stamp - one - now) <= JUMP), track.offset)
        stamp -= track.offset
        stands_in = follows and received_at - self._led_at > OTHER_CLOCK
        if not (role is self._leader or stands_in or self._outranks(role)):
            return self._follow(role, track, stamp, received_at, follows)
        time = stamp if follows else self._leading_time(role, track, stamp, received_at)
        if time is None:
            return None
        self._lead(role, time, received_at)
        return self._accept(role, track, time, received_at)

    def _outranks(self, role: Role) -> bool:
        return self._leader is None or LEADERS.index(role) < LEADERS.index(self._leader)

    def _lead(self, role: Role, stamp: float, received_at: float) -> None:
        self._leader, self._lag, self._led_at = role, received_at - stamp, received_at

    def _leading_time(self, role: Role, track: _Track, stamp: float, received_at: float) -> float | None:
        """For a stamp that does not follow the last. One wild stamp moves nothing."""
        now, step = self.now(received_at), stamp - track.stamp
        ahead = stamp - now
        if track.stamp == -math.inf:
            if abs(ahead) > JUMP and any(other.stamp > -math.inf for other in self._tracks.values()):
                cause = "its clock differs from that of the sensors heard before it"
                self._restart(role, cause, serious=abs(ahead) > OTHER_CLOCK)
            return stamp
        if -JUMP <= step <= 0:
            self._out_of_order(role)
            return None
        if step > 0 and abs(ahead) <= JUMP:
            return stamp
        if track.doubts and abs(ahead - track.doubts[-1]) > 2 * OTHER_CLOCK:
            track.doubts.clear()
        self._doubt(track, stamp, received_at)
        witnesses = self._witnesses(track, received_at)
        if len(track.doubts) < 2 or (witnesses and max(witnesses) < track.doubted_since + _JITTER):
            self._wild(role)
            return None
        if witnesses:
            # Queues and disorder only make a stamp look older, so the newest-looking one is the truest.
            jump = max(one for one in track.doubts if one < ahead + JUMP)
            track.offset_sigma = math.hypot(track.offset_sigma * bool(track.offset), track.unevenness)
            track.offset += jump
            cause = f"its clock jumped by {jump:+.1f} s and the others' did not, which is made up for"
            self._ledger.note(role, "stepped", cause, _SYNCHRONIZE)
            return stamp - jump
        if step < 0:
            stamp += track.offset
            self._restart(role, _LOOPED)
        for other in self._tracks.values():
            other.trusted = False
        return stamp

    def _witnesses(self, leader: _Track, received_at: float) -> list[float]:
        """When each sensor was last heard whose stamps run on. In a loop there are soon none."""
        return [
            track.received_at
            for track in self._tracks.values()
            if track is not leader
            and track.trusted
            and not (track.doubts or track.worked_on)
            and abs(received_at - track.received_at) < JUMP
        ]

    def _follow(
        self, role: Role, track: _Track, stamp: float, received_at: float, follows: bool
    ) -> float | None:
        ahead = stamp - self.now(received_at)
        if abs(ahead) <= (JUMP / 2 if track.foreign else JUMP):
            # A camera's frames are often this late, and a magnetometer that is off by it matches no map.
            unexplained = min(abs(ahead), abs(ahead - self._delays.get(role, 0.0)))
            track.late = track.late + 1 if unexplained > _JITTER and role in (Role.IMU, Role.MAG) else 0
            self._name_delay(role, track, ahead)
            return self._accept(role, track, stamp, received_at)
        # SLAM publishes its poses late, steadily, and with the right stamps.
        computed = role is Role.REFERENCE and -OTHER_CLOCK <= ahead < 0
        if not (follows or computed or track.foreign):
            self._doubt(track, stamp, received_at)
            new = track.received_at == -math.inf
            # Wait a moment: the leader may be about to jump as well, and one message tells no delay.
            early = abs(received_at - track.doubted_since) < JUMP or len(track.doubts) < _FEWEST_DOUBTS
            if early and not (new and abs(ahead) > OTHER_CLOCK):
                self._wild(role, serious=not new)
                return None
            track.foreign = not (stamp > track.stamp and self._is_delay(role, track))
        if track.foreign:
            cause = f"{self._gap(ahead)}, so times of arrival are used"
            self._ledger.note(role, "other clock", cause, _SYNCHRONIZE)
            return self._on_arrival(role, track, received_at)
        track.late += 1
        self._name_delay(role, track, ahead)
        return self._accept(role, track, stamp, received_at)

    def _name_delay(self, role: Role, track: _Track, ahead: float) -> None:
        if track.late >= _STEADY:
            remedy = "synchronize the clocks, or ease the network and the computer"
            self._ledger.note(role, "late", f"{self._gap(ahead)}, which is taken as a delay", remedy)

    def _gap(self, ahead: float) -> str:
        side = "ahead of" if ahead > 0 else "behind"
        return f"stamps are {abs(ahead):.1f} s {side} those of {self._leader and self._leader.value}"

    def _is_delay(self, role: Role, track: _Track) -> bool:
        """Queues make arrivals uneven, and a slow node is late by its own period. Another clock is steady."""
        least, usual = -max(track.doubts), -statistics.median(track.doubts)
        working = track.worked_on and (least - JUMP) * self._ledger.traffic[role].rate < 1
        return 0 < least <= OTHER_CLOCK and (usual - least > _JITTER or working)

    def _doubt(self, track: _Track, stamp: float, received_at: float) -> None:
        if not track.doubts:
            track.doubted_since = received_at
        track.doubts.append(stamp - self.now(received_at))
        del track.doubts[:-_MOST_DOUBTS]

    def _accept(self, role: Role, track: _Track, stamp: float, received_at: float) -> float | None:
        if stamp <= track.stamp:
            self._out_of_order(role)
            return None
        track.stamp, track.received_at, track.trusted, track.foreign = stamp, received_at, True, False
        track.doubts.clear()
        return stamp

    def _on_arrival(self, role: Role, track: _Track, received_at: float) -> float:
        now = self.now(received_at)
        if now < track.stamp - JUMP and self._leader in (None, role):
            self._restart(role, _LOOPED)
        track.stamp = max(now, track.stamp + _INSTANT)
        track.received_at, track.trusted = received_at, False
        track.doubts.clear()
        return track.stamp

    def _out_of_order(self, role: Role) -> None:
        self._ledger.drop(role, "order", "stamps repeat or are out of order")

    def _wild(self, role: Role, serious: bool = True) -> None:
        self._ledger.drop(role, "wild", "a stamp is far from the one expected", serious=serious)

    def _restart(self, role: Role, cause: str, serious: bool = True) -> None:
        self._ledger.note(role, "restart", f"{cause}: starting anew", serious=serious)
        self.restarted = True
        for track in self._tracks.values():
            track.stamp, track.offset, track.trusted = -math.inf, 0.0, False
            track.doubts.clear()
