"""Puts every sensor's stamps on one clock, that of the leading sensor."""

from __future__ import annotations

import math
from dataclasses import dataclass

from roomfix.io.findings import Ledger
from roomfix.io.roles import Role

LEADERS = (Role.ODOM, Role.IMU, Role.MAG, Role.IMAGE, Role.LASER_IMAGE, Role.REFERENCE)
"""The first that is heard leads. Odometry comes first, since `map` to `odom` must be on its clock."""

JUMP = 1.0
"""Seconds by which a stamp may differ from the expected one without raising doubt."""
OTHER_CLOCK = 5.0
"""Seconds that no delay explains."""
_STEADY = 20
_INSTANT = 1e-6


@dataclass(slots=True)
class _Track:
    stamp: float = -math.inf
    received_at: float = -math.inf
    trusted: bool = False
    """Its last stamp was taken as it came."""
    doubted_since: float | None = None
    doubted_stamp: float = math.nan
    apart: int = 0


class Clock:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._tracks: dict[Role, _Track] = {}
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

    def event(self, stamp: float, received_at: float) -> float:
        """The time of a message that comes once, and so is never dropped."""
        now = self.now(received_at)
        return stamp if stamp > 0 and (self._leader is None or abs(stamp - now) <= OTHER_CLOCK) else now

    def align(self, role: Role, stamp: float, received_at: float) -> float | None:
        """The time of a sensor's message, always later than its last one. None: drop the message."""
        track = self._tracks.get(role) or self._tracks.setdefault(role, _Track())
        if stamp <= 0:
            self._ledger.note(role, "unstamped", "stamps are zero, so times of arrival are used")
            return self._on_arrival(track, received_at)
        follows = track.trusted and 0 < stamp - track.stamp <= max(received_at - track.received_at, 0) + JUMP
        if role is self._leader:
            if not (follows or self._leader_moves(role, track, stamp, received_at)):
                return None
            self._lag, self._led_at = received_at - stamp, received_at
        elif self._outranks(role) or (track.trusted and received_at - self._led_at > OTHER_CLOCK and follows):
            heard = any(other.stamp > -math.inf for other in self._tracks.values())
            if heard and not follows and abs(stamp - self.now(received_at)) > OTHER_CLOCK:
                self._restart(role, "its clock differs from that of the sensors heard before it")
            self._lead(role, stamp, received_at)
        else:
            return self._follow(role, track, stamp, received_at, follows)
        return self._accept(role, track, stamp, received_at)

    def _outranks(self, role: Role) -> bool:
        return self._leader is None or LEADERS.index(role) < LEADERS.index(self._leader)

    def _lead(self, role: Role, stamp: float, received_at: float) -> None:
        self._leader, self._lag, self._led_at = role, received_at - stamp, received_at

    def _leader_moves(self, role: Role, track: _Track, stamp: float, received_at: float) -> bool:
        """Whether to believe a stamp that does not follow the last. One wild stamp moves nothing."""
        step = stamp - track.stamp
        if not track.trusted and abs(stamp - self.now(received_at)) <= OTHER_CLOCK:
            return True
        if -JUMP <= step <= 0:
            self._out_of_order(role)
            return False
        if not 0 < stamp - track.doubted_stamp <= 2 * OTHER_CLOCK:
            track.doubted_stamp = stamp
            self._ledger.drop(role, "wild", "a stamp is far from the one before")
            return False
        if step < 0:
            self._restart(role, "time ran backwards, as in a looped bag")
        return True

    def _follow(
        self, role: Role, track: _Track, stamp: float, received_at: float, follows: bool
    ) -> float | None:
        ahead = stamp - self.now(received_at)
        if abs(ahead) <= JUMP:
            track.apart = 0
            return self._accept(role, track, stamp, received_at)
        if track.trusted and not follows:
            # Wait a moment: the leader may be about to jump as well.
            if track.doubted_since is None:
                track.doubted_since = received_at
            if abs(received_at - track.doubted_since) < JUMP:
                self._ledger.drop(role, "wild", "a stamp is far from the one before")
                return None
        usable = follows or abs(ahead) <= OTHER_CLOCK
        track.apart += 1
        if not usable or track.apart >= _STEADY:
            side = "ahead of" if ahead > 0 else "behind"
            cause = f"stamps are {abs(ahead):.1f} s {side} those of {self._leader and self._leader.value}"
            cause += "" if usable else ", so times of arrival are used"
            remedy = "synchronize the clocks, and give every node the same use_sim_time"
            self._ledger.note(role, "late" if usable else "other clock", cause, remedy)
        return (
            self._accept(role, track, stamp, received_at) if usable else self._on_arrival(track, received_at)
        )

    def _accept(self, role: Role, track: _Track, stamp: float, received_at: float) -> float | None:
        if stamp <= track.stamp:
            self._out_of_order(role)
            return None
        track.stamp, track.received_at, track.trusted = stamp, received_at, True
        track.doubted_since, track.doubted_stamp = None, math.nan
        return stamp

    def _on_arrival(self, track: _Track, received_at: float) -> float:
        now = self.now(received_at)
        if now < track.stamp - JUMP and self._leader is None:
            self._restart(next(iter(self._tracks)), "time ran backwards, as in a looped bag")
        track.stamp = max(now, track.stamp + _INSTANT)
        track.received_at, track.trusted = received_at, False
        return track.stamp

    def _out_of_order(self, role: Role) -> None:
        self._ledger.drop(role, "order", "stamps repeat or are out of order")

    def _restart(self, role: Role, cause: str) -> None:
        self._ledger.note(role, "restart", f"{cause}: starting anew")
        self.restarted = True
        for track in self._tracks.values():
            track.stamp, track.doubted_since = -math.inf, None
