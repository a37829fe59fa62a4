"""A simulated head: four laser modules that point a little askew, around a camera with a cheap lens."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.laser.head import Head

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


@dataclass(frozen=True)
class SimulatedHead:
    width: int
    height: int
    focal_length: float
    centre: Floats
    distortion: tuple[float, float]
    """Radial, of the second and fourth power."""
    setback: float
    """Metres from the camera's centre forward to the head's face."""
    origins: Floats
    """4 x 2, on the face."""
    directions: Floats
    powers: Floats
    """Of each laser, about 1. Zero is off."""
    colour: str = "red"
    waist: float = 0.0007
    """A beam's standard deviation as it leaves, in metres."""
    divergence: float = 0.0004
    blur: float = 0.9
    """The lens's, in pixels."""
    bloom: float = 0.04
    """The share of a spot's light that the lens scatters around it."""
    speckle: float = 0.25
    noise: float = 2.5
    """Grey levels."""
    jpeg_quality: int = 85

    @classmethod
    def random(cls, seed: int, colour: str = "red", width: int = 1280) -> SimulatedHead:
        """16:9 and 65° wide, with beams at the corners of a 10 cm square, as well as a person builds it."""
        rng = np.random.default_rng(seed)
        height = width * 9 // 16
        return cls(
            width,
            height,
            focal_length=width / 2 / math.tan(math.radians(65 / 2)),
            centre=np.array([width, height]) / 2 + rng.normal(0, width / 160, 2),
            distortion=(rng.uniform(-0.2, 0.05), rng.uniform(-0.03, 0.08)),
            setback=rng.uniform(0, 0.02),
            origins=0.1 * _CORNERS + rng.normal(0, 0.001, (4, 2)),
            directions=rng.normal(0, math.radians(0.2), (4, 2)) + rng.normal(0, math.radians(0.4), 2),
            powers=rng.uniform(0.6, 1.5) * rng.uniform(0.8, 1.2, 4),
            colour=colour,
            waist=rng.uniform(0.0005, 0.001),
            divergence=rng.uniform(0.0003, 0.0006),
            blur=rng.uniform(0.8, 1.2),
            bloom=rng.uniform(0.02, 0.06),
            speckle=rng.uniform(0.15, 0.35),
            noise=rng.uniform(1.5, 3.5),
            jpeg_quality=int(rng.integers(75, 93)),
        )

    @classmethod
    def like(cls, head: Head, colour: str) -> SimulatedHead:
        """One with a calibrated head's geometry."""
        return cls(
            head.width,
            head.height,
            head.focal_length,
            head.centre,
            (head.distortion, 0.0),
            head.setback,
            head.origins + head.setback * head.directions,
            head.directions,
            np.ones(4),
            colour,
        )

    def beams_at(self, depths: Floats | float) -> Floats:
        """4 x 2: each beam's x and y."""
        return np.asarray(self.origins + self.directions * np.reshape(depths, (-1, 1)))

    def project(self, across: Floats, depths: Floats) -> Floats:
        rays = across / (depths[:, None] + self.setback)
        # The polynomial folds back far outside the picture, where outlines may reach.
        squares = np.minimum(np.sum(rays**2, axis=1, keepdims=True), 0.6)
        second, fourth = self.distortion
        return np.asarray(
            self.centre + self.focal_length * rays * (1 + second * squares + fourth * squares**2)
        )
