"""Holds the poses of a soak against the truth, as they come."""

import math
from collections import deque
from itertools import combinations

import numpy as np

from roomfix.core.geometry import wrap
from roomfix.sim.faults import CLOCK_ERRORS
from roomfix.sim.truth import START

RIGHT_M, RIGHT_TURN = 0.5, math.radians(15)
WRONG_M, WRONG_TURN = 1.0, math.radians(30)
ELLIPSE = 16.3
"""The squared Mahalanobis distance within which 99.9 % of three-dimensional errors lie."""
BLINK_M = 0.5
"""Travel between two right poses that does not count as an outage."""
RECENT_MESSAGES = 40
"""Half a second's worth. A pose from just before a seek may arrive after it."""
LATEST_S = 5.0
"""Seconds of the drive. It is played so fast that they may pass while DDS recovers from a killed node."""
CLOCKS = [sum(errors) for count in range(3) for errors in combinations(CLOCK_ERRORS.values(), count)]
"""By how much the odometry's clock may be wrong. Up to two faults overlap."""


class Score:
    def __init__(self, truth):
        self._truth = truth
        self._now, self._place = None, None
        self._lately = deque(maxlen=RECENT_MESSAGES)
        self.travel = self._right_at = 0.0
        self.poses = self.not_finite = self.near_half_turn = self.misplaced = 0
        self.errors = []
        self.wrong = []
        """The true time of each pose that was far off, and outside its own ellipse."""
        self.outages = []
        """Metres driven from one right pose to the next, and the true time of that."""

    def move_to(self, now):
        """Being carried and seeking are no travel."""
        place = self._truth.pose_at(now)
        if self._place and (step := place.distance_to(self._place)) < abs(now - self._now) < 1:
            self.travel += step
        self._now, self._place = now, place
        self._lately.append(now)

    def judge(self, stamp, fix):
        self.poses += 1
        if not np.isfinite([*fix.pose, *fix.covariance.flat]).all():
            self.not_finite += 1
            return
        # Stamps are on the odometry's clock, which faults set wrong. One that fits no clock means now.
        meant = [stamp - error for error in CLOCKS]
        played = self._lately[0], self._now
        time = next((time for time in meant if any(abs(time - now) < 1 for now in played)), self._now)
        # A pose that DDS delivers late is still right if it fits its own stamp.
        times = [time, stamp] if 0 < self._now - stamp < LATEST_S else [time]
        true = min(map(self._truth.pose_at, times), key=fix.pose.distance_to)
        error = np.array([fix.pose.x - true.x, fix.pose.y - true.y, wrap(fix.pose.yaw - true.yaw)])
        distance, turn = math.hypot(*error[:2]), abs(error[2])
        self.errors.append(distance)
        self.near_half_turn += abs(true.yaw) > math.radians(175)
        if distance < RIGHT_M and turn < RIGHT_TURN:
            self.end_outage()
        elif (distance > WRONG_M or turn > WRONG_TURN) and error @ np.linalg.solve(
            fix.covariance, error
        ) > ELLIPSE:
            self.wrong.append(self._now)
            self.misplaced += distance > WRONG_M

    def end_outage(self):
        if self.travel - self._right_at > BLINK_M:
            self.outages.append((self.travel - self._right_at, self._now))
        self._right_at = self.travel

    def figures(self):
        self.end_outage()
        metres = [metres for metres, _ in self.outages] or [0.0]
        return {
            "metres driven": round(self.travel),
            "poses": self.poses,
            "poses within 5° of ±180°": self.near_half_turn,
            "median error, m": round(float(np.median(self.errors or [math.inf])), 3),
            "not finite": self.not_finite,
            "confidently wrong": len(self.wrong),
            "of those, in position": self.misplaced,
            "confidently wrong at, s": sorted({round(time - START) for time in self.wrong}),
            "outages": len(self.outages),
            "median outage, m": round(float(np.median(metres)), 1),
            "longest outage, m": round(max(metres), 1),
        }
