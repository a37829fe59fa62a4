"""Monocular visual odometry: the turn and direction of travel between two frames, by the essential matrix.

One camera cannot tell how far it went. The filter takes that from the speed that it has seen so far.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import OPTICAL_AXES, Pose2D, turned
from roomfix.core.readings import Camera
from roomfix.vision.keypoints import Keypoints, decoded, match
from roomfix.vision.projection import rays_of


@dataclass(frozen=True)
class VisualOdometryParameters:
    fewest_inliers: int = 20
    samples: int = 30
    """RANSAC then finds the motion nine times in ten when 60 % of the matches are right."""
    gate: float = 0.007
    """Radians from its epipolar line within which a match is an inlier: about a pixel."""
    least_parallax: float = 0.007
    """Radians that the median inlier moves beyond the turn. With less, the camera has only turned."""


PARAMETERS = VisualOdometryParameters()


class VisualOdometry:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._before: tuple[Keypoints, Camera] | None = None

    def step(self, keypoints: Keypoints, camera: Camera, intrinsics: Floats, wanted: bool) -> Pose2D | None:
        """Takes every frame. Where `wanted`, the base's motion since the last, of length one or zero."""
        before, self._before = self._before, (keypoints, camera)
        if before is None or not wanted:
            return None
        these, those = match(decoded(before[0].codes), decoded(keypoints.codes))
        rays = rays_of(before[0].points[these], intrinsics), rays_of(keypoints.points[those], intrinsics)
        if (found := relative_pose(*rays)) is None:
            return None
        first, second = _to_base(before[1]), _to_base(camera)
        turn = first @ found[0] @ second.T
        x, y, _ = (first @ found[1]).tolist()
        return Pose2D(x, y, math.atan2(turn[1, 0], turn[0, 0]))


def _to_base(camera: Camera) -> Floats:
    pitch = cv2.Rodrigues(np.array([0.0, camera.pitch, 0.0]))[0]
    return turned(np.asarray(pitch.T), camera.mount.yaw).T


def relative_pose(these: Floats, those: Floats) -> tuple[Floats, Floats] | None:
    """The second camera's rotation and direction in the axes of the first, from matching unit rays."""
    if len(these) < PARAMETERS.fewest_inliers:
        return None
    first, second = (-rays[:, 1:] / rays[:, :1] for rays in (these, those))
    turn = _best_rotation(these, those)
    for share in (0.8, 0.6):
        residuals = np.linalg.norm(these - those @ turn.T, axis=1)
        kept = residuals <= np.quantile(residuals, share)
        turn = _best_rotation(these[kept], those[kept])
    if np.median(np.linalg.norm(these - those @ turn.T, axis=1)) < PARAMETERS.least_parallax:
        return turn, np.zeros(3)
    essential, inliers = cv2.findEssentialMat(
        second, first, np.eye(3), cv2.RANSAC, 0.99, PARAMETERS.gate, PARAMETERS.samples
    )
    if essential is None or np.count_nonzero(inliers) < PARAMETERS.fewest_inliers:
        return None
    _, rotation, direction, _ = cv2.recoverPose(essential[:3], second, first, np.eye(3), mask=inliers)
    return OPTICAL_AXES @ rotation @ OPTICAL_AXES.T, OPTICAL_AXES @ direction.ravel()


def _best_rotation(these: Floats, those: Floats) -> Floats:
    """The one that turns `those` nearest to `these`, by Kabsch's algorithm."""
    left, _, right = np.linalg.svd(these.T @ those)
    return np.asarray(left * [1, 1, np.linalg.det(left @ right)] @ right)
