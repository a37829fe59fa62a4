"""Paths solved from simulated drives, against the simulator's truth."""

import math
from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.errors import InputError
from roomfix.core.readings import Imu, MagneticField, Odometry
from roomfix.core.track import Track, as_complex
from roomfix.io.tables.drives import KnownPoint
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WALKER, WHEELED, MagnetometerModel, OdometerModel
from roomfix.sim.truth import START
from roomfix.site.review import Weakness
from roomfix.survey.drive import Drive
from roomfix.survey.log import LOGGED_KINDS, DriveLog
from roomfix.survey.path import path_from_reference
from roomfix.survey.review import review
from roomfix.survey.slam.build import Hints, solve_paths

BLIND = replace(WHEELED, camera=None)
CAMERA_ONLY = replace(WHEELED, magnetometer=None, imu=None)
FLAT = layouts.flat(6)
CORRIDORS = layouts.corridors(6)


def drive_of(recording, name="drive", reference=False):
    log = DriveLog.of(name, recording.readings(LOGGED_KINDS if reference else (Imu, MagneticField, Odometry)))
    return Drive(name, recording.readings, bool(recording.robot.camera), log, path_from_reference(log))


def solve(*recordings, hints=None):
    return solve_paths(
        [drive_of(each, f"drive {at}") for at, each in enumerate(recordings)], hints or Hints()
    )


def through(*waypoints):
    return [routes.Leg(np.array(waypoints, float))]


def error(solution, *recordings, align=True):
    """RMSE in metres, with one similarity transform for all drives."""
    tracks = [drive.path.track for drive in solution.drives]
    found = np.concatenate([as_complex(track.poses) for track in tracks])
    true = np.concatenate(
        [
            as_complex(each.truth.poses_at(track.stamps - START))
            for each, track in zip(recordings, tracks, strict=True)
        ]
    )
    if align:
        design = np.column_stack([found, np.ones(len(found))])
        found = design @ np.linalg.lstsq(design, true, rcond=None)[0]
    return np.sqrt(np.mean(np.abs(found - true) ** 2))


@pytest.fixture(scope="module")
def sweep():
    return Recording(FLAT, routes.survey(FLAT), BLIND)


def test_the_way_back_closes_loops_and_shows_the_drift(sweep):
    solution = solve(sweep)
    assert error(solution, sweep) < 0.15
    assert math.degrees(solution.outcomes[0].drift) == pytest.approx(0.3, abs=0.08)
    assert not solution.warnings
    assert not len(review(solution, (0.0,)).wants)


def test_the_map_starts_where_the_drive_did_with_north_along_y(sweep):
    x, y, yaw = solve(sweep).drives[0].path.track.poses[0]
    assert (x, y) == pytest.approx((0, 0), abs=1e-6)
    assert abs(math.remainder(yaw - sweep.truth.pose_at(START).yaw, math.tau)) < 0.25


@pytest.mark.parametrize(
    "robot",
    [
        replace(BLIND, imu=None, odometry=OdometerModel(drift=math.radians(-0.8), yaw_noise=0.02)),
        replace(
            BLIND, magnetometer=MagnetometerModel(hard_iron=(60e-6, -30e-6, 20e-6), gains=(1.1, 0.93, 1))
        ),
        replace(WALKER, camera=None),
        replace(WALKER, camera=None, odometry=None),
    ],
    ids=["bad wheels and no gyro", "uncalibrated magnetometer", "walker", "steps alone"],
)
def test_other_robots(robot):
    recording = Recording(CORRIDORS, routes.wander(CORRIDORS, 400, seed=1), robot)
    assert error(solve(recording), recording) < 0.35


