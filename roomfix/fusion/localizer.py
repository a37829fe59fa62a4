"""Room and pose from stamped readings. No result depends on a later reading, a file or the wall clock."""

import math
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry, Restart
from roomfix.core.results import Estimate, Fix, Sighting
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.fusion.dropouts import DropoutDetector
from roomfix.fusion.measurements.wall import WallMeasurement
from roomfix.fusion.method import new_method
from roomfix.fusion.motion_model import BLIND_M_S, BLIND_RAD_S
from roomfix.fusion.rooms import RoomFilter
from roomfix.fusion.steps import Stepper
from roomfix.fusion.tracker import TrackerParameters
from roomfix.maps.maps import Maps
from roomfix.motion.odometer import HISTORY_S, Odometer, Source

_TOLD_COVARIANCE = np.diag([0.5, 0.5, 0.26]) ** 2
"""The covariance that RViz sends. It is used for a start pose that states none."""
_SAME_FLOOR_M = 1.5
_STAMP_ERROR_S = 0.03
"""How far a camera's stamp may be from its exposure."""
_SILENT_S = 5.0
"""A sensor that has sent nothing usable for this long is named as the reason for having no pose."""
_RANGE_AHEAD_S = 0.2
"""A range newer than the newest motion by more than this cannot be placed."""


