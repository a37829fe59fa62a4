"""Geometric verification: retrieval proposes places, and PnP on their landmarks confirms and measures.

It also calibrates a camera that states no lens, from the frames that it has verified.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera, Frame
from roomfix.core.results import Sighting, VerifiedPose
from roomfix.vision.keypoints import Keypoints, count_guided_matches, detect
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.pnp import Resection, resect
from roomfix.vision.projection import INTRINSICS, PLANAR, Intrinsics, stated_intrinsics
from roomfix.vision.visual_odometry import VisualOdometry


@dataclass(frozen=True)
class VerificationParameters:
    """From sweeps on a supermarket, its mirror image, and simulated flats."""

    most_places: int = 3
    """Verified in one frame, which bounds its cost on a site of any size."""
    rival_share: float = 0.2
    """Once a place is confirmed, only those with this share of its retrieval chance are still tried."""
    keyframes: int = 5
    """Those nearest to a place lend their landmarks."""
    keyframe_reach: float = 1.5
    """Metres. A place with no keyframe this near was surveyed before sites had landmarks."""
    fewest_landmarks: int = 25
    """Where no keyframe has so many, there is too little texture to verify, and retrieval alone speaks."""
    even_inliers: float = 10.0
    """With this many, a pose far from every keyframe is as likely right as wrong."""
    expected_share: float = 0.16
    """At a keyframe it also takes this share of the landmarks in view. A look-alike shares only fixtures."""
    expectation_length: float = 1.0
    """Metres between two views over which the share of landmarks that match falls by e."""
    inliers_a_nat: float = 2.5
    """Each this many more multiply its odds by e."""
    even_guided_share: float = 0.2
    """Guided matching finds a tenth of the landmarks in view for a wrong pose, and half for a right one."""
    guided_share_a_nat: float = 0.04
    surest: float = 0.995
    """Two places may be furnished alike, however many landmarks agree."""
    tilt_sigma: float = 0.15
    """Radians between a camera's measured tilt and its stated one."""
    unknown_tilt_sigma: float = 0.3
    reach: float = 4.0
    """Metres from a place within which its landmarks can be recognized."""
    same_pose: float = 0.7
    """Metres within which two places have led to the same pose."""
    fit_factor: float = 3.0
    """Times the fit's own error. It takes matches as independent, but a corner is found on several levels."""
    extrapolation: tuple[float, float] = (0.3, 0.03)
    """Metres and radians of error for each metre by which a view lies outside those of the survey.

    Neighbouring landmarks share the error of their depth, which shows only from elsewhere.
    """
    orbit_sigma: float = 0.3
    """Radians by which a pose may lie around one small object, such as a picture on a bare wall.

    Perspective then hardly shows from which side the object is seen, and the fit underrates that error.
    """
    small_object: float = 0.07
    """Radians to either side over which the inliers spread where that error is halved."""
    surveyed_within: float = 0.5
    """Metres from a keyframe within which a view counts as surveyed."""
    sure: float = 0.98
    """Only a pose with this chance teaches the lens, and makes visual odometry needless."""
    lens_wander: float = 0.003
    """Added to the intrinsics' error at each frame, so that the map's error in one place does not stick."""


PARAMETERS = VerificationParameters()
_SATURATION = -math.log1p(-PARAMETERS.surest)


@dataclass(frozen=True)
class _Candidate:
    resection: Resection
    landmarks: Ints
    floor: int
    log_odds: float
    distance: float
    """From the nearest keyframe."""


