"""A calibration's residuals: how well it gives back the taped distances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.errors import InputError
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.head import Head
from roomfix.laser.head_fit import Station
from roomfix.laser.lbp import LbpNetwork
from roomfix.laser.plane import TAPE_SIGMA


@dataclass(frozen=True)
class Residual:
    distance: float
    frames: int
    off_track: float
    """Pixels, of the worst spot."""
    errors: dict[str, float]
    """Metres from the taped distance, by method."""


def residuals(calibration: LaserCalibration, stations: Sequence[Station]) -> list[Residual]:
    network = LbpNetwork(calibration) if calibration.network else None
    found = []
    for station in stations:
        depths, misses = calibration.head.triangulate(station.pixels)
        ranges = {"triangulation": depths.mean(), "LRA": calibration.area.range(station.pixels)}
        if network:
            ranges["LBP-CNN"] = np.mean([network.predict(spots)[0] for spots in station.frames])
        errors = {method: float(value - station.distance) for method, value in ranges.items()}
        found.append(Residual(station.distance, len(station.frames), float(misses.max()), errors))
    return found


def check_stations(head: Head, stations: Sequence[Station]) -> None:
    """Refuses distances that no head can explain, since a mistyped one would bend every range."""

    def misfit(station: Station) -> float:
        depths, _ = head.triangulate(station.pixels)
        sigma = np.hypot(TAPE_SIGMA, station.sigma * head.metres_per_pixel(depths).mean())
        return float(abs(depths.mean() - station.distance) / sigma)

    for station in stations:
        if head.triangulate(station.pixels)[1].max() > 0.5 + 4 * station.sigma:
            raise InputError(
                f"{station.where}: the spots at {station.distance:g} m are out of line with the others: "
                "a laser or the camera moved in between, so fix them firmly and take the frames again"
            )
    worst = max(stations, key=misfit)
    if misfit(worst) > 4:
        raise InputError(
            f"{worst.where}: {worst.distance:g} m does not fit the other distances, by which it would be "
            f"about {head.triangulate(worst.pixels)[0].mean():.2f} m: check them all against the tape"
        )
