"""Calibrates a laser head from frames at taped distances."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import compress

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError, SettingsError
from roomfix.core.lean import lean
from roomfix.core.progress import Progress, silently
from roomfix.core.ranges import Blindness
from roomfix.core.settings.laser import LaserCalibrationSettings, RangerSettings
from roomfix.io.tables.laser_shots import Shot
from roomfix.laser.association import SpotAssociator, pixels_of
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.head_fit import Station, beams_among, fit_head
from roomfix.laser.lra import AreaRegression
from roomfix.laser.residuals import Residual, check_stations, residuals
from roomfix.laser.spots import Spot, find_spots
from roomfix.training.lbp_examples import Example

logger = logging.getLogger(__name__)

_MARGIN = 1.15  # ranges are given this far beyond the taped ones
_STILL = 1.5  # pixels that a frame's spots may lie from the other frames' at the same distance

Frames = Iterable[tuple[Shot, Image]]


@dataclass(frozen=True)
class Calibrated:
    calibration: LaserCalibration
    stations: list[Station]
    residuals: list[Residual]
    examples: int
    """Frames of walls and obstacles that the LBP-CNN learnt from, beside the stations'."""


def calibrate_laser(
    taped: Frames, examples: Frames, settings: LaserCalibrationSettings, progress: Progress = silently
) -> Calibrated:
    if settings.lbp_steps and not find_spec("torch"):
        raise SettingsError("the LBP-CNN needs torch: install roomfix[survey], or pass --lbp-steps 0")
    stations, size = _stations(progress(taped, "Finding spots"), settings.laser_colour)
    head = fit_head(stations, size, settings.beam_spacing)
    check_stations(head, stations)
    distances = np.array([station.distance for station in stations])
    calibration = LaserCalibration(
        head,
        settings.laser_colour,
        min_range=float(distances.min() / _MARGIN),
        max_range=float(distances.max() * _MARGIN),
        jitter=_jitter(stations),
        area=AreaRegression.fit(np.array([station.pixels for station in stations]), distances),
    )
    extra = []
    if settings.lbp_steps:
        from roomfix.training.lbp import train_lbp

        own = [Example(spots, station.distance, False) for station in stations for spots in station.frames]
        extra = _examples(progress(examples, "Reading examples"), calibration)
        with lean():
            network = train_lbp(calibration, own, extra, settings.lbp_steps, progress)
        calibration = replace(calibration, network=network)
    return Calibrated(calibration, stations, residuals(calibration, stations), len(extra))


def _stations(frames: Frames, colour: str) -> tuple[list[Station], tuple[int, int]]:
    found: dict[float, list[list[Spot]]] = defaultdict(list)
    places: dict[float, str] = {}
    size = 0, 0
    for shot, image in frames:
        if places and image.shape[1::-1] != size:
            raise InputError(
                f"{shot.where}: a frame is {image.shape[1]} x {image.shape[0]}, "
                f"and the earlier ones {size[0]} x {size[1]}"
            )
        size = image.shape[1], image.shape[0]
        places.setdefault(shot.distance, shot.where)
        found[shot.distance].append(find_spots(image, colour))
    stations: list[Station] = []
    for distance, where in sorted(places.items()):
        fours = [four for spots in found[distance] if (four := beams_among(spots, distance, stations))]
        if not fours:
            raise InputError(
                f"{where}: no frame at {distance:g} m shows four {colour} spots in a square: "
                "check --laser-colour, that all four are in view, and that the wall is not overexposed"
            )
        pixels = np.array([pixels_of(four) for four in fours])
        still = np.abs(pixels - np.median(pixels, axis=0)).mean(axis=(1, 2)) < _STILL
        if still.mean() <= 0.5:
            raise InputError(f"{where}: frames at {distance:g} m differ: did the head move?")
        stations.append(Station(where, distance, list(compress(fours, still))))
    return stations, size


def _jitter(stations: Sequence[Station]) -> float:
    """Laser speckle does not change while the head is still, so a small scatter proves no accuracy."""
    scatter = [
        np.std([pixels_of(spots) for spots in station.frames], axis=0, ddof=1).mean()
        / station.frames[0][0].sigma
        for station in stations
        if len(station.frames) > 2
    ]
    return max(1.0, float(np.median(scatter))) if scatter else 1.0


def _examples(frames: Frames, calibration: LaserCalibration) -> list[Example]:
    tracks = SpotAssociator(
        calibration.head, calibration.colour, calibration.min_range, RangerSettings().track_tolerance
    )
    examples = []
    skipped: Counter[tuple[str, Blindness]] = Counter()
    for shot, image in frames:
        spots = tracks.spots(image)
        if isinstance(spots, Blindness):
            skipped[shot.where, spots] += 1
        else:
            examples.append(Example(spots, shot.distance, shot.obstacle))
    for (where, cause), count in skipped.items():
        logger.warning("%s: %d frames left out: %s", where, count, cause.value)
    return examples
