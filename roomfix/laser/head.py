"""Active triangulation: where each beam's spot appears at each depth, and back.

Here x points right, y down and z along the beams, as in the camera. Depths count from where the tape began.
The beams are numbered clockwise from the top left, as the camera sees them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats

FARTHEST = 50.0  # metres; a spot at or beyond its vanishing point is put here


@dataclass(frozen=True)
class Head:
    width: int
    height: int
    focal_length: float
    """Pixels."""
    distortion: float
    """The lens's first radial coefficient."""
    setback: float
    """Metres from the camera's centre forward to where depths count from."""
    origins: Floats
    """4 x 2: metres from the camera to each beam."""
    directions: Floats
    """4 x 2: each beam's sideways metres for a metre of depth."""

    @property
    def centre(self) -> Floats:
        return np.array([(self.width - 1) / 2, (self.height - 1) / 2])

    @property
    def spacing(self) -> float:
        """The mean side of the beams' square."""
        return float(np.linalg.norm(self.origins - np.roll(self.origins, 1, axis=0), axis=1).mean())

    def project(self, depths: Floats) -> Floats:
        """Pixels (... x 4 x 2) of the spots at `depths` (... x 4, or ... x 1 for all alike)."""
        rays = self.origins / (depths[..., None] + self.setback) + self.directions
        distorted = rays * (1 + self.distortion * np.sum(rays**2, axis=-1, keepdims=True))
        return np.asarray(self.centre + self.focal_length * distorted)

    def triangulate(self, pixels: Floats) -> tuple[Floats, Floats]:
        """For pixels (... x 4 x 2, or ... x 1 x 2): each beam's depth, and its miss in pixels."""
        distorted = (pixels - self.centre) / self.focal_length
        rays = distorted
        for _ in range(4):
            rays = distorted / np.maximum(1 + self.distortion * np.sum(rays**2, axis=-1, keepdims=True), 0.5)
        parallax = rays - self.directions
        inverse_depth = np.sum(parallax * self.origins, axis=-1) / np.sum(self.origins**2, axis=-1)
        inverse_depth = np.maximum(inverse_depth, 1 / FARTHEST)
        misses = np.linalg.norm(parallax - inverse_depth[..., None] * self.origins, axis=-1)
        return 1 / inverse_depth - self.setback, misses * self.focal_length

    def metres_per_pixel(self, depths: Floats) -> Floats:
        """How much deeper each spot lies if it moves a pixel along its track."""
        baselines = np.linalg.norm(self.origins, axis=1)
        return np.asarray((depths + self.setback) ** 2 / (self.focal_length * baselines))

    def hits(self, depths: Floats) -> Floats:
        """4 x 3: the points at `depths`, forward, left and up of the line along the beams' middle."""
        across = self.origins + self.directions * (depths[:, None] + self.setback)
        middle = self.origins.mean(axis=0) + self.directions.mean(axis=0) * (depths[:, None] + self.setback)
        return np.column_stack([depths, middle - across])
