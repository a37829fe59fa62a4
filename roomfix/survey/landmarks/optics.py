"""Camera self-calibration by the epipolar constraint, given how the robot moved between two frames.

It finds the lens and the mount well enough to match and triangulate. Bundle adjustment refines both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.survey.landmarks.keyframes import Keyframe
from roomfix.vision.projection import Intrinsics, rays_of, stated_intrinsics


@dataclass(frozen=True)
class OpticsParameters:
    shortest_baseline: float = 0.15
    """Metres. Over less, the errors of the path hide the direction of travel."""
    most_pairs: int = 200
    matches_of_a_pair: int = 25
    residual_sigma: float = 0.005
    """Picture widths by which a right match misses its epipolar line, mostly because the robot sways."""
    unknown_mount: tuple[float, float, float] = (0.05, 0.3, 0.5)
    """Radians of roll, pitch and yaw by which a camera may differ from the start of the search."""
    stated_mount: tuple[float, float, float] = (0.03, 0.1, 0.1)
    """The same where the robot states the mount."""
    contradiction: float = 0.8
    """Another direction replaces the stated one if it leaves at most this share of the cost."""


PARAMETERS = OpticsParameters()

Pair = tuple[int, int, Ints, Ints]
"""Two keyframes, and the indices of their keypoints that match."""


@dataclass(frozen=True)
class Optics:
    intrinsics: Floats
    angles: Floats
    """Roll, pitch and yaw beyond what the robot states."""
    prior: Intrinsics

    def rotations(self, pitches: Floats, yaws: Floats) -> Floats:
        """From the camera's axes into the map's, for each stated pitch and yaw."""
        angles = np.column_stack([np.zeros(len(yaws)), pitches, yaws]) + self.angles
        return np.asarray(Rotation.from_euler("xyz", angles).as_matrix())


def epipolar_residuals(these: Floats, those: Floats, baselines: Floats) -> tuple[Floats, Floats]:
    """Radians by which two rays fail to meet, and how that changes as `those` turn about each axis."""
    normals, others = np.cross(baselines, these), np.cross(baselines, those)
    lengths = np.sqrt(np.square(normals).sum(axis=-1) + np.square(others).sum(axis=-1) + 1e-9)
    return (normals * those).sum(axis=-1) / lengths, np.cross(those, normals) / lengths[:, None]


def camera_numbers(keyframes: Sequence[Keyframe]) -> Ints:
    """The camera of each keyframe. Drives whose cameras are described alike share a calibration."""
    numbers: dict[object, int] = {}
    keys = [(each.shape, each.camera.field_of_view, each.camera.mount_known) for each in keyframes]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def measure_optics(keyframes: Sequence[Keyframe], pairs: Sequence[Pair], camera: int) -> Optics:
    """`camera` is a keyframe of the camera that took all the pairs."""
    stated = keyframes[camera].camera
    lens = stated_intrinsics(stated.field_of_view)
    usual = Optics(lens.mean, np.zeros(3), lens)
    shortest = PARAMETERS.shortest_baseline
    pairs = [pair for pair in pairs if math.dist(*(keyframes[at].pose[:2] for at in pair[:2])) > shortest]
    pairs = [pair for pair in pairs[:: len(pairs) // PARAMETERS.most_pairs + 1] if len(pair[2])]
    if not pairs:
        return usual
    matches = _Matches(keyframes, pairs)
    ahead, cost = matches.fit(
        usual, PARAMETERS.stated_mount if stated.mount_known else PARAMETERS.unknown_mount
    )
    aside, cost_aside = matches.fit(_turned(usual, math.pi / 2), PARAMETERS.unknown_mount)
    best = aside if cost_aside < PARAMETERS.contradiction * cost else ahead
    # The constraint cannot tell a camera from one that looks the other way, but the rays then meet behind it.
    return best if matches.meet_in_front(best) else _turned(best, math.pi)


def _turned(optics: Optics, turn: float) -> Optics:
    return replace(optics, angles=wrap(optics.angles + np.array([0, 0, turn])))


class _Matches:
    """A few matches of each pair. The first axis of most arrays is the two keyframes."""

    def __init__(self, keyframes: Sequence[Keyframe], pairs: Sequence[Pair]) -> None:
        ends = [[keyframes[pair[0]] for pair in pairs], [keyframes[pair[1]] for pair in pairs]]
        some = [slice(None, None, len(pair[2]) // PARAMETERS.matches_of_a_pair + 1) for pair in pairs]
        points = [
            (keyframes[one].keypoints.points[these[few]], keyframes[other].keypoints.points[those[few]])
            for (one, other, these, those), few in zip(pairs, some, strict=True)
        ]
        self._points = np.concatenate(points, axis=1)
        self._pairs = np.repeat(np.arange(len(pairs)), [len(these) for these, _ in points])
        self._pitches = np.array([[each.camera.pitch for each in end] for end in ends])
        self._poses = np.array([[each.pose for each in end] for end in ends])
        self._baselines = ((self._poses[1] - self._poses[0]) * (1, 1, 0))[self._pairs]

    def fit(self, start: Optics, mount_sigmas: Sequence[float]) -> tuple[Optics, float]:
        """The calibration nearest to `start`, and its cost under the Cauchy loss."""
        first = np.concatenate([start.intrinsics, start.angles])
        sigmas = np.concatenate([np.sqrt(start.prior.covariance.diagonal()), mount_sigmas])
        radii = np.linalg.norm(self._points[0], axis=1)

        def residuals(values: Floats) -> Floats:
            these, those = self._rays(Optics(values[:2], values[2:], start.prior))
            # Residuals are in picture widths, or a longer focal length would shrink them all.
            lengths = np.hypot(math.exp(values[0]), radii)
            off = epipolar_residuals(these, those, self._baselines)[0] * lengths / PARAMETERS.residual_sigma
            return np.concatenate([np.sign(off) * np.sqrt(np.log1p(off**2)), (values - first) / sigmas])

        bounds = first - 3 * sigmas, first + 3 * sigmas
        found = least_squares(residuals, first, bounds=bounds, x_scale=sigmas, ftol=1e-3, max_nfev=25)
        return Optics(found.x[:2], found.x[2:], start.prior), float(found.cost)

    def meet_in_front(self, optics: Optics) -> bool:
        these, those = self._rays(optics)
        ranges = (np.cross(self._baselines, those) * np.cross(these, those)).sum(axis=1)
        return bool(np.median(ranges) >= 0)

    def _rays(self, optics: Optics) -> list[Floats]:
        return [
            np.einsum(
                "nij,nj->ni",
                optics.rotations(pitches, poses[:, 2])[self._pairs],
                rays_of(points, optics.intrinsics),
            )
            for points, pitches, poses in zip(self._points, self._pitches, self._poses, strict=True)
        ]
