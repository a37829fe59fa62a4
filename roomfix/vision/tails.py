"""Heading-driven tails: four sets of final CNN layers, each for the half circle around a compass point."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.inference import open_model

BEARINGS = np.array([0.0, 90.0, 180.0, 270.0])
"""The middle of each tail's range, in degrees clockwise from north."""


def bearing_of(heading: Floats | float) -> Floats:
    """Degrees clockwise from north, for radians counter-clockwise from east."""
    bearing: Floats = (90 - np.degrees(heading)) % 360
    return bearing


def in_range(headings: Floats) -> Bools:
    """tails x views. A view without a heading is in every range."""
    away = np.abs((bearing_of(headings) - BEARINGS[:, None] + 180) % 360 - 180)
    within: Bools = ~(away > 90)
    return within


@dataclass(frozen=True)
class HeadingFusion:
    cosine: bool = False
    dead_band: float = 0.0
    """Degrees from a tail's bearing within which linear fusion hears it alone."""

    def shares(self, heading: float | None) -> Floats:
        """Each tail's say. Only the two around the heading have one; without a heading, all have the same."""
        if heading is None or not math.isfinite(heading):
            return np.full(len(BEARINGS), 1 / len(BEARINGS))
        quadrant, angle = divmod(float(bearing_of(heading)), 90)
        if self.cosine:
            first = math.cos(math.radians(angle))
        else:
            first = min(max(0.5 + (45 - angle) / max(90 - 2 * self.dead_band, 1e-6), 0.0), 1.0)
        return np.roll([first, 1 - first, 0.0, 0.0], int(quadrant))


@dataclass(frozen=True)
class Tails:
    """ONNX models from the trunk's last activations to each room's probability."""

    PART: ClassVar[str] = "tails"

    fusion: HeadingFusion
    sharpness: float
    """The power of the fused probabilities that calibrates them."""
    north: bytes
    east: bytes | None = None
    """A survey without headings has only the first tail, which learned from all views."""
    south: bytes | None = None
    west: bytes | None = None

    @property
    def models(self) -> list[bytes]:
        return [model for model in (self.north, self.east, self.south, self.west) if model]


def fused(shares: Floats, tail: Callable[[int], Floats]) -> Floats:
    """Asks only the tails that have a say."""
    mixture: Floats = np.sum([shares[at] * tail(at) for at in np.flatnonzero(shares).tolist()], axis=0)
    return mixture


def sharpened(probabilities: Floats, power: float) -> Floats:
    odds = np.maximum(probabilities, 1e-9) ** power
    calibrated: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return calibrated


class TailClassifier:
    def __init__(self, tails: Tails, threads: int = 1) -> None:
        self._fusion, self._sharpness = tails.fusion, tails.sharpness
        self._sessions = [open_model(model, threads) for model in tails.models]
        self.uses_compass = len(self._sessions) > 1

    def __call__(self, cut: Floats, heading: float | None) -> Floats:
        """Each room's probability."""
        shares = self._fusion.shares(heading) if self.uses_compass else np.ones(1)
        return sharpened(fused(shares, lambda at: self.ask(at, cut)), self._sharpness)

    def ask(self, tail: int, cut: Floats) -> Floats:
        probabilities: Floats = self._sessions[tail].run(None, {"cut": cut[None].astype(np.float32)})[0][0]
        return probabilities