class Verifier:
    """One for each camera, since it learns the lens and remembers the frame before."""

    def __init__(self, landmarks: LandmarkMap) -> None:
        self._map, self._odometry = landmarks, VisualOdometry()
        self.reset()

    def reset(self) -> None:
        self._stated: object = None
        self._lens = stated_intrinsics(None)
        self._odometry.reset()

    def __call__(self, sighting: Sighting, frame: Frame) -> Sighting:
        """The sighting with the poses that the frame's keypoints confirm."""
        if not sighting.places:
            return sighting
        camera, keypoints = frame.camera, detect(frame.image)
        self._follow_camera(frame)
        views = np.array([place.pose.compose(camera.mount) for place in sighting.places])
        floors = np.array([place.floor for place in sighting.places])
        distances, nearest = self._map.keyframes_near(views, floors, PARAMETERS.keyframes)
        keyframes = [
            row[near] for row, near in zip(nearest, distances < PARAMETERS.keyframe_reach, strict=True)
        ]
        places = tuple(
            replace(place, verifiable=bool((self._map.counts(near) >= PARAMETERS.fewest_landmarks).any()))
            for place, near in zip(sighting.places, keyframes, strict=True)
        )
        found, least_chance = list[_Candidate](), 0.0
        for rank, place in enumerate(places[: PARAMETERS.most_places]):
            if place.chance < least_chance:
                break
            candidate = self._fit(keypoints, keyframes[rank], place.floor, frame, search_focal=rank == 0)
            if candidate and math.dist(candidate.resection.position[:2], views[rank, :2]) < PARAMETERS.reach:
                found.append(candidate)
                if candidate.log_odds > 0:
                    least_chance = max(least_chance, PARAMETERS.rival_share * place.chance)
        poses = self._poses(_distinct(found), camera)
        confirmed = bool(poses) and poses[0].chance > PARAMETERS.sure
        motion = self._odometry.step(keypoints, camera, self._lens.mean, wanted=not confirmed)
        return replace(sighting, places=places, poses=poses, motion=motion)

    def _fit(
        self, keypoints: Keypoints, keyframes: Ints, floor: int, frame: Frame, search_focal: bool
    ) -> _Candidate | None:
        landmarks, camera = self._map.seen_from(keyframes), frame.camera
        _, matched, matches = self._map.match(keypoints, landmarks)
        if not (fit := resect(matches, self._lens, search_focal)):
            return None
        distances, near = self._map.keyframes_near(
            np.array(fit.planar(camera.pitch)), floor, PARAMETERS.keyframes
        )
        distance, shape = float(distances[0]), frame.image.shape
        in_view = int(fit.in_view(self._map.positions[landmarks], shape).sum())
        log_odds = _by_inliers(fit.count, min(in_view, len(keypoints)), distance)
        if log_odds < _SATURATION + PARAMETERS.even_guided_share / PARAMETERS.guided_share_a_nat:
            log_odds += self._by_guided_matching(fit, keypoints, self._map.seen_from(near), shape)
        log_odds = _saturated(log_odds) + _by_tilt(fit, camera)
        return _Candidate(fit, matched[fit.inliers], floor, log_odds, distance)

    def _by_guided_matching(
        self, fit: Resection, keypoints: Keypoints, landmarks: Ints, shape: tuple[int, ...]
    ) -> float:
        """A second test of a doubtful pose: the share of the landmarks that lie where it puts them."""
        visible = landmarks[fit.in_view(self._map.positions[landmarks], shape)]
        predicted = fit.image_of(self._map.positions[visible])
        found = count_guided_matches(keypoints, predicted, self._map.codes[visible])
        share = found / (len(visible) + PARAMETERS.even_inliers)
        return (share - PARAMETERS.even_guided_share) / PARAMETERS.guided_share_a_nat

    def _follow_camera(self, frame: Frame) -> None:
        field_of_view = frame.camera.field_of_view
        if self._stated != (stated := (frame.image.shape, field_of_view)):
            self._stated, self._lens = stated, stated_intrinsics(field_of_view)
            if field_of_view is None:
                self._lens = self._lens._replace(mean=self._map.intrinsics)

    def _poses(self, found: list[_Candidate], camera: Camera) -> tuple[VerifiedPose, ...]:
        odds = np.exp([each.log_odds for each in found])
        chances = PARAMETERS.surest * odds / (1 + odds.sum())
        if found and camera.field_of_view is None and chances[0] > PARAMETERS.sure:
            best = found[0].resection
            wander = np.eye(2) * PARAMETERS.lens_wander**2
            self._lens = Intrinsics(best.intrinsics, best.covariance[INTRINSICS, INTRINSICS] + wander)
        shift, turn = self._map.sigmas.tolist()
        if not camera.lever_arm_known:
            camera = replace(camera, mount=camera.mount.compose(Pose2D(*self._map.lever_arm.tolist())))
        return tuple(
            VerifiedPose(
                *_of_base(each, self._map.positions[each.landmarks], camera),
                each.floor,
                chance,
                each.landmarks,
                (shift, turn),
            )
            for each, chance in zip(found, chances.tolist(), strict=True)
        )


