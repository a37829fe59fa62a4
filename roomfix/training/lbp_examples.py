"""Examples for the LBP-CNN, from simulated frames of a calibrated head."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from roomfix.core.errors import InputError
from roomfix.laser.association import pixels_of
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.spots import Spot, find_spots
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.scene import Scene, random_surface
from roomfix.sim.laser.trials import taped_scene, trial

_BEAMS_CAUGHT = [0.48, 0.1, 0.16, 0.1, 0.16]  # how often an obstacle catches none to all four
_MARGIN = 32  # pixels rendered around the spots
_PATIENCE = 300  # frames in a row without four spots


@dataclass(frozen=True)
class Example:
    spots: list[Spot]
    range: float
    """NaN if nobody taped it."""
    obstacle: bool


def simulated_examples(calibration: LaserCalibration, taped: Sequence[Example]) -> Iterator[Example]:
    """An endless supply, with spots about as large and bright as those in the `taped` frames."""
    rng = np.random.default_rng(0)
    likeness = _likeness(calibration, taped, rng)
    canvas = np.zeros((likeness.height, likeness.width, 3), np.uint8)
    nearest, farthest = 0.95 * calibration.min_range, 1.05 * calibration.max_range
    failures = 0
    while failures < _PATIENCE:
        head = _varied(likeness, rng)
        distance = rng.uniform(math.sqrt(nearest), math.sqrt(farthest)) ** 2
        caught = int(rng.choice(5, p=_BEAMS_CAUGHT))
        case = trial(head, rng, distance, caught, random_surface(rng, False), random_surface(rng, True))
        spots = _seen_spots(head, case.scene, rng, canvas) if case.in_view else None
        failures = 0 if spots else failures + 1
        if spots:
            yield Example(spots, case.range, case.caught > 0)
    raise InputError("this head's spots cannot be simulated for the LBP-CNN: calibrate with --lbp-steps 0")


def _seen_spots(
    head: SimulatedHead, scene: Scene, rng: np.random.Generator, canvas: np.ndarray
) -> list[Spot] | None:
    """Renders only the part of the frame that holds the spots, which is all that the network sees."""
    depths, _ = scene.cast(head.origins, head.directions)
    places = head.project(head.beams_at(depths), depths)
    size = head.width, head.height
    left, top = np.clip(places.min(axis=0) - _MARGIN, 0, np.subtract(size, _MARGIN)).astype(int)
    right, bottom = np.clip(places.max(axis=0) + _MARGIN, _MARGIN, size).astype(int)
    window = int(left), int(top), int(right), int(bottom)
    canvas[top:bottom, left:right] = render(head, replace(scene, decoys=()), rng, window)
    spots = find_spots(canvas, head.colour, window)
    canvas[top:bottom, left:right] = 0
    misses = np.linalg.norm(places[:, None] - pixels_of(spots), axis=2)
    return (
        [spots[index] for index in misses.argmin(axis=1)] if spots and misses.min(axis=1).max() < 2 else None
    )


def _likeness(
    calibration: LaserCalibration, taped: Sequence[Example], rng: np.random.Generator
) -> SimulatedHead:
    plain = SimulatedHead.like(calibration.head, calibration.colour)
    canvas = np.zeros((plain.height, plain.width, 3), np.uint8)
    stations = {example.range: example.spots for example in taped}

    def looks(spots: list[Spot]) -> np.ndarray:
        return np.asarray(np.log([(spot.radius, spot.contrast) for spot in spots]).mean(axis=0))

    def unlikeness(head: SimulatedHead) -> float:
        simulated = [_seen_spots(head, taped_scene(rng, distance), rng, canvas) for distance in stations]
        pairs = zip(simulated, stations.values(), strict=True)
        return sum(np.abs(looks(spots) - looks(real)).sum() if spots else 2.0 for spots, real in pairs)

    options = product((0.25, 0.5, 1, 2, 4, 10), (0.7, 1.0, 1.5, 2.5))
    return min(
        (replace(plain, powers=np.full(4, power), blur=blur) for power, blur in options), key=unlikeness
    )


def _varied(head: SimulatedHead, rng: np.random.Generator) -> SimulatedHead:
    """Calibration cannot measure these, so the network learns to do without knowing them."""
    return replace(
        head,
        powers=head.powers * rng.lognormal(0, 0.3) * rng.lognormal(0, 0.15, 4),
        waist=rng.uniform(0.0004, 0.0012),
        divergence=rng.uniform(0.0002, 0.0007),
        blur=head.blur * rng.lognormal(0, 0.15),
        bloom=rng.uniform(0.01, 0.08),
        speckle=rng.uniform(0.1, 0.4),
        noise=rng.uniform(1, 4),
        jpeg_quality=int(rng.integers(70, 98)),
    )
