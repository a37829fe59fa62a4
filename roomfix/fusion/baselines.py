"""The methods to compare with: plain KNN, and the paper's mKNN with one EKF.

The paper is "Application of Deep Convolutional Neural Networks and Smartphone Sensors for Indoor
Localization". Like it, both always answer, and never say that they are lost.
"""

import math
from collections import deque

import numpy as np
from filterpy.kalman import ExtendedKalmanFilter

from roomfix.core.arrays import Floats, Ints
from roomfix.core.errors import SettingsError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.results import Fix, Sighting, Status
from roomfix.fusion.measurements.wall import WallMeasurement
from roomfix.fusion.steps import FilterStep, Interval
from roomfix.magnetic.knn import NEAREST, Fingerprints, modified_knn, nearest, pattern
from roomfix.maps.maps import Maps

_PATTERN_LENGTHS = 4.0


class Knn:
    """The mean of the nearest fingerprints, among those in the room that the camera names."""

    cause = "the robot has not yet driven the length of a fingerprint"
    fault = ""

    def __init__(self, maps: Maps) -> None:
        samples = maps.field_samples()
        if maps.field is None or samples is None or maps.trajectory is None:
            raise SettingsError("method: knn and paper need a site with a magnetic map; use tracker")
        self._maps, self.step_length = maps, maps.field.step_length
        self._least = np.diag([maps.field.correlation_length, maps.field.correlation_length, 0.3]) ** 2 / 4
        self._prints = Fingerprints(samples, _PATTERN_LENGTHS * maps.field.correlation_length)
        self._rooms = maps.trajectory.rooms_at(self._prints.poses[:, :2], self._prints.floors)
        self._allowed: Ints = np.arange(len(self._rooms))
        self._trail: deque[tuple[float, Floats]] = deque()
        self._arc_length = 0.0
        self._fix: Fix | None = None

    @property
    def status(self) -> Status:
        return Status.TRACKING if self._fix else Status.SEARCHING

    def fix(self, since: Pose2D) -> Fix | None:
        fix = self._fix
        return fix and Fix(fix.pose.compose(since), fix.covariance, fix.floor, fix.height)

    def hypotheses(self, since: Pose2D) -> list[Fix]:
        return [fix] if (fix := self.fix(since)) else []

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None:
        self._place(np.array(pose), covariance, int(floor_chances.argmax()))

    def update_by_camera(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None:
        named = sighting.room in self._maps.rooms
        inside = np.flatnonzero(self._rooms == self._maps.rooms.index(sighting.room)) if named else ()
        self._allowed = np.array(inside) if len(inside) else np.arange(len(self._rooms))

    def detect_kidnapping(self, interval: Interval) -> None:
        """The paper does not detect kidnapping."""

    def update_by_wall(self, measurement: WallMeasurement) -> None:
        """The paper has no use for ranges."""

    def advance(self, step: FilterStep) -> None:
        self._fix = self.fix(step.motion)
        if match := self._match(step):
            self._place(*match)

    def _place(self, pose: Floats, covariance: Floats, floor: int) -> None:
        x, y, yaw = pose.tolist()
        self._fix = Fix(Pose2D(x, y, wrap(yaw)), covariance, floor, self._maps.floors[floor])

    def _choose(self, distances: Floats, positions: Floats, floors: Ints) -> Ints:
        return nearest(distances, NEAREST)

    def _match(self, step: FilterStep) -> tuple[Floats, Floats, int] | None:
        if step.field is None or not len(self._allowed):
            return None
        prints, trail = self._prints, self._trail
        self._arc_length += step.length * self._maps.motion.of(step.source, step.walking).scale
        trail.append((self._arc_length, step.field))
        while len(trail) > 1 and trail[1][0] <= self._arc_length - prints.length:
            trail.popleft()
        if trail[0][0] > self._arc_length - prints.length:
            return None
        arc_length, fields = map(np.array, zip(*trail, strict=True))
        distances = prints.distances(pattern(arc_length, fields, arc_length[-1:], prints.length)[0])[
            self._allowed
        ]
        chosen = self._allowed[
            self._choose(distances, prints.poses[self._allowed, :2], prints.floors[self._allowed])
        ]
        floor = int(np.bincount(prints.floors[chosen]).argmax())
        poses = prints.poses[chosen[prints.floors[chosen] == floor]]
        poses[:, 2] = poses[0, 2] + wrap(poses[:, 2] - poses[0, 2])
        return poses.mean(axis=0), np.cov(poses.T, bias=True) + self._least, floor


class Paper(Knn):
    """mKNN, fused with dead reckoning."""

    def advance(self, step: FilterStep) -> None:
        match, fix = self._match(step), self._fix
        if fix is None:
            if match:
                self._place(*match)
            return
        noise = self._maps.motion.of(step.source, step.walking)
        moved = fix.pose.compose(
            Pose2D(step.motion.x * noise.scale, step.motion.y * noise.scale, step.motion.yaw)
        )
        ekf = ExtendedKalmanFilter(dim_x=3, dim_z=3)
        ekf.P, ekf.F[:2, 2] = fix.covariance, (fix.pose.y - moved.y, moved.x - fix.pose.x)
        # One filter with no state for scale or drift has to take both as noise.
        shift = math.hypot(noise.along, 3 * noise.scale_sigma)
        ekf.Q = np.diag([shift, shift, math.hypot(noise.turn, 3 * noise.drift_sigma)]) ** 2 * step.length
        ekf.predict()
        ekf.x = np.array(moved)
        if match:
            ekf.update(match[0], lambda _: np.eye(3), lambda state: state, match[1], residual=_residual)
        self._place(ekf.x, ekf.P, match[2] if match else fix.floor)

    def _choose(self, distances: Floats, positions: Floats, floors: Ints) -> Ints:
        return modified_knn(distances, positions, floors)


def _residual(measured: Floats, expected: Floats) -> Floats:
    """filterpy subtracts, which is wrong for a heading near ±180°."""
    difference = measured - expected
    difference[2] = wrap(difference[2])
    return difference
