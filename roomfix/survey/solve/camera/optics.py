"""Measures a camera's lens and tilt by how its corners move as the odometry says that the robot did."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import least_squares

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.survey.solve.camera.sketches import Sketch, paired
from roomfix.survey.solve.nodes import steps_between

SHORTEST_BASELINE_M = 0.15
_MOST_PAIRS, _CORNERS_OF_A_PAIR = 300, 30
_USUAL_FIELD_OF_VIEW = math.radians(70)
_MISS_SIGMA = 0.005  # rad


@dataclass(frozen=True)
class Optics:
    focal: float
    """In picture widths."""
    pitch: float
    """Like the two after it, radians beyond what the robot states."""
    roll: float
    yaw: float
    distortion: float

    def rays(self, points: Floats, stated_pitch: Floats | float) -> Floats:
        """Unit vectors forward, left and up, in the level frame of the camera's stated direction."""
        straightened = points * (1 + self.distortion * np.square(points).sum(axis=-1, keepdims=True))
        left, up = np.moveaxis(turned(straightened, self.roll), -1, 0)
        cos, sin = np.cos(self.pitch + stated_pitch), np.sin(self.pitch + stated_pitch)
        rays = turned(
            np.stack([cos * self.focal + sin * up, left, cos * up - sin * self.focal], -1), self.yaw
        )
        units: Floats = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
        return units


def epipolar_misses(these: Floats, those: Floats, baselines: Floats) -> tuple[Floats, Floats]:
    """Radians by which two rays fail to meet, and how that changes as `those` turn about each axis."""
    normals, others = np.cross(baselines, these), np.cross(baselines, those)
    lengths = np.sqrt(np.square(normals).sum(axis=-1) + np.square(others).sum(axis=-1) + 1e-9)
    return (normals * those).sum(axis=-1) / lengths, np.cross(those, normals) / lengths[:, None]


def measure_optics(sketches: Sequence[Sketch]) -> list[Optics]:
    """For each sketch. Drives whose cameras state the same share a measurement."""
    cameras: dict[object, list[Sketch]] = {}
    keys = [(sketch.shape, sketch.camera.field_of_view) for sketch in sketches]
    for key, sketch in zip(keys, sketches, strict=True):
        cameras.setdefault(key, []).append(sketch)
    measured = {key: _measure(some) for key, some in cameras.items()}
    return [measured[key] for key in keys]


def _measure(sketches: Sequence[Sketch]) -> Optics:
    stated = sketches[0].camera.field_of_view
    start = np.array([0.5 / math.tan((stated or _USUAL_FIELD_OF_VIEW) / 2), 0, 0, 0, 0])
    sigmas = np.array([0.01 if stated else 0.3, 0.2, 0.02, 0.02, 0.1])
    pairs = [
        (one, other)
        for one, other in pairwise(sketches)
        if one.drive == other.drive and math.dist(one.pose[:2], other.pose[:2]) > SHORTEST_BASELINE_M
    ]
    rows = [np.zeros((0, 9))]
    for one, other in pairs[:: len(pairs) // _MOST_PAIRS + 1]:
        these, those = paired(one.descriptors, other.descriptors)
        shared = [one.camera.pitch, other.camera.pitch, *steps_between(one.pose, other.pose)]
        some = np.column_stack([one.corners[these], other.corners[those], np.tile(shared, (len(these), 1))])
        rows.append(some[:: len(some) // _CORNERS_OF_A_PAIR + 1])
    table = np.concatenate(rows)

    def misses(values: Floats) -> Floats:
        optics = Optics(*values)
        these = optics.rays(table[:, 0:2], table[:, 4])
        those = turned(optics.rays(table[:, 2:4], table[:, 5]), table[:, 8])
        # In picture widths, or a longer lens would shrink every miss.
        off = epipolar_misses(these, those, table[:, 6:] * [1, 1, 0])[0] * optics.focal / _MISS_SIGMA
        return np.concatenate([np.sign(off) * np.sqrt(np.log1p(off**2)), (values - start) / sigmas])

    return Optics(*least_squares(misses, start, x_scale=sigmas, ftol=1e-5, max_nfev=40).x.tolist())