class Localizer:
    """Routes each reading to dead reckoning, the pose filter (a `Method`) and the room filter."""

    def __init__(
        self,
        maps: Maps,
        settings: LocalizerSettings | None = None,
        parameters: TrackerParameters | None = None,
    ) -> None:
        self._parameters = parameters or TrackerParameters()
        self._maps, self._settings = maps, settings or LocalizerSettings()
        self.reset()

    def reset(self) -> None:
        """Forgets everything, and searches the whole site again."""
        self._method = new_method(self._settings.method, self._maps, self._parameters)
        self._odometer = Odometer()
        self._stepper = Stepper(self._odometer, self._method.step_length)
        self._dropouts = DropoutDetector()
        self._rooms = RoomFilter(self._maps.rooms, self._maps.trajectory)
        self._now = self._last_estimate = self._seen_at = self._field_read_at = -math.inf

    def feed(
        self, reading: Imu | MagneticField | Odometry | InitialPose | Sighting | RangeReading | Restart
    ) -> Estimate | None:
        """Takes one reading. Returns an estimate after each sighting, and otherwise at the set rate.

        A range, a start pose or a restart never returns one.
        A magnetometer reading does not update the filter at once. The `Stepper` averages the readings until
        the robot has driven or turned by one filter step, and `Method.advance` then uses their mean.
        """
        if isinstance(reading, Restart):
            self.reset()
            return None
        if isinstance(reading, InitialPose):
            self._start_at(reading)
            return None
        if isinstance(reading, RangeReading):
            self._measure(reading)
            return None
        self._now = max(self._now, reading.stamp)
        if isinstance(reading, Odometry):
            self._drive(reading)
        elif isinstance(reading, Imu):
            self._odometer.feed(reading)
        elif isinstance(reading, MagneticField) and self._odometer.can_use(reading):
            self._field_read_at = self._now
            self._stepper.add(reading)
        if step := self._stepper.step(self._now):
            self._method.advance(step)
        if interval := self._stepper.interval(self._now):
            self._method.detect_kidnapping(interval)
        if isinstance(reading, Sighting):
            self._see(reading)
        elif self._now - self._last_estimate < 0.9 / self._settings.rate:
            return None
        return self._estimate()

    @property
    def maps(self) -> Maps:
        return self._maps

    @property
    def fault(self) -> str:
        """A sensor fault that shows only against the map, such as a wrong camera mount. Empty if none."""
        return self._method.fault

    def hypotheses(self) -> list[Fix]:
        """Every hypothesis, the likeliest first."""
        return self._method.hypotheses(self._stepper.pose.step_to(self._odometer.pose))

    def _drive(self, odometry: Odometry) -> None:
        odometry, after_dropout = self._dropouts.feed(odometry, self._now)
        self._odometer.feed(odometry)
        if after_dropout and not self._odometer.walks:
            self._method.advance(self._stepper.across_dropout(self._now, odometry.jumped))

    def _frozen_for(self) -> float:
        """Seconds for which the odometry has been overdue while it is still the source of motion."""
        overdue = self._dropouts.overdue(self._now)
        return overdue if overdue and self._odometer.source(self._now) is Source.ODOMETRY else 0.0

    def _see(self, sighting: Sighting) -> None:
        """Updates the room filter and the pose filter by a camera frame's result."""
        self._seen_at = self._now
        if self._now - sighting.stamp < HISTORY_S:
            self._rooms.see(sighting)
            if self._frozen_for():
                return
            taken_at = self._odometer.pose_at(sighting.stamp)
            self._method.update_by_camera(sighting, taken_at, taken_at.step_to(self._stepper.pose))

    def _measure(self, reading: RangeReading) -> None:
        """Updates the pose filter by a laser head's range to a wall."""
        if reading.is_wall and -_RANGE_AHEAD_S < self._now - reading.stamp < HISTORY_S:
            taken_at = self._odometer.pose_at(reading.stamp)
            stamp_error = self._odometer.pose_at(min(reading.stamp, self._now) - _STAMP_ERROR_S).step_to(
                taken_at
            )
            self._method.update_by_wall(
                WallMeasurement(reading, self._stepper.pose.step_to(taken_at), stamp_error)
            )

    def _start_at(self, start: InitialPose) -> None:
        if not self._maps.floors:
            return
        pose = start.pose.compose(self._odometer.pose.step_to(self._stepper.pose))
        covariance = _TOLD_COVARIANCE if start.covariance is None else start.covariance
        self._method.start_at(pose, covariance, self._floor_chances(start.height))

    def _floor_chances(self, height: float) -> Floats:
        named = np.abs(np.array(self._maps.floors) - height) < _SAME_FLOOR_M
        # RViz sends a height of zero on every floor, so zero rules out none.
        chances: Floats = named + (1e-3 if height == 0 or not named.any() else 0.0)
        chances /= chances.sum()
        return chances

    def _estimate(self) -> Estimate:
        stamp = self._last_estimate = self._now
        pose = self._odometer.pose_at(stamp)
        fix = self._method.fix(self._stepper.pose.step_to(pose))
        room, confidence = self._rooms.room(stamp, fix)
        if fix is None:
            return Estimate(stamp, self._method.status, room, confidence, cause=self._cause())
        if (unseen := self._unseen_motion()) is not None:
            fix = replace(fix, covariance=fix.covariance + np.diag(unseen) ** 2)
        return Estimate(stamp, self._method.status, room, confidence, fix, self._map_to_odom(fix, pose))

    def _unseen_motion(self) -> Floats | None:
        """Standard deviations of x, y and yaw that overdue, late or badly stamped odometry adds."""
        odometry, frozen = self._odometer.odometry, self._frozen_for()
        mistimed = self._odometer.timing_error(self._now)
        if not (odometry and (frozen or mistimed)):
            return None
        speed, turn_rate = self._odometer.speeds()
        # A turn may have begun that the odometry does not show yet.
        blind = np.array([BLIND_M_S, BLIND_M_S, BLIND_RAD_S]) * max(frozen, odometry.stamp_sigma)
        unseen: Floats = np.maximum(blind, np.array([speed, speed, turn_rate]) * mistimed)
        return unseen

    def _cause(self) -> str:
        """Why there is no pose: a sensor that is missing, or else what the method says."""
        maps, now = self._maps, self._now
        if not (maps.field or maps.views):
            return "the site has no positions: survey it with a drive"
        if maps.views and now - self._seen_at < _SILENT_S:
            return self._method.cause
        if not maps.field or now - self._field_read_at > _SILENT_S:
            sensors = ["magnetometer"] * bool(maps.field) + ["camera"] * bool(maps.views)
            return f"the site needs a {' or a '.join(sensors)}, and no usable reading comes"
        if self._odometer.source(now) is Source.NONE:
            return "neither odometry nor footsteps report the motion, along which the field is matched"
        return self._method.cause

    def _map_to_odom(self, fix: Fix, reckoned: Pose2D) -> Pose2D | None:
        in_odom = self._odometer.in_odometry_frame(reckoned)
        return fix.pose.compose(in_odom.inverse()) if in_odom else None
