"""Structure from motion in one simulated room, without the network."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.progress import silently
from roomfix.core.readings import Camera, PendingFrame
from roomfix.core.results import Place, Sighting
from roomfix.core.track import Track
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.sim.render import Lens
from roomfix.sim.robot import LENSES, WHEELED, CameraModel
from roomfix.survey.drive import Drive, on_floors
from roomfix.survey.landmarks.build import survey_landmarks
from roomfix.vision.verification import Verifier

ROOM = layouts.flat(1)
REFURNISHED = ROOM.refurnished("kitchen")


def recording(building=ROOM):
    return Recording(building, routes.survey(building), replace(WHEELED, camera=CameraModel(rate=1.5)))


@cache
def surveyed_frames():
    return [each.decode() for each in recording().readings([PendingFrame])]


def drive(change=lambda frame: frame):
    """The room's survey. Its frames are rendered once for all tests."""
    frames = [
        PendingFrame(each.stamp, each.camera, lambda _, each=each: each.image) for each in surveyed_frames()
    ]
    others = recording().readings

    def readings(kinds):
        return map(change, frames) if PendingFrame in kinds else others(kinds)

    return on_floors([Drive.of("survey", readings, has_camera=True)])[0]


@pytest.fixture(scope="module")
def landmarks():
    return survey_landmarks([drive()], (), silently)[0]


def errors(landmarks, building=ROOM, change=lambda frame: frame, **camera):
    """Of each frame's sure pose, or NaN, given a place that is half a metre off."""
    run = Recording(
        building, routes.wander(building, 10, 3), replace(WHEELED, camera=CameraModel(1.0, **camera))
    )
    verify, found = Verifier(landmarks), []
    for frame in map(change, run.readings([PendingFrame])):
        true = run.truth.pose_at(frame.stamp)
        place = Place(true.compose(Pose2D(0.4, 0.3, 0.1)), 0, 0.9, 1.0, 0)
        poses = verify(Sighting(frame.stamp, "", 1.0, np.ones(1), (place,)), frame.decode(200)).poses
        found.append(poses[0].pose.distance_to(true) if poses and poses[0].chance > 0.9 else np.nan)
    return np.array(found)


@pytest.mark.parametrize(
    "camera",
    [
        {"height": 0.5, "pitch": 0.1},
        {"lens": LENSES["distorted"], "roll": 2.0},
        {"lens": LENSES["fisheye"]},
        {"exposure": 0.04, "passer_by": 3.0},
    ],
    ids=lambda camera: "-".join(camera),
)
def test_single_frames_of_another_camera_are_placed_to_centimetres(landmarks, camera):
    found = errors(landmarks, **camera)
    assert np.isfinite(found).mean() > 0.6
    assert np.nanmedian(found) < 0.06


def test_a_camera_that_states_nothing_and_faces_backwards_is_calibrated_and_named(caplog):
    def unstated(frame):
        return replace(frame, camera=Camera(Pose2D(0.05, 0, math.pi)))

    found, (mended,) = survey_landmarks([drive(unstated)], (), silently)
    assert "65° wide" in str(found)
    assert "180° to the left of its stated direction" in caplog.text
    assert wrap(next(mended.readings([PendingFrame])).camera.mount.yaw) == pytest.approx(0, abs=0.03)
    assert np.nanmedian(errors(found)) < 0.06


def test_the_lever_arm_of_a_camera_without_a_mount_is_measured_and_applied():
    def misplaced(frame):
        mount = frame.camera.mount.compose(Pose2D(-0.1, -0.15))
        return replace(frame, camera=replace(frame.camera, mount=mount, mount_known=False))

    found = survey_landmarks([drive(misplaced)], (), silently)[0]
    assert found.lever_arm == pytest.approx([0.1, 0.15], abs=0.04)
    assert np.nanmedian(errors(found)) < 0.06
    assert np.nanmedian(errors(found, change=misplaced)) < 0.06


def test_a_mount_that_states_only_a_direction_gets_the_surveys_lever_arm(landmarks):
    def centred(frame):
        return replace(frame, camera=replace(frame.camera, mount=Pose2D(yaw=frame.camera.mount.yaw)))

    measured = replace(landmarks, lever_arm=np.array([0.2, 0.0]))
    assert np.nanmedian(errors(measured, change=centred, forward=0.2)) < 0.06


