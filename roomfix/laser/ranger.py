"""Turns a laser head's frames into ranges."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError, SettingsError
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import Blindness, RangeReading
from roomfix.core.readings import Frame, Odometry, PendingFrame
from roomfix.core.settings.laser import RangerSettings
from roomfix.laser.association import SpotAssociator, pixels_of
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.integrity import KnockMonitor, ScaleMonitor, TrackMonitor
from roomfix.laser.lbp import LbpNetwork
from roomfix.laser.plane import TAPE_SIGMA, Plane, fit_plane, nearest_surface
from roomfix.laser.spots import Spot
from roomfix.motion.odometer import Odometer, Source

# Four hits on one plane may still be a flat obstacle, so geometry is never sure of a wall: the LBP-CNN can
# overrule it. And the LBP-CNN is never as sure as geometry that sees a step.
_SUREST_WALL = -1.5
_SUREST_NETWORK = 5.0
_AGREEMENT = 0.1  # the share by which a regression may differ from triangulation


class Ranger:
    def __init__(
        self,
        calibration: LaserCalibration,
        settings: RangerSettings | None = None,
        name: str = "laser",
        mount: Pose2D | None = None,
    ) -> None:
        """`mount` overrules what the frames say of the head's place on the base."""
        self._name, self._mount = name, mount
        self._settings = settings = settings or RangerSettings()
        self.calibration, self._method = calibration, settings.range_method
        if self._method == "lbp" and not calibration.network:
            raise SettingsError("range_method cannot be 'lbp': this head was calibrated with --lbp-steps 0")
        learned = calibration.network and self._method in ("combined", "lbp")
        self._network = LbpNetwork(calibration) if learned else None
        head, nearest = calibration.head, calibration.min_range
        self._associator = SpotAssociator(head, calibration.colour, 0.75 * nearest, settings.track_tolerance)
        self.reset()

    def reset(self) -> None:
        self._odometer = Odometer()
        self._off_track = TrackMonitor(self._settings.track_tolerance)
        self._knock = KnockMonitor(self.calibration.head.spacing)
        self._scale = ScaleMonitor(self._settings.range_scale_tolerance)

    def feed(self, odometry: Odometry) -> None:
        """Optional. The robot's motion reveals a changed zoom, and a knocked laser sooner."""
        self._odometer.feed(odometry)

    def see(self, frame: Frame | PendingFrame) -> RangeReading:
        camera = frame.camera
        placed = camera.mount != Pose2D() or camera.height is not None
        blank = RangeReading(frame.stamp, self._name, mount=self._mount or (camera.mount if placed else None))
        try:
            image = frame.image if isinstance(frame, Frame) else frame.decode().image
        except InputError:
            return replace(blank, blindness=Blindness.UNREADABLE)
        spots = self._associator.spots(image)
        if isinstance(spots, Blindness):
            return replace(blank, blindness=spots)
        reading = self._read(spots, blank)
        return replace(blank, blindness=reading) if isinstance(reading, Blindness) else reading

    def _read(self, spots: list[Spot], blank: RangeReading) -> RangeReading | Blindness:
        calibration, head = self.calibration, self.calibration.head
        depths, misses = head.triangulate(pixels_of(spots))
        pixel_sigmas = calibration.jitter * np.array([spot.sigma for spot in spots])
        sigmas = pixel_sigmas * head.metres_per_pixel(depths)
        hits = head.hits(depths)
        plane = fit_plane(hits, sigmas)
        if fault := self._check_integrity(blank, depths, plane, misses, pixel_sigmas):
            return fault
        learned_range, odds = self._classify(spots, plane)
        reading = replace(blank, obstacle_probability=(1 + math.tanh(odds / 2)) / 2, hits=hits)
        if reading.is_obstacle:
            distance, variance = nearest_surface(depths, sigmas)
        else:
            distance, variance = plane.range, plane.variance
            reading = replace(reading, wall_angle=plane.angle, angle_variance=plane.angle_variance)
        if distance < calibration.min_range:
            return replace(blank, range=-math.inf, obstacle_probability=1.0, hits=hits)
        if distance > calibration.max_range:
            return replace(blank, range=math.inf, obstacle_probability=0.0, hits=hits)

        chosen = distance
        if self._method == "lbp":
            chosen = learned_range
        elif self._method == "lra" and not reading.is_obstacle:
            chosen = calibration.area.range(pixels_of(spots))
        if abs(chosen - distance) > _AGREEMENT * distance:
            return Blindness.IMPLAUSIBLE
        # Four spots average the noise down, but not the calibration's own error, which is about one frame's.
        return replace(
            reading, range=chosen, variance=2 * variance + TAPE_SIGMA**2 + (chosen - distance) ** 2
        )

    def _check_integrity(
        self, blank: RangeReading, depths: Floats, plane: Plane, misses: Floats, sigmas: Floats
    ) -> Blindness | None:
        pose = None
        if blank.mount and self._odometer.source(blank.stamp) is Source.ODOMETRY:
            pose = self._odometer.pose_at(blank.stamp).compose(blank.mount)
        off_track = self._off_track.is_off(misses, sigmas)
        knocked = self._knock.is_knocked(depths, plane.twist, pose)
        self._scale.update(plane if plane.obstacle_log_odds < 0 else None, pose)
        if self._scale.is_off:
            return Blindness.ZOOMED
        return Blindness.BUMPED if off_track else Blindness.KNOCKED if knocked else None

    def _classify(self, spots: list[Spot], plane: Plane) -> tuple[float, float]:
        """The LBP-CNN's range, and the log odds of an obstacle."""
        if self._network is None:
            return math.nan, plane.obstacle_log_odds
        distance, odds = self._network.predict(spots)
        if self._method == "combined":
            odds = max(plane.obstacle_log_odds, _SUREST_WALL) + float(
                np.clip(odds, -_SUREST_NETWORK, _SUREST_NETWORK)
            )
        return distance, odds
