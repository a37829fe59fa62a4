"""The Localizer on a simulated house of two floors, without a camera."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry, ReferencePose, Restart
from roomfix.core.results import Status
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.motion.noise import MotionModel
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WALKER, WHEELED, MagnetometerModel
from roomfix.sim.sensors import Magnet
from roomfix.sim.truth import START

ROBOT = replace(WHEELED, camera=None)
OTHER_MAGNETOMETER = MagnetometerModel(gains=(1.08, 0.95, 1.04), hard_iron=(9e-6, -7e-6, 12e-6))


def silent(kind, begin, end=np.inf):
    return lambda readings: (r for r in readings if not (type(r) is kind and begin <= r.stamp - START < end))


@pytest.mark.parametrize(
    "robot, floor, limit",
    [
        (ROBOT, 0, 0.08),
        (ROBOT, 1, 0.08),
        (replace(ROBOT, imu=None), 0, 0.08),
        (replace(ROBOT, magnetometer=OTHER_MAGNETOMETER), 0, 0.1),
        (replace(WALKER, camera=None), 0, 0.12),
        (replace(WALKER, camera=None, odometry=None), 1, 0.25),
    ],
    ids=["wheels", "upstairs", "no imu", "other magnetometer", "legs", "steps"],
)
def test_it_finds_itself_from_nothing(house, house_site, localized, robot, floor, limit):
    recording = Recording(house, routes.wander(house, 70, seed=3, floor=floor), robot, seed=3)
    outcome = localized(house_site, recording)
    assert outcome.estimates[0].status is Status.SEARCHING
    assert np.nanmax(outcome.errors) < 1.0
    late = outcome.during(25)
    assert late.errors.mean() < limit
    assert np.mean([each.room == recording.truth.room_at(each.stamp) for each in late.estimates]) > 0.95
    turns = [wrap(each.fix.pose.yaw - recording.truth.pose_at(each.stamp).yaw) for each in late.estimates]
    assert np.median(np.abs(turns)) < np.radians(3)


def test_the_covariance_holds_the_truth_without_being_vague(house, house_site, localized):
    squares = []
    for seed in range(4):
        recording = Recording(house, routes.wander(house, 70, seed), ROBOT, seed)
        for each in localized(house_site, recording).during(20).estimates:
            error = np.subtract(each.fix.pose, recording.truth.pose_at(each.stamp))[:2]
            squares.append(error @ np.linalg.solve(each.fix.covariance[:2, :2], error))
    assert np.mean(np.array(squares) < 5.99) > 0.9
    assert np.mean(squares) > 0.3


def test_map_to_odom_takes_the_odometry_to_the_pose(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 40, seed=1), ROBOT)
    odometry = {reading.stamp: reading.pose for reading in recording.readings([Odometry])}
    for each in localized(house_site, recording).during(20).estimates:
        assert each.map_to_odom.compose(odometry[each.stamp]).distance_to(each.fix.pose) < 1e-6


@pytest.mark.parametrize("floor", [0, 1])
def test_it_notices_being_carried_away(house, house_site, localized, floor):
    first, far = house.rooms_on(0)[0].name, house.rooms_on(floor)[-1].name
    route = routes.wander(house, 40, 1, start=first) + routes.wander(house, 50, 5, floor, far)
    recording = Recording(house, route, ROBOT)
    outcome, moved = localized(house_site, recording), recording.truth.seconds - 50
    assert outcome.during(moved, moved + 1).errors.min() > 1.5
    assert np.nanmax(outcome.during(moved + 6).errors) < 0.5
    assert outcome.during(moved + 25).errors.max() < 0.3


def test_it_is_lost_when_carried_off_with_its_wheels_still(house, house_site, localized):
    route = routes.wander(house, 40, 1, pauses=((32, 40),)) + routes.stand(house, house.rooms[-1].name, 15)
    outcome = localized(house_site, Recording(house, route, ROBOT))
    assert outcome.during(30, 39).statuses == {Status.TRACKING}
    assert outcome.during(outcome.seconds[-1] - 4).statuses == {Status.LOST}


@pytest.mark.parametrize("pauses", [(), ((25, 45),)], ids=["driving", "standing"])
def test_it_rides_out_a_passing_magnet(house, house_site, localized, pauses):
    recording = Recording(house, routes.wander(house, 60, 2, pauses=pauses), ROBOT, magnets=(Magnet(35),))
    assert localized(house_site, recording).during(20).errors.max() < 0.3


def test_motors_that_stop_are_no_kidnapping(house, house_site, localized):
    def with_motors(readings):
        for each in readings:
            running = type(each) is MagneticField and not 25.5 < each.stamp - START < 45
            yield replace(each, field=each.field + np.array([3e-6, 0, 4e-6])) if running else each

    recording = Recording(house, routes.wander(house, 60, 2, pauses=((25, 45),)), ROBOT)
    assert localized(house_site, recording, with_motors).during(20).errors.max() < 0.3


def test_standing_still_makes_it_no_surer(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 150, 2, pauses=((25, 150),)), ROBOT)
    spreads = [
        np.trace(each.fix.covariance) for each in localized(house_site, recording).during(31).estimates
    ]
    assert min(spreads) >= spreads[0]


def test_it_coasts_where_nothing_was_surveyed(house, surveyed, localized):
    site = surveyed(house, routes.survey(house, rooms=[house.rooms[0].name]))
    low, high = house.rooms[0].inner(routes.MARGIN)
    inside = [low, [high[0], low[1]], high, [low[0], high[1]], low, high]
    recording = Recording(
        house, [routes.Leg(np.array([*inside, high + 10.0, np.add(high, [0, 10]), low]))], ROBOT
    )
    outcome = localized(site, recording).during(20)
    assert outcome.statuses == {Status.TRACKING, Status.COASTING}
    assert outcome.errors.max() < 1.5
    assert outcome.estimates[-1].status is Status.TRACKING
    assert outcome.errors[-1] < 0.2


@pytest.mark.parametrize("seed", [7, 8, 9])
def test_in_another_building_it_stays_lost(house_site, localized, seed):
    other = layouts.flat(seed=seed)
    outcome = localized(house_site, Recording(other, routes.wander(other, 120, seed), ROBOT, seed))
    assert np.isnan(outcome.errors).mean() > 0.95


def test_sensors_may_come_late_and_stop(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 90, 4), ROBOT)
    late = localized(house_site, recording, silent(MagneticField, 0, 30))
    assert late.during(0, 30).statuses == {Status.SEARCHING}
    assert late.during(55).errors.max() < 0.3
    assert localized(house_site, recording, silent(Imu, 30)).during(20).errors.max() < 0.3
    coasting = localized(house_site, recording, silent(MagneticField, 40)).during(55)
    assert coasting.statuses == {Status.COASTING}
    assert coasting.errors.max() < 1.0


def test_a_field_with_holes_is_still_found(house, house_site, localized):
    def holed(readings):
        return (r for r in readings if type(r) is not MagneticField or (r.stamp - START) % 3 < 1.7)

    recording = Recording(house, routes.wander(house, 45, 4), ROBOT)
    assert localized(house_site, recording, holed).during(30).errors.max() < 0.3


def test_wheels_that_fall_silent_leave_no_confident_pose(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 110, 4), ROBOT)
    outcome = localized(house_site, recording, silent(Odometry, 30, 70))
    for each, error in zip(outcome.during(32, 70).estimates, outcome.during(32, 70).errors, strict=True):
        assert each.fix is None or error < 3 * np.sqrt(np.trace(each.fix.covariance[:2, :2]))
    assert outcome.during(60, 70).statuses == {Status.LOST}
    assert outcome.during(95).errors.max() < 0.3


def test_a_start_pose_holds_at_once_and_finds_its_floor(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 40, 6, floor=1), ROBOT)
    for height, settled in ((house_site.floors[1], 0), (0.0, 15)):
        start = InitialPose(START, recording.truth.pose_at(START), height=height)
        outcome = localized(house_site, recording, lambda readings, start=start: [start, *readings])
        assert outcome.during(settled).errors.max() < 0.6


@pytest.mark.parametrize("metres", [10, 30])
def test_a_start_pose_off_the_surveyed_ground_gives_way_to_the_true_one(house, house_site, localized, metres):
    recording = Recording(house, routes.wander(house, 70, 3), ROBOT, 3)
    true = recording.truth.pose_at(START)
    start = InitialPose(START, true._replace(x=true.x + metres))
    outcome = localized(house_site, recording, lambda readings: [start, *readings])
    assert outcome.errors[0] == pytest.approx(metres, abs=0.1)
    assert outcome.during(45).errors.max() < 0.3


def test_a_restart_forgets_everything(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 30, 1), ROBOT)
    once = localized(house_site, recording).errors
    twice = localized(house_site, recording, lambda again: [*(again := list(again)), Restart(START), *again])
    np.testing.assert_array_equal(twice.errors, np.tile(once, 2))


def test_the_baselines_work_and_the_default_beats_them(house, surveyed, localized):
    lanes = routes.survey(house, floor=0)
    # The site holds the survey robot's scale, with which odometry alone would be nearly exact.
    other_wheels = replace(ROBOT, odometry=replace(ROBOT.odometry, scale=0.99))
    site, recording = (
        surveyed(house, lanes),
        Recording(house, [replace(lanes[0], seconds=120)], other_wheels, seed=5),
    )
    knn, paper, tracker = (
        np.median(localized(site, recording, settings=LocalizerSettings(method=method)).during(30).errors)
        for method in ("knn", "paper", "tracker")
    )
    assert max(knn, paper) < 0.6
    assert tracker < min(knn, paper) / 2


def test_waypoints_and_steps_make_a_site(house, surveyed, localized):
    def sparse(readings):
        return (
            r for r in readings if type(r) is not ReferencePose or round(10 * (r.stamp - START)) % 50 == 0
        )

    walker = replace(WALKER, camera=None, odometry=None)
    site = surveyed(house, routes.survey(house, floor=0), walker, sparse)
    assert site.part(MotionModel).steps.scale != 1
    assert site.part(SurveyTrajectory).length > 100
    outcome = localized(site, Recording(house, routes.wander(house, 90, 3), walker, seed=3))
    assert outcome.during(45).errors.mean() < 0.5
