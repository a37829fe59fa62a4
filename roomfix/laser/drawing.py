"""Draws the Ranger's result on a frame, as a debug image."""

from __future__ import annotations

import math

import cv2
import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.ranges import RangeReading
from roomfix.laser.calibration import LaserCalibration


def describe(reading: RangeReading) -> str:
    if reading.cause:
        return reading.cause
    if reading.is_obstacle:
        return f"obstacle at {reading.range:.3f} m"
    return f"wall at {reading.range:.3f} m, {math.degrees(reading.wall_angle):+.0f} deg"


def annotated(image: Image, reading: RangeReading, calibration: LaserCalibration) -> Image:
    """Each beam's track, a ring around each spot that was used, and the verdict."""
    picture, head = image.copy(), calibration.head
    tracks = head.project(np.geomspace(calibration.min_range, calibration.max_range, 16)[:, None])
    cv2.polylines(
        picture, list(tracks.transpose(1, 0, 2).round().astype(np.int32, order="C")), False, (80, 160, 255)
    )
    colour = (60, 220, 90) if reading.is_clear else (255, 180, 30)
    if reading.hits is not None:
        for x, y in head.project(reading.hits[:, 0]).round().astype(int).tolist():
            cv2.circle(picture, (x, y), 12, colour, 1, cv2.LINE_AA)
    scale = picture.shape[1] / 2000
    cv2.putText(picture, describe(reading), (10, 30), cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)
    return picture
