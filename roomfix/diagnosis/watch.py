"""Cross-checks a live robot's sensors in the background, until they are known to agree with the site."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from threading import Thread

from roomfix.core.arrays import Floats
from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, MagneticField, Odometry, Reading, Restart
from roomfix.core.results import Estimate
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.maps.maps import Maps
from roomfix.motion.odometer import Odometer

_MOST_READINGS = 20_000
"""About five minutes of three sensors, in 8 MB."""
_FIRST_CHECK, _LONGEST_WAIT = 20.0, 320.0
"""Metres plus radians. The wait doubles after each check, so a robot that stays lost spends little."""
_TICK_S = 0.5
"""An estimate is kept this often, and the motion added up."""


class Watch:
    def __init__(self, maps: Maps, robot: RobotSettings, mount: Callable[[], Floats | None]) -> None:
        """`mount` gives an `Excerpt`'s `magnetometer_mount`."""
        self._maps, self._robot, self._mount = maps, robot, mount
        self._thread: Thread | None = None
        self.problems: list[str] = []
        """What the last check found. A check that finds nothing in a robot with a pose is the last."""
        self.restart()

    def restart(self) -> None:
        self._readings: deque[Reading] = deque(maxlen=_MOST_READINGS)
        self._estimates: deque[Estimate] = deque(maxlen=_MOST_READINGS // 10)
        self._odometer, self._resting = Odometer(), False
        self._pose, self._ticked_at = self._odometer.pose, -math.inf
        self._motion, self._wait = 0.0, _FIRST_CHECK

    def hear(self, reading: Reading) -> None:
        if isinstance(reading, Restart):
            self.restart()
        # On a site without a field map, the Localizer itself judges the one sensor that places it.
        if self._resting or not self._maps.field or not isinstance(reading, Imu | MagneticField | Odometry):
            return
        self._readings.append(reading)
        if isinstance(reading, Odometry) or (isinstance(reading, Imu) and not self._odometer.odometry):
            self._odometer.feed(reading)

    def follow(self, estimate: Estimate) -> None:
        if self._resting:
            self._readings.clear()
            self._estimates.clear()
            if not estimate.fix:
                self.restart()
            return
        if not self._readings or estimate.stamp - self._ticked_at < _TICK_S:
            return
        self._estimates.append(estimate)
        pose, before = self._odometer.pose, self._pose
        self._pose, self._ticked_at = pose, estimate.stamp
        self._motion += pose.distance_to(before) + abs(wrap(pose.yaw - before.yaw))
        if self._motion >= self._wait and not (self._thread and self._thread.is_alive()):
            self._motion, self._wait = 0.0, min(2 * self._wait, _LONGEST_WAIT)
            since = self._readings[0].stamp
            estimates = [one for one in self._estimates if one.stamp >= since]
            work = list(self._readings), estimates, self._mount()
            self._thread = Thread(target=self._check, args=work, name="cross-check", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        """Until a check that is under way has ended."""
        if self._thread:
            self._thread.join()

    def _check(self, readings: list[Reading], estimates: list[Estimate], mount: Floats | None) -> None:
        # A robot that never needs a check is spared the memory of these modules.
        from roomfix.diagnosis.crosscheck import cross_check, problems_among

        remarks = cross_check(Excerpt.of(readings, mount), self._robot, self._maps, estimates)
        self.problems = problems_among(remarks)
        self._resting = not self.problems and bool(estimates and estimates[-1].fix)