def _by_inliers(inliers: int, in_view: int, distance: float) -> float:
    """The log odds that a pose is right, by its inliers against those that a right one would have."""
    expected = in_view * PARAMETERS.expected_share * math.exp(-distance / PARAMETERS.expectation_length)
    return (inliers - PARAMETERS.even_inliers - expected) / PARAMETERS.inliers_a_nat


def _saturated(log_odds: float) -> float:
    """Of two places that are furnished alike, the one with more matches was only surveyed from nearer by."""
    return log_odds if log_odds < _SATURATION else _SATURATION * (1 + math.log(log_odds / _SATURATION) / 2)


def _by_tilt(fit: Resection, camera: Camera) -> float:
    up = np.array([-math.sin(camera.pitch), 0.0, math.cos(camera.pitch)])
    sigma = PARAMETERS.tilt_sigma if camera.mount_known else PARAMETERS.unknown_tilt_sigma
    return -float(np.square((fit.rotation[2] - up) / sigma).sum()) / 2


def _distinct(found: list[_Candidate]) -> list[_Candidate]:
    """The likeliest first, and none that repeats a likelier one."""
    kept: list[_Candidate] = []
    for one in sorted(found, key=lambda candidate: -candidate.log_odds):
        others = (other.resection.position for other in kept if other.floor == one.floor)
        if all(math.dist(one.resection.position, other) > PARAMETERS.same_pose for other in others):
            kept.append(one)
    return kept


def _of_base(candidate: _Candidate, inliers: Floats, camera: Camera) -> tuple[Pose2D, Floats]:
    fit = candidate.resection
    pose, jacobian = fit.planar(camera.pitch).compose(camera.mount.inverse()), np.eye(3)
    jacobian[:2, 2] = fit.position[1] - pose.y, pose.x - fit.position[0]
    covariance = fit.covariance[np.ix_(PLANAR, PLANAR)] * PARAMETERS.fit_factor**2
    outside = max(candidate.distance - PARAMETERS.surveyed_within, 0.0)
    covariance += np.diag(np.square(np.take(PARAMETERS.extrapolation, [0, 0, 1]) * outside))
    covariance += _orbit_covariance(fit, inliers)
    return pose, jacobian @ covariance @ jacobian.T


def _orbit_covariance(fit: Resection, inliers: Floats) -> Floats:
    """Of a turn of the camera about the middle of its inliers."""
    offsets = inliers - fit.position
    ahead, left, _ = (offsets @ fit.rotation).T
    # The outermost are left out, since one or two far from the rest may agree by chance.
    bearings, outermost = np.sort(np.arctan2(left, ahead)), len(inliers) // 7
    spread = (bearings[-1 - outermost] - bearings[outermost]) / 2
    east, north, _ = offsets.mean(axis=0)
    orbit = (
        np.array([north, -east, 1.0]) * PARAMETERS.orbit_sigma / (1 + (spread / PARAMETERS.small_object) ** 4)
    )
    return np.outer(orbit, orbit)
