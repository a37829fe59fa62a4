"""Structure from motion: matches keyframes, joins the matches into tracks, and makes landmarks of those."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.progress import Progress
from roomfix.core.track import travelled
from roomfix.survey.landmarks.bundle import Bundle
from roomfix.survey.landmarks.keyframes import Keyframe
from roomfix.survey.landmarks.optics import Pair, camera_numbers, epipolar_residuals, measure_optics
from roomfix.vision.keypoints import decoded, encoded, match
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.pnp import Resection, resect
from roomfix.vision.projection import calibrated


@dataclass(frozen=True)
class ReconstructionParameters:
    lags: tuple[int, ...] = (1, 2)
    """Each keyframe is matched with those this many later, so that a track outlasts one missed corner."""
    turn_sigma: float = 0.02
    """Radians by which the path and the robot's sway miss the turn between two keyframes."""
    ray_sigma: float = 0.004
    """Radians by which a corner's ray is off."""
    first_scales: tuple[float, ...] = (8.0, 4.0, 2.5)
    """Standard deviations. The robust loss narrows from one iteration to the next, as the poses settle."""
    revisit_scales: tuple[float, ...] = (30.0, 10.0, 4.0, 2.0, 2.0)
    """The same after joining passes, which at first disagree by the path's whole error."""
    own_stretch: float = 3.0
    """Metres along the path within which keyframes belong to the same pass."""
    revisit_reach: float = 3.0
    """Metres between the views of two passes that are matched. Passes that only cross are then joined too."""
    revisit_gate: float = 0.75
    """Metres by which a match may move a keyframe: less than the spacing of a row of like shelves."""
    revisit_inliers: int = 15


PARAMETERS = ReconstructionParameters()


