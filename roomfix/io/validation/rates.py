"""Rate monitoring: finds sensors that are too slow or have fallen silent, and a missing source of motion."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Mapping
from itertools import pairwise

from roomfix.core.readings import Imu, Odometry, Reading
from roomfix.io.roles import SENSORS, Role
from roomfix.io.validation.findings import FindingLog
from roomfix.motion.odometer import STALE_S
from roomfix.motion.steps import Pedometer

SILENCE = 5.0
"""Seconds for which a sensor may be silent, beyond its own period."""
_PACED = (Role.ODOM, Role.IMU, Role.MAG)
_WIDEST_SPACING = 0.25
"""Metres between two readings. A building's field changes markedly within a metre."""
_WALKING_SPEED = 1.0  # m/s
_SLOWEST_STEPS = 5.0
"""Hz. A slower IMU cannot tell steps from shaking."""
_SPEED_WINDOW = 2.0
"""Seconds over which the speed is measured, so that a walker's sway and uneven stamps do not raise it."""
_RECENT = 20
_FEWEST = 4


class RateMonitor:
    """Tracks each sensor's rate and the robot's speed, from which the rate that is needed follows."""

    def __init__(self, finding_log: FindingLog) -> None:
        self._finding_log = finding_log
        self._stamps: dict[Role, deque[float]] = {role: deque(maxlen=_RECENT) for role in _PACED}
        self._pedometer = Pedometer()
        self._anchor: Odometry | None = None
        self._speeds: deque[float] = deque(maxlen=_RECENT)
        self.walks = False
        """Whether the IMU detected footsteps while there was no odometry."""

    def add(self, role: Role, reading: Reading) -> None:
        if role in self._stamps:
            self._stamps[role].append(reading.stamp)
        if isinstance(reading, Odometry):
            self._measure_speed(reading)
        if isinstance(reading, Imu) and not (self.walks or self._stamps[Role.ODOM]):
            self._pedometer.feed(reading)
            self.walks = self._pedometer.walks

    def faults(self, topics: Mapping[Role, str], now: float, needs_motion: bool) -> dict[object, str]:
        """One sentence for each fault, under a stable key. `now` is on the clock of arrival."""
        faults: dict[object, str] = {}
        for role in (role for role in SENSORS if role in topics and role in self._finding_log.traffic):
            traffic = self._finding_log.traffic[role]
            if traffic.rate and now - traffic.last > SILENCE + 1 / traffic.rate:
                faults[role, "silent"] = f"{role.value}: {topics[role]} has fallen silent"
            elif (rate := self._rate(role)) and rate < 0.95 * (least := self._least_rate(role))[0]:
                remedy = f"raise it to {math.ceil(least[0])} Hz or more"
                faults[role, "slow"] = f"{role.value}: {rate:.2g} Hz is too slow {least[1]}; {remedy}"
        if needs_motion and self._lacks_motion():
            steps = "the IMU has felt no steps" if self._stamps[Role.IMU] else "no usable IMU"
            faults[Role.ODOM, "none"] = (
                f"odom: there is no usable odometry and {steps}, so the field cannot place the robot: "
                "it is matched by distance travelled; a robot on wheels needs odom_topic, or odometry on TF"
            )
        return faults

    def _measure_speed(self, odometry: Odometry) -> None:
        anchor = self._anchor
        if anchor is None or odometry.jumped or odometry.stamp < anchor.stamp:
            self._anchor = odometry
        elif (seconds := odometry.stamp - anchor.stamp) >= _SPEED_WINDOW:
            self._anchor, speed = odometry, odometry.scale * odometry.pose.distance_to(anchor.pose) / seconds
            if speed * seconds > _WIDEST_SPACING / 10:
                self._speeds.append(speed)

    def _least_rate(self, role: Role) -> tuple[float, str]:
        """The least rate in Hz that this sensor needs, and the reason."""
        if role is Role.IMU and not self._stamps[Role.ODOM] and Role.MAG in self._finding_log.traffic:
            return _SLOWEST_STEPS, "to feel steps"
        # Beside odometry an IMU only gives the tilt, and the magnetometer is placed between two poses.
        speed = statistics.median(self._speeds) if self._speeds else _WALKING_SPEED * self.walks
        by_speed = (speed / _WIDEST_SPACING if role is Role.MAG else 0.0, f"for {speed:.2g} m/s")
        return max(by_speed, (0.0 if role is Role.MAG else 1 / STALE_S, "to follow the motion"))

    def _rate(self, role: Role) -> float | None:
        """The recent rate in Hz. It is taken from the stamps, so no pause or slow playback lowers it."""
        intervals = [
            after - before for before, after in pairwise(self._stamps.get(role, ())) if after > before
        ]
        return 1 / statistics.median(intervals) if len(intervals) >= _FEWEST else None

    def _lacks_motion(self) -> bool:
        if self.walks or self._stamps[Role.ODOM] or not self._stamps[Role.MAG]:
            return False
        return self._finding_log.traffic[Role.MAG].seconds > SILENCE