def test_drives_join_from_unknown_starts_in_any_order():
    recordings = [Recording(FLAT, routes.wander(FLAT, 160, seed), BLIND, seed) for seed in range(3)]
    drives = [drive_of(each, f"drive {at}") for at, each in enumerate(recordings)]
    forwards, backwards = solve_paths(drives, Hints()), solve_paths(drives[::-1], Hints())
    assert error(forwards, *recordings) < 0.2
    for one, other in zip(forwards.drives, backwards.drives[::-1], strict=True):
        assert np.allclose(one.path.track.poses, other.path.track.poses)


def test_a_drive_joins_one_that_has_a_reference_in_its_frame_and_on_its_floor():
    building = layouts.flat(4, floors=2)
    given = Recording(building, routes.survey(building), BLIND)
    other = Recording(building, routes.survey(building, floor=1), BLIND, seed=4)
    solution = solve_paths([drive_of(given, "given", reference=True), drive_of(other)], Hints())
    assert error(solution, given, other, align=False) < 0.1
    assert solution.drives[1].floor_at(START + 10) == 1


def test_a_drive_that_touches_no_other_is_named_unless_it_has_a_floor_of_its_own(sweep):
    elsewhere = layouts.flat(4, seed=5)
    stranger = Recording(elsewhere, routes.survey(elsewhere), BLIND)
    solution = solve(stranger, sweep)
    assert solution.unplaced == ["drive 0"]
    assert solution.drives[0].path is None
    assert "drive 0 touches no drive" in solution.warnings[0]

    upstairs = solve(stranger, sweep, hints=Hints({"drive 0": 3.2}))
    assert upstairs.drives[0].floor_heights == (0.0, 3.2)
    assert [drive.floor_at(START + 1) for drive in upstairs.drives] == [1, 0]


def test_a_stranger_is_given_no_floor_below_a_reference(sweep):
    building = layouts.flat(2, floors=2, seed=5)
    upstairs = drive_of(Recording(building, routes.survey(building, floor=1), BLIND), "given", reference=True)
    solution = solve_paths([upstairs, drive_of(sweep)], Hints())
    assert solution.unplaced == ["drive"]
    assert solution.drives[0].floor_heights == (3.0,)


def open_room(seed):
    building = layouts.flat(1, seed=seed)
    return replace(building, rooms=(replace(building.rooms[0], east=9.0, north=7.0),))


def lanes(*axes):
    """Back and forth through an open room, so that no stretch is driven twice."""
    return routes.survey(open_room(0), axes=axes, back=False)


def test_drives_that_only_cross_are_joined():
    recordings = [Recording(open_room(0), lanes(axis), BLIND, seed=axis) for axis in (0, 1)]
    solution = solve(*recordings)
    assert not solution.warnings
    assert error(solution, *recordings) < 0.08


def test_drives_through_different_open_rooms_are_not_joined():
    recordings = [Recording(open_room(seed), lanes(seed % 2), BLIND, seed) for seed in range(4)]
    assert len(solve(*recordings).unplaced) == 3


def test_crossings_correct_the_odometry_within_one_drive():
    robot = replace(BLIND, imu=None, odometry=OdometerModel(position_noise=0.03, yaw_noise=0.02))
    recording = Recording(open_room(1), lanes(0, 1), robot)
    solution = solve(recording)
    assert solution.outcomes[0].crossings >= 10
    assert not solution.warnings
    assert error(solution, recording) < 0.1


@pytest.mark.parametrize(
    ("onward", "doubt"),
    [
        ([(2, 2), (7, 5), (7, 1), (2, 6), (1, 3), (8, 4), (3, 1), (4, 6)], "contradicts its odometry"),
        ([(5, 6), (6, 6), (6, 2), (2, 5), (2, 2), (5, 5), (4, 1), (3, 6)], "reads another field"),
    ],
)
def test_a_robot_that_was_carried_across_an_open_room_is_not_trusted(onward, doubt):
    """Its dead reckoning goes on beside the first lanes, or across them."""
    assert doubt in solve(Recording(open_room(0), lanes(0) + through(*onward), BLIND)).doubts[0]