def test_a_pose_from_one_small_object_is_as_vague_as_it_is_wrong(landmarks):
    """The map holds one object and has its slant wrong, as a survey with little parallax would."""
    run = Recording(ROOM, routes.wander(ROOM, 30, 3), replace(WHEELED, camera=CameraModel(0.7, height=0.5)))
    frames, sigmas_off = [each.decode(200) for each in run.readings([PendingFrame])], []
    cells, counts = np.unique(landmarks.positions // 0.5, axis=0, return_counts=True)
    for cell in cells[np.argsort(-counts)[:6]]:
        kept = (landmarks.positions // 0.5 == cell).all(axis=1)[landmarks.observations[:, 1]]
        middle = (cell + 0.5) * 0.5
        slanted = (middle + turned(landmarks.positions - middle, 0.3)).astype(np.float32)
        verify = Verifier(replace(landmarks, positions=slanted, observations=landmarks.observations[kept]))
        for frame in frames:
            true = run.truth.pose_at(frame.stamp)
            sighting = Sighting(frame.stamp, "", 1.0, np.ones(1), (Place(true, 0, 0.9, 1.0, 0),))
            sigmas_off += [
                found.pose.distance_to(true) / found.covariance[:2, :2].trace() ** 0.5
                for found in verify(sighting, frame).poses
                if found.chance > 0.9
            ]
    assert len(sigmas_off) > 5
    assert np.median(sigmas_off) < 3.7


def test_a_solved_path_is_straightened_by_what_the_camera_saw():
    true = drive()
    track = true.path.track
    bend = 0.15 * np.sin(np.outer(track.stamps - track.stamps[0], [0.3, 0.23, 0]))
    bent = replace(true, path=replace(true.path, track=Track(track.stamps, track.poses + bend)))
    (refined,) = survey_landmarks([bent], ["survey"], silently)[1]
    assert (refined.path.track.poses - track.poses)[:, :2].std(axis=0).max() < 0.4 * bend[:, 0].std()


def test_an_update_replaces_the_landmarks_of_a_refurnished_room(landmarks):
    assert np.isnan(errors(landmarks, REFURNISHED)).all()
    visit = on_floors([Drive.of("visit", recording(REFURNISHED).readings, has_camera=True)])
    updated = survey_landmarks(visit, (), silently, landmarks)[0]
    assert np.nanmedian(errors(updated, REFURNISHED)) < 0.06
    assert np.isnan(errors(updated)).all()


def test_an_update_in_the_dark_keeps_the_landmarks(landmarks):
    dusk = surveyed_frames()[len(surveyed_frames()) // 4].stamp

    def darkened(frame):
        return frame if frame.stamp < dusk else replace(frame, load=lambda _: 0 * frame.load(None))

    updated = survey_landmarks([drive(darkened)], (), silently, landmarks)[0]
    assert len(updated.positions) > 0.7 * len(landmarks.positions)


def test_a_camera_that_looks_at_the_ceiling_surveys_and_is_placed():
    upward = {"pitch": -math.pi / 2, "lens": Lens(field_of_view=math.radians(85))}
    tour = Recording(ROOM, routes.survey(ROOM), replace(WHEELED, camera=CameraModel(1.0, **upward)))
    found = survey_landmarks(on_floors([Drive.of("up", tour.readings, has_camera=True)]), (), silently)[0]
    assert np.nanmedian(errors(found, **upward)) < 0.06


def test_two_places_that_are_furnished_alike_are_about_equally_likely(landmarks):
    """The second was surveyed less well, so it has fewer inliers."""
    east = np.array([20, 0, 0], np.float32)
    rows = landmarks.observations[landmarks.observations[:, 1] % 5 > 0]
    twin = replace(
        landmarks, positions=landmarks.positions + east, poses=landmarks.poses + east, observations=rows
    )
    verify = Verifier(landmarks.renewed(twin))
    chances = []
    for frame in surveyed_frames()[5::12]:
        here = recording().truth.pose_at(frame.stamp)
        places = tuple(Place(pose, 0, 0.4, 1.0, 0) for pose in (here, here._replace(x=here.x + 20)))
        chances += [pose.chance for pose in verify(Sighting(0, "", 1, np.ones(1), places), frame).poses[:1]]
    assert 0.45 < np.median(chances) < 0.8


def test_bare_walls_give_no_landmarks():
    def blank(frame):
        return replace(frame, load=lambda _: np.full((60, 80, 3), 128, np.uint8))

    assert survey_landmarks([drive(blank)], (), silently)[0] is None
