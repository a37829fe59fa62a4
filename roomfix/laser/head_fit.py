"""Calibration by robust nonlinear least squares, from spots on a wall at a few taped distances."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.optimize import least_squares

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.laser.association import pixels_of
from roomfix.laser.head import Head
from roomfix.laser.plane import TAPE_SIGMA
from roomfix.laser.spots import Spot

LEAST_DISTANCES = 4
_SQUARENESS = math.radians(1.5)  # how well a person sets a head square to a wall
_SETBACK_SIGMA = 0.03
_DISTORTION_SIGMA = 0.15
_PREDICTION_GATE = 8.0  # pixels by which a spot may miss the place that nearer stations predict


@dataclass(frozen=True)
class Station:
    """The spots at one taped distance."""

    where: str
    """The row that gave it, for messages."""
    distance: float
    frames: list[list[Spot]]

    @cached_property
    def pixels(self) -> Floats:
        """4 x 2."""
        return np.asarray(np.mean([pixels_of(spots) for spots in self.frames], axis=0))

    @property
    def sigma(self) -> float:
        """Of those pixels. Averaging gains little, since a still head sees the same speckle in each frame."""
        return float(np.mean([spot.sigma for spot in self.frames[0]])) / math.sqrt(min(len(self.frames), 2))


def beams_among(spots: list[Spot], distance: float, nearer: list[Station]) -> list[Spot] | None:
    """The head's four spots in the beams' order. Far off, askew beams make no square: `nearer` tells."""
    if len(nearer) >= 2 and spots:
        first, second = nearer[-2:]
        share = (1 / distance - 1 / second.distance) / (1 / second.distance - 1 / first.distance)
        misses = np.linalg.norm(
            (second.pixels + share * (second.pixels - first.pixels))[:, None] - pixels_of(spots), axis=2
        )
        chosen = misses.argmin(axis=1)
        if len(set(chosen)) == 4 and misses.min(axis=1).max() < _PREDICTION_GATE:
            return [spots[index] for index in chosen]
    return _square_of(spots)


def _square_of(spots: list[Spot]) -> list[Spot] | None:
    """The four spots that look most like one head's, in the beams' order. Other lights are left out."""
    best, least = None, 0.8
    for four in combinations(spots[:10], 4):
        offsets = pixels_of(list(four)) - pixels_of(list(four)).mean(axis=0)
        order = np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))
        corners = offsets[order] / np.abs(offsets).mean()
        crookedness = np.abs(corners - [(-1, -1), (1, -1), (1, 1), (-1, 1)]).mean()
        unlikeness = np.log([(spot.radius, spot.contrast) for spot in four]).std(axis=0).sum()
        if 2 * crookedness + unlikeness < least:
            best, least = [four[index] for index in order], 2 * crookedness + unlikeness
    return best


def fit_head(stations: list[Station], size: tuple[int, int], spacing: float) -> Head:
    """`size` is the frames' width and height, and `spacing` the metres between neighbouring beams."""
    distances = np.array([station.distance for station in stations])
    if len(stations) < LEAST_DISTANCES or distances.max() < 2 * distances.min():
        raise InputError(
            f"a calibration needs {LEAST_DISTANCES} or more distances, "
            "the farthest at least twice the nearest; "
            f"got {', '.join(f'{distance:g}' for distance in distances) or 'none'} m"
        )
    pixels = np.array([station.pixels for station in stations])
    sigmas = np.array([station.sigma for station in stations])[:, None, None]
    start = _pinhole_head(distances, pixels, size, spacing)

    def head_of(values: Floats) -> Head:
        origins, directions = values[2:18].reshape(2, 4, 2)
        return replace(start, distortion=values[0], setback=values[1], origins=origins, directions=directions)

    def residuals(values: Floats) -> Floats:
        # Each station has its own error of the tape, and its own slant of the wall.
        head, slips = head_of(values), values[18:].reshape(-1, 3)
        depths = (
            distances[:, None] + slips[:, :1] + slips[:, 1:] @ (head.origins - head.origins.mean(axis=0)).T
        )
        priors = (
            values[:2] / (_DISTORTION_SIGMA, _SETBACK_SIGMA),
            slips / (TAPE_SIGMA, _SQUARENESS, _SQUARENESS),
        )
        return np.concatenate([((head.project(depths) - pixels) / sigmas).ravel(), *map(np.ravel, priors)])

    first = np.concatenate(
        [[0, 0], start.origins.ravel(), start.directions.ravel(), np.zeros(3 * len(stations))]
    )
    # A robust loss leaves a mistyped distance standing out, where squares would spread its error.
    solution = least_squares(residuals, first, x_scale="jac", max_nfev=100).x
    solution = least_squares(residuals, solution, x_scale="jac", loss="cauchy", f_scale=3, max_nfev=100).x
    return _with_spacing(head_of(solution), spacing)


def _pinhole_head(distances: Floats, pixels: Floats, size: tuple[int, int], spacing: float) -> Head:
    unit = Head(*size, 1.0, 0.0, 0.0, np.zeros((4, 2)), np.zeros((4, 2)))
    origins, directions = np.polyfit(1 / distances, (pixels - unit.centre).reshape(-1, 8), 1).reshape(2, 4, 2)
    head = replace(unit, origins=origins, directions=directions)
    field_of_view = math.degrees(2 * math.atan2(size[0] / 2, head.spacing / spacing))
    if not 15 < field_of_view < 140:
        raise InputError(
            f"these distances would make the camera {field_of_view:.0f}° wide: "
            "check their unit, which photo each belongs to, and --beam-spacing"
        )
    return _with_spacing(head, spacing)


def _with_spacing(head: Head, spacing: float) -> Head:
    """The same tracks in the picture. Only the known spacing tells the focal length from the head's size."""
    scale = head.spacing / spacing
    return replace(
        head,
        focal_length=head.focal_length * scale,
        distortion=float(head.distortion * scale**2),
        setback=float(head.setback),
        origins=head.origins / scale,
        directions=head.directions / scale,
    )
