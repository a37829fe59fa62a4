"""Perspective-n-Point: a camera's pose from landmarks, by P3P in RANSAC and then robust Gauss-Newton.

The refinement also estimates the intrinsics, and weighs each landmark by the error of its depth.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.geometry import OPTICAL_AXES, Pose2D
from roomfix.vision.projection import (
    INTRINSICS,
    NEAREST_M,
    POSITION,
    ROTATION,
    Intrinsics,
    project,
    slopes_of,
)


@dataclass(frozen=True)
class PnpParameters:
    fewest_inliers: int = 8
    """Three points fit any pose, and a few more often do by chance."""
    samples: int = 100
    """RANSAC then finds a pose nine times in ten when 40 % of the matches are right."""
    sample_gate: float = 0.014
    """Picture widths within which a match supports a sample. It allows for errors of depth and lens."""
    inlier_gate: float = 3.5
    """Standard deviations within which a match is an inlier of the refined pose."""
    robust_scale: float = 2.0
    """Standard deviations at which the Cauchy loss halves a match's weight."""
    iterations: int = 3
    focal_steps: tuple[float, ...] = (0.0, 0.3, -0.3, 0.6)
    """An unknown focal length is tried at these logarithms of its expected value. P3P bears half a step."""


PARAMETERS = PnpParameters()


class Correspondences(NamedTuple):
    landmarks: Floats
    depth_errors: Floats
    """One standard deviation of each landmark, as a vector along the direction in which it is least known."""
    points: Floats
    sigmas: Floats


@dataclass(frozen=True)
class Resection:
    position: Floats
    rotation: Floats
    """From the camera's axes into the map's."""
    intrinsics: Floats
    covariance: Floats
    """8 x 8, of the camera's parameters."""
    inliers: Bools

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.inliers))

    def in_view(self, landmarks: Floats, shape: tuple[int, ...]) -> Bools:
        """Which lie within a picture of so many rows and columns."""
        seen = (landmarks - self.position) @ self.rotation
        half = np.array([0.5, 0.5 * shape[0] / shape[1]]) * math.exp(-self.intrinsics[0])
        return np.asarray((np.abs(seen[:, 1:]) < half * seen[:, :1]).all(axis=1))

    def image_of(self, landmarks: Floats) -> Floats:
        return project(landmarks, self.position, self.rotation, self.intrinsics).points

    def planar(self, pitch: float) -> Pose2D:
        """Seen from above. The camera's stated pitch says which way is ahead if it looks at the ceiling."""
        east, north, _ = self.rotation @ (math.cos(pitch), 0.0, math.sin(pitch))
        return Pose2D(float(self.position[0]), float(self.position[1]), math.atan2(north, east))


def resect(matches: Correspondences, lens: Intrinsics, search_focal: bool = False) -> Resection | None:
    """None where too few of the matches agree on a pose. `search_focal` allows for a very different lens."""
    if len(matches.points) < PARAMETERS.fewest_inliers:
        return None
    reach, best = 2 * math.sqrt(lens.covariance[0, 0]) * search_focal, None
    for step in (step for step in PARAMETERS.focal_steps if abs(step) <= reach):
        sample = _sample(matches, lens.mean + np.array([step, 0]))
        if sample and (best is None or sample.count > best.count):
            best = sample
    found = best and _refine(best, matches, lens)
    return found if found and found.count >= PARAMETERS.fewest_inliers else None


def _sample(matches: Correspondences, intrinsics: Floats) -> Resection | None:
    # Around their middle, because OpenCV works in single precision and a map's origin may be far away.
    middle = matches.landmarks.mean(axis=0)
    found, turn, shift, agreeing = cv2.solvePnPRansac(
        matches.landmarks - middle,
        -slopes_of(matches.points, intrinsics),
        np.eye(3),
        np.zeros(4),
        iterationsCount=PARAMETERS.samples,
        reprojectionError=PARAMETERS.sample_gate * float(np.exp(-intrinsics[0])),
        flags=cv2.SOLVEPNP_AP3P,
    )
    if not found or len(agreeing) < PARAMETERS.fewest_inliers or not np.isfinite([turn, shift]).all():
        return None
    inliers, back = np.zeros(len(matches.points), bool), cv2.Rodrigues(turn)[0].T
    inliers[agreeing.ravel().astype(int)] = True
    return Resection(middle - back @ shift.ravel(), back @ OPTICAL_AXES.T, intrinsics, np.empty(0), inliers)


def _refine(camera: Resection, matches: Correspondences, lens: Intrinsics) -> Resection:
    prior = np.diag(np.full(INTRINSICS.stop, 1e-6))
    prior[INTRINSICS, INTRINSICS] = np.linalg.inv(lens.covariance)
    for iteration in range(PARAMETERS.iterations):
        residuals, jacobians, in_front = _whitened(camera, matches)
        squares = np.einsum("ni,ni->n", residuals, residuals)
        inliers = in_front & (squares < PARAMETERS.inlier_gate**2)
        used = inliers | (camera.inliers & in_front) if iteration + 1 < PARAMETERS.iterations else inliers
        weights = used / (1 + squares / PARAMETERS.robust_scale**2)
        weighted = (jacobians * weights[:, None, None]).reshape(-1, INTRINSICS.stop).T
        covariance = np.linalg.inv(weighted @ jacobians.reshape(-1, INTRINSICS.stop) + prior)
        pull = prior[:, INTRINSICS] @ (lens.mean - camera.intrinsics)
        step = covariance @ (weighted @ residuals.ravel() + pull)
        camera = Resection(
            camera.position + step[POSITION],
            cv2.Rodrigues(step[ROTATION])[0] @ camera.rotation,
            camera.intrinsics + step[INTRINSICS].clip(-0.3, 0.3),
            covariance,
            camera.inliers,
        )
    return replace(camera, inliers=inliers)


def _whitened(camera: Resection, matches: Correspondences) -> tuple[Floats, Floats, Bools]:
    """Residuals and Jacobians in standard deviations, and which landmarks lie in front of the camera."""
    seen = project(matches.landmarks, camera.position, camera.rotation, camera.intrinsics)
    both = np.concatenate([(matches.points - seen.points)[:, :, None], seen.jacobians], axis=2)
    both /= matches.sigmas[:, None, None]
    # An error of depth moves the image along one line. Residuals along that line count for less.
    line = np.einsum("nij,nj->ni", both[:, :, 1:4], matches.depth_errors)
    root = np.sqrt(1 + np.einsum("ni,ni->n", line, line))[:, None]
    both -= (line / (root * (root + 1)))[:, :, None] * np.einsum("ni,nij->nj", line, both)[:, None]
    return both[:, :, 0], both[:, :, 1:], seen.depths > NEAREST_M
