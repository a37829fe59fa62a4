"""The pinhole camera model with one radial distortion term, and its Jacobians.

A camera's axes are forward, left and up. Picture coordinates run left and up from the middle, in picture
widths. Its intrinsics are two numbers: the logarithm of the focal length in that unit, and the distortion k1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import unit

POSITION, ROTATION, INTRINSICS = slice(0, 3), slice(3, 6), slice(6, 8)
"""A camera's parameters. The rotation is a small one about the map's axes, so its last is the yaw."""
PLANAR = [0, 1, 5]

NEAREST_M = 0.05
"""A point nearer than this, or behind the camera, has no image."""

_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9)
"""Makes the matrix of a cross product, which is quicker than `np.cross` on a few points."""


class Projection(NamedTuple):
    points: Floats
    depths: Floats
    jacobians: Floats
    """Points x 2 x 8, by the camera's parameters. That by a landmark is minus that by the position."""


class Intrinsics(NamedTuple):
    """What is known of a lens."""

    mean: Floats
    covariance: Floats


@dataclass(frozen=True)
class LensParameters:
    """Standard deviations are of the two intrinsics."""

    usual_field_of_view: float = math.radians(70)
    stated: tuple[float, float] = (0.005, 0.005)
    """A checkerboard calibration is good to about half a percent."""
    unknown: tuple[float, float] = (0.3, 0.05)
    """Two of these span the cameras that robots carry, from 40° to 105° wide."""


PARAMETERS = LensParameters()


def stated_intrinsics(field_of_view: float | None) -> Intrinsics:
    focal = 0.5 / math.tan((field_of_view or PARAMETERS.usual_field_of_view) / 2)
    sigmas = PARAMETERS.stated if field_of_view else PARAMETERS.unknown
    return Intrinsics(np.array([math.log(focal), 0.0]), np.diag(np.square(sigmas)))


def calibrated(intrinsics: Floats) -> Intrinsics:
    """Measured intrinsics, trusted as far as stated ones."""
    return Intrinsics(intrinsics, np.diag(np.square(PARAMETERS.stated)))


def project(landmarks: Floats, positions: Floats, rotations: Floats, intrinsics: Floats) -> Projection:
    """For one camera, or for one camera each. A rotation turns the camera's axes into the map's."""
    offsets = landmarks - positions
    seen = np.einsum("...j,...jk->...k", offsets, rotations)
    depths = np.maximum(seen[:, :1], NEAREST_M)
    slopes = seen[:, 1:] / depths
    squares = np.einsum("ni,ni->n", slopes, slopes)[:, None]
    focal, distortion = np.exp(intrinsics[..., :1]), intrinsics[..., 1:]
    gains = focal * (1 + distortion * squares)
    axes = np.swapaxes(rotations, -1, -2)
    by_slope = (axes[..., 1:, :] - slopes[:, :, None] * axes[..., :1, :]) / depths[:, :, None]
    radial = np.einsum("ni,nij->nj", 2 * focal * distortion * slopes, by_slope)
    by_landmark = gains[:, :, None] * by_slope + slopes[:, :, None] * radial[:, None]
    jacobians = np.empty((len(landmarks), 2, INTRINSICS.stop))
    jacobians[:, :, POSITION] = -by_landmark
    jacobians[:, :, ROTATION] = by_landmark @ (offsets @ _CROSS).reshape(-1, 3, 3)
    jacobians[:, :, 6], jacobians[:, :, 7] = gains * slopes, focal * squares * slopes
    return Projection(gains * slopes, seen[:, 0], jacobians)


def slopes_of(points: Floats, intrinsics: Floats) -> Floats:
    """Metres left and up for each metre forward, by fixed-point iteration as in OpenCV."""
    slopes = distorted = points * np.exp(-intrinsics[..., :1])
    for _ in range(3):
        gains = 1 + intrinsics[..., 1:] * np.square(slopes).sum(axis=-1, keepdims=True)
        slopes = distorted / np.maximum(gains, 0.5)
    return np.asarray(slopes)


def rays_of(points: Floats, intrinsics: Floats) -> Floats:
    """Unit vectors in the camera's axes."""
    return unit(np.column_stack([np.ones(len(points)), slopes_of(points, intrinsics)]))