def test_a_drive_without_a_loop_is_not_trusted():
    solution = solve(Recording(CORRIDORS, through((-1, 1), (13, 1), (13, 26), (-1, 26)), BLIND))
    assert "closed no loop, so the map cannot be trusted" in solution.doubts[0]
    assert (review(solution, (0.0,)).wants == Weakness.ONE_PASS).sum() > 60


def test_a_robot_that_was_carried_is_not_trusted():
    solution = solve(
        Recording(FLAT, routes.survey(FLAT) + routes.survey(FLAT, rooms=["office", "hall"]), BLIND, 2)
    )
    assert "carried" in solution.doubts[0]


def test_corridors_with_the_same_field_do_not_fold_the_map():
    rooms = [replace(room, steel=7) if "corridor" in room.name else room for room in CORRIDORS.rooms]
    building = replace(CORRIDORS, rooms=tuple(rooms))
    recording = Recording(building, routes.wander(building, 600, seed=3), replace(BLIND, imu=None))
    solution = solve(recording)
    assert solution.outcomes[0].refused >= 5
    assert error(solution, recording) < 0.3


def test_the_camera_joins_drives_among_corridors_that_look_the_same():
    around = through((-1, 1), (13, 1), (13, 6), (-1, 6), (-1, 11), (13, 11), (13, 16))
    across = through((-1, 9), (-1, 1), (13, 1), (13, 16))
    recordings = Recording(CORRIDORS, around, CAMERA_ONLY, 2), Recording(CORRIDORS, across, CAMERA_ONLY, 3)
    solution = solve(*recordings)
    assert sum(outcome.refused for outcome in solution.outcomes) >= 2
    assert error(solution, *recordings) < 0.3


@pytest.mark.parametrize(("robot", "beyond"), [(CAMERA_ONLY, 9), (WHEELED, 0.1)], ids=["hall", "field"])
def test_look_alike_corridors_are_not_joined_where_their_surroundings_differ(robot, beyond):
    recordings = [Recording(CORRIDORS, through((1, y), (13, y), (13, y + beyond)), robot, y) for y in (1, 16)]
    assert len(solve(*recordings).unplaced) == 1


def points_of(recording, scale=1.0, slip=0.0):
    stamps = START + np.array([5.0, 70.0, 130.0, 200.0])
    places = recording.truth.poses_at(stamps - START)[:, :2] * scale
    places[2, 0] += slip
    return [
        KnownPoint(0, *row, f"row {at}") for at, row in enumerate(np.column_stack([stamps, places]).tolist())
    ]


def test_known_points_give_the_frame_and_the_scale_of_the_plan(sweep):
    assert error(solve(sweep, hints=Hints(points=points_of(sweep))), sweep, align=False) < 0.12


@pytest.mark.parametrize(
    ("mistake", "count", "message"),
    [({"scale": 100}, 4, "in metres"), ({"slip": 3.0}, 4, "row 2: the drive passes"), ({}, 1, "two or more")],
)
def test_known_points_that_cannot_be_right_are_refused(sweep, mistake, count, message):
    with pytest.raises(InputError, match=message):
        solve(sweep, hints=Hints(points=points_of(sweep, **mistake)[:count]))


def test_odometry_in_millimetres_is_refused(sweep):
    drive = drive_of(sweep)
    reckoned = Track(drive.log.reckoned.stamps, drive.log.reckoned.poses * (1000, 1000, 1))
    with pytest.raises(InputError, match="is it in metres"):
        solve_paths([replace(drive, log=replace(drive.log, reckoned=reckoned))], Hints())


@pytest.mark.parametrize(("robot", "metres"), [(BLIND, 1.3), (WHEELED, 1.3), (BLIND, 5.5), (BLIND, 11)])
def test_a_short_drive_is_solved_and_doubted(robot, metres):
    assert solve(Recording(CORRIDORS, through((1, 1), (1 + metres, 1)), robot)).doubts
