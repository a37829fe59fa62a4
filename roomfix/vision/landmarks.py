"""The sparse landmark map: points in space with a descriptor each, and the keyframes that saw them."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from roomfix.core.arrays import Floats, Ints
from roomfix.core.neighbours import PointIndex, revisited, view_points
from roomfix.vision.keypoints import Keypoints, decoded, match
from roomfix.vision.pnp import Correspondences


@dataclass(frozen=True)
class LandmarkMap:
    PART: ClassVar[str] = "landmarks"

    positions: Floats
    """Landmarks x (x, y, height above the floor)."""
    depth_errors: Floats
    """One standard deviation of each, as a vector along the direction in which it is least known."""
    codes: NDArray[np.uint8]
    """The mean of each one's descriptors."""
    poses: Floats
    """Keyframes x (x, y, yaw) of the camera, as the robot stated it."""
    floors: Ints
    observations: NDArray[np.int32]
    """Rows of a keyframe and a landmark that it saw, in the order of the keyframes."""
    intrinsics: Floats
    """Those of the survey's camera, which are the first guess for a camera that states none."""
    sigmas: Floats = field(default_factory=lambda: np.zeros(2))
    """How far the refined keyframes lie from the survey's path: in metres on each axis, and in yaw."""
    lever_arm: Floats = field(default_factory=lambda: np.zeros(2))
    """Metres by which the survey's camera sat ahead and to the left of its stated place, as it looked.

    It is the first guess for a camera that states no mount.
    """

    def __len__(self) -> int:
        return len(self.positions)

    def __str__(self) -> str:
        degrees = math.degrees(2 * math.atan(math.exp(-self.intrinsics[0]) / 2))
        return f"Landmarks: {len(self)} in {len(self.poses)} keyframes, from a camera {degrees:.0f}° wide"

    def keyframes_near(self, poses: Floats, floors: Ints | int, count: int) -> tuple[Floats, Ints]:
        """The distances and indices of those with the most similar views, along the last axis."""
        return self._index.nearest(view_points(poses, floors), count)

    def seen_from(self, keyframes: Ints) -> Ints:
        """The landmarks that any of them saw."""
        rows = [self.observations[self._starts[at] : self._starts[at + 1], 1] for at in keyframes]
        return np.unique(np.concatenate([np.zeros(0, np.int32), *rows]))

    def counts(self, keyframes: Ints) -> Ints:
        """How many landmarks each of them saw."""
        return np.asarray(self._starts[keyframes + 1] - self._starts[keyframes])

    def match(self, keypoints: Keypoints, landmarks: Ints) -> tuple[Ints, Ints, Correspondences]:
        """The keypoints that resemble one of these landmarks, and those landmarks."""
        these, those = match(decoded(keypoints.codes), decoded(self.codes[landmarks]))
        matched = landmarks[those]
        space = self.positions[matched].astype(float), self.depth_errors[matched].astype(float)
        return these, matched, Correspondences(*space, keypoints.points[these], keypoints.sigmas[these])

    def renewed(self, new: LandmarkMap) -> LandmarkMap:
        """With all of `new`, in place of the keyframes that it repeats and the landmarks only they saw."""
        outdated = revisited(self._index.points, new._index.points)
        rows = self.observations[~outdated[self.observations[:, 0]]]
        kept, landmarks = np.unique(rows[:, 1], return_inverse=True)
        renumbered = np.column_stack([np.cumsum(~outdated)[rows[:, 0]] - 1, landmarks])
        added = new.observations + np.array([np.count_nonzero(~outdated), len(kept)])
        return LandmarkMap(
            np.concatenate([self.positions[kept], new.positions]),
            np.concatenate([self.depth_errors[kept], new.depth_errors]),
            np.concatenate([self.codes[kept], new.codes]),
            np.concatenate([self.poses[~outdated], new.poses]),
            np.concatenate([self.floors[~outdated], new.floors]),
            np.concatenate([renumbered, added]).astype(np.int32),
            self.intrinsics,
            np.maximum(self.sigmas, new.sigmas),
            self.lever_arm,
        )

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self.observations[:, 0], np.arange(len(self.poses) + 1))

    @cached_property
    def _index(self) -> PointIndex:
        return PointIndex(view_points(self.poses, self.floors))
