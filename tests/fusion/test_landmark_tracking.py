"""The Localizer with verified poses, on the site of the sample survey."""

import math
from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Odometry, PendingFrame
from roomfix.core.results import Place, Sighting, VerifiedPose
from roomfix.fusion.localizer import Localizer
from roomfix.maps.maps import Maps, ViewModel
from roomfix.sim import layouts, routes
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site

FLAT = layouts.flat()
TWIN = replace(FLAT, rooms=tuple(replace(room, looks=room.looks + 100) for room in FLAT.rooms))


@pytest.fixture(scope="module")
def site(sample_site):
    return Site.open(sample_site)


@pytest.fixture(scope="module")
def drive(site):
    def seen(robot, seconds, building=FLAT, rate=2.0):
        robot = replace(robot, camera=replace(robot.camera, rate=rate))
        recording = Recording(building, routes.wander(building, seconds, 2), robot, 2)
        see, readings = site.recognizer().see, recording.readings([Odometry, PendingFrame])
        return recording.truth, [see(r.decode()) if isinstance(r, PendingFrame) else r for r in readings]

    return seen


@pytest.fixture(scope="module")
def wheeled(drive):
    return drive(WHEELED, 25)


def changed(readings, change):
    return [change(each) if isinstance(each, Sighting) else each for each in readings]


def errors(localizer, truth, readings, after):
    """Rows of metres and radians. They are NaN without a pose."""
    found = [
        each for reading in readings if (each := localizer.feed(reading)) and each.stamp >= START + after
    ]
    steps = [truth.pose_at(each.stamp).step_to(each.fix.pose) if each.fix else [np.nan] * 3 for each in found]
    return np.array([(math.hypot(x, y), abs(yaw)) for x, y, yaw in steps])


@pytest.mark.parametrize("name", ["nao", "turtlebot4"])
def test_another_robot_is_within_8_cm_after_its_first_metre(site, drive, name):
    robot = IMITATIONS[name][0]
    truth, readings = drive(robot, 4 / robot.speed, rate=1.0)
    assert errors(site.localizer(), truth, readings, 1 / robot.speed)[:, 0].mean() < 0.08


def test_a_flat_with_the_same_plan_and_other_furniture_gives_no_pose(site, drive):
    assert np.isnan(errors(site.localizer(), *drive(WHEELED, 30, TWIN, rate=1.0), after=0)).all()


def test_a_place_that_the_landmarks_do_not_confirm_neither_starts_nor_moves_a_pose(site, wheeled):
    def misleading(sighting):
        place = replace(sighting.places[0], pose=Pose2D(1, 1, 0), chance=0.98, verifiable=True)
        return replace(sighting, places=(place,), poses=())

    truth, readings = wheeled
    assert np.isnan(errors(site.localizer(), truth, changed(readings, misleading), 0)).all()
    later = changed(readings, lambda each: misleading(each) if each.stamp > START + 10 else each)
    assert errors(site.localizer(), truth, later, 10)[:, 0].max() < 0.5


@pytest.mark.parametrize(("turn", "stated"), [(math.pi, False), (-1.5, True), (0.06, False), (0.0, True)])
def test_the_cameras_direction_is_learned_and_a_wrong_mount_is_named(site, wheeled, turn, stated):
    def turned(sighting):
        poses = tuple(replace(each, pose=each.pose.compose(Pose2D(yaw=turn))) for each in sighting.poses)
        return replace(sighting, poses=poses, mount_known=stated)

    localizer = site.localizer()
    metres, radians = errors(localizer, wheeled[0], changed(wheeled[1], turned), 12).mean(axis=0)
    assert metres < 0.08
    assert radians < 0.03
    assert ("stated direction" in localizer.fault) == (abs(wrap(turn)) > 0.2)


def test_without_odometry_the_cameras_motion_carries_the_pose_across_unverified_frames(site, wheeled):
    truth, frames = wheeled[0], [each for each in wheeled[1] if isinstance(each, Sighting)]
    for at in range(30, 38):
        x, y, turn = truth.pose_at(frames[at - 1].stamp).step_to(truth.pose_at(frames[at].stamp))
        direction = np.array([x, y]) / max(math.hypot(x, y), 0.05)
        frames[at] = replace(frames[at], poses=(), motion=Pose2D(*direction, turn))
    metres, radians = errors(site.localizer(), truth, frames[:38], 18).max(axis=0)
    assert truth.pose_at(frames[29].stamp).distance_to(truth.pose_at(frames[37].stamp)) > 1.0
    assert metres < 0.5
    assert radians < 0.05


def test_a_weak_pose_does_not_add_up_while_the_robot_stands():
    localizer = Localizer(Maps(("hall",), (0.0,), views=ViewModel(np.array([0.3, 0.3, 0.1]), 300.0)))
    weak = VerifiedPose(Pose2D(), np.eye(3) / 1000, 0, 0.4, np.arange(9))
    for stamp in np.arange(0, 120, 0.5):
        localizer.feed(Odometry(stamp, Pose2D()))
        place = Place(Pose2D(), 0, 0.5, 1.0, 0, True)
        assert not localizer.feed(Sighting(stamp, "hall", 0.3, np.ones(1), (place,), (weak,), True)).fix