class Reconstruction:
    """It begins with the tracks of single passes, for which the path need only be right over a few metres."""

    def __init__(
        self,
        keyframes: Sequence[Keyframe],
        solved: Collection[int],
        progress: Progress,
        earlier: LandmarkMap | None = None,
    ) -> None:
        """`solved` are the drives whose path rests on odometry. `earlier` is the map that placed them."""
        self.keyframes, self._progress = keyframes, progress
        self.cameras = cameras = camera_numbers(keyframes)
        pairs = self._sequential_pairs()
        self.optics = [
            measure_optics(keyframes, [pair for pair in pairs if cameras[pair[0]] == number], first)
            for number, first in enumerate(np.unique(cameras, return_index=True)[1].tolist())
        ]
        lever_arm = earlier.lever_arm if earlier else np.zeros(2)
        self.bundle = bundle = Bundle(keyframes, cameras, self.optics, solved, lever_arm)
        rays, positions, self._links = bundle.rays(), bundle.positions, [np.zeros((2, 0), int)]
        for one, other, these, those in pairs:
            ends = np.array([these, those]) + bundle.first_keypoints[[one, other], None]
            self._links.append(
                ends[:, _meet(rays[ends[0]], rays[ends[1]], positions[other] - positions[one])]
            )
        self.map = self._adjusted(PARAMETERS.first_scales)

    def resect(self, mapped: int, keyframe: int) -> tuple[Resection, Ints, Ints] | None:
        """A keyframe's pose by the landmarks of another, with the keypoints and landmarks that agree."""
        seen = self.map.seen_from(np.array([mapped]))
        keypoints, landmarks, matches = self.map.match(self.keyframes[keyframe].keypoints, seen)
        found = resect(matches, calibrated(self.bundle.intrinsics[keyframe]))
        return (found, keypoints[found.inliers], landmarks[found.inliers]) if found else None

    def join_passes(self) -> None:
        """Joins the tracks of passes that the path puts in the same place, and adjusts the bundle again."""
        bundle, count = self.bundle, len(self.keyframes)
        drives, arc_length = np.array([each.drive for each in self.keyframes]), travelled(bundle.stated)
        distances, near = self.map.keyframes_near(self.map.poses, self.map.floors, 30)
        other_pass = (np.abs(arc_length[near] - arc_length[:, None]) > PARAMETERS.own_stretch) | (
            drives[near] != drives[:, None]
        )
        other_pass &= distances < PARAMETERS.revisit_reach
        partners = near[np.arange(count), other_pass.argmax(axis=1)]
        a_keypoint_of = bundle.observed[np.searchsorted(bundle.landmark_of, np.arange(len(self.map)))]
        self._links = [np.array([bundle.observed, a_keypoint_of[bundle.landmark_of]])]
        for keyframe in self._progress(np.flatnonzero(other_pass.any(axis=1)).tolist(), "Joining passes"):
            found = self.resect(int(partners[keyframe]), keyframe)
            if found and self._is_near(found[0], keyframe):
                self._links.append(
                    np.array([bundle.first_keypoints[keyframe] + found[1], a_keypoint_of[found[2]]])
                )
        self.map = self._adjusted(PARAMETERS.revisit_scales)

    def _is_near(self, found: Resection, keyframe: int) -> bool:
        distance = np.linalg.norm(found.position - self.bundle.positions[keyframe])
        return found.count >= PARAMETERS.revisit_inliers and bool(distance < PARAMETERS.revisit_gate)

    def _sequential_pairs(self) -> list[Pair]:
        keyframes, pairs = self.keyframes, []
        for one in self._progress(range(len(keyframes)), "Matching keyframes"):
            descriptors = decoded(keyframes[one].keypoints.codes)
            for other in (one + lag for lag in PARAMETERS.lags if one + lag < len(keyframes)):
                if (
                    keyframes[one].drive == keyframes[other].drive
                    and self.cameras[one] == self.cameras[other]
                ):
                    pairs.append((one, other, *match(descriptors, decoded(keyframes[other].keypoints.codes))))
        return pairs

    def _adjusted(self, robust_scales: Sequence[float]) -> LandmarkMap:
        bundle, links = self.bundle, np.concatenate(self._links, axis=1)
        graph = sparse.coo_array((np.ones(links.shape[1], bool), links), shape=(len(bundle.keyframe_of),) * 2)
        bundle.triangulate(connected_components(graph, directed=False)[1])
        bundle.adjust(robust_scales)
        codes = np.concatenate([each.keypoints.codes for each in self.keyframes])[bundle.observed]
        firsts = np.searchsorted(bundle.landmark_of, np.arange(len(bundle.landmarks)))
        rows = np.column_stack([bundle.keyframe_of[bundle.observed], bundle.landmark_of])
        main_camera = int(np.bincount(self.cameras).argmax())
        return LandmarkMap(
            bundle.landmarks.astype(np.float32),
            bundle.depth_errors().astype(np.float32),
            encoded(np.add.reduceat(codes, firsts, dtype=np.float32)),
            bundle.stated,
            np.array([each.floor for each in self.keyframes]),
            np.unique(rows, axis=0).astype(np.int32),
            bundle.intrinsics[np.argmax(self.cameras == main_camera)],
            lever_arm=bundle.lever_arm(main_camera),
        )


def _meet(these: Floats, those: Floats, baseline: Floats) -> Bools:
    """Which rays obey the epipolar constraint, once the error of the cameras' turn is taken out."""
    residuals, slopes = epipolar_residuals(these, those, baseline)
    twist = np.zeros(3)
    for sigma in np.geomspace(PARAMETERS.turn_sigma, PARAMETERS.ray_sigma, 4):
        weighted = slopes.T / (sigma**2 + np.square(residuals + slopes @ twist))
        twist = -np.linalg.solve(
            weighted @ slopes + np.eye(3) / PARAMETERS.turn_sigma**2, weighted @ residuals
        )
    met: Bools = np.abs(residuals + slopes @ twist) < 2 * PARAMETERS.ray_sigma
    return met
