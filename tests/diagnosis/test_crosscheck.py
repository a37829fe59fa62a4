"""Faults are put into a simulated robot's readings, and must be named with the setting that undoes them."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from roomfix.core.axes import AXES
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame, ReferencePose
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.camera import FrameSampler, check_camera
from roomfix.diagnosis.crosscheck import cross_check, problems_among
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.watch import Watch
from roomfix.fusion.localizer import Localizer
from roomfix.io.validation.mounts import MountRotation
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WALKER, WHEELED

FLAT = layouts.flat()
ROBOT = RobotSettings()
LEVEL = np.eye(3)


@cache
def drive(robot=WHEELED, seconds=50, kinds=(Imu, MagneticField, Odometry)):
    return list(Recording(FLAT, routes.wander(FLAT, seconds, seed=1), robot).readings(kinds))


def changed(readings, kind, **changes):
    """Each change is a function of the old value."""
    return [
        replace(one, **{name: change(getattr(one, name)) for name, change in changes.items()})
        if isinstance(one, kind)
        else one
        for one in readings
    ]


def miswired(readings, axes):
    """As from a driver for which `mag_axes` must be `axes`."""
    return changed(readings, MagneticField, field=lambda field: AXES[axes].T @ field)


def check(readings, site=None, robot=ROBOT, mount=LEVEL):
    excerpt, replay = Excerpt.of(readings, mount), site and Replay(site)
    estimates = list(replay.of_readings(excerpt.readings)) if site else ()
    return cross_check(excerpt, robot, site and replay.maps, estimates)


def settings_of(remarks):
    return {name: value for remark in remarks for name, value in remark.settings.items()}


@pytest.mark.parametrize("robot", [WHEELED, WALKER, replace(WALKER, odometry=None)])
def test_a_sound_robot_has_no_problem_and_needs_no_setting(robot):
    remarks = check(drive(robot))
    assert (problems_among(remarks), settings_of(remarks)) == ([], {})


@pytest.mark.parametrize(("robot", "left_open"), [(WHEELED, 8), (replace(WALKER, odometry=None), 2)])
def test_all_48_axes_are_named_as_far_as_the_motion_tells_them_apart(robot, left_open):
    readings, passed = drive(robot, 30), []
    for axes in AXES:
        remarks = check(miswired(readings, axes))
        if problems_among(remarks):
            (doubt,) = (remark.text for remark in remarks if "rule out" in remark.text)
            named = {word.strip("()") for word in doubt.split()} & set(AXES)
            assert len(named) == left_open
            assert {axes, settings_of(remarks)["mag_axes"]} <= named
        else:
            assert "takes a match on a site" in "".join(map(str, remarks))
            passed.append(AXES[axes])
    # Those that pass are the negative of the truth, and on a level floor its quarter turns about z.
    proper = [matrix * np.linalg.det(matrix) for matrix in passed]
    assert len(passed) == left_open
    assert all(matrix[2, 2] == 1 and (left_open == 8 or np.allclose(matrix, LEVEL)) for matrix in proper)


@pytest.mark.parametrize("axes", ["y,x,-z", "-y,x,z", "x,y,-z", "z,-x,y"])
def test_a_site_settles_the_axes(magnetic_site, axes):
    remarks = check(miswired(drive(), axes), magnetic_site)
    assert settings_of(remarks) == {"mag_axes": axes}
    assert len(problems_among(remarks)) == 1


def test_wrong_axes_are_found_from_poses_that_another_sensor_gave(magnetic_site):
    replay = Replay(magnetic_site)
    estimates = list(replay.of_readings(drive()))
    remarks = cross_check(Excerpt.of(miswired(drive(), "-x,-y,z"), LEVEL), ROBOT, replay.maps, estimates)
    assert settings_of(remarks) == {"mag_axes": "-x,-y,z"}


def test_poses_that_favour_axes_which_the_motion_refutes_are_not_believed(magnetic_site):
    replay = Replay(magnetic_site)
    estimates = list(replay.of_readings(drive()))
    maps = replace(replay.maps, field=replace(replay.maps.field, mirrored=True))
    remarks = cross_check(Excerpt.of(drive(), LEVEL), ROBOT, maps, estimates)
    assert (problems_among(remarks), settings_of(remarks)) == ([], {})


def test_axes_are_named_in_the_sensors_frame_and_its_calibration_turns_with_them(magnetic_site):
    robot = RobotSettings(mag_axes="-x,y,z", mag_hard_iron=(30, 0, 5))
    mount = np.array(MountRotation.from_degrees((90, 0, 30)).rows)
    error = mount @ AXES["-x,y,z"] @ AXES["y,x,-z"].T @ mount.T
    found = settings_of(
        check(changed(drive(), MagneticField, field=error.__matmul__), magnetic_site, robot, mount)
    )
    assert found["mag_axes"] == "y,x,-z"
    assert found["mag_hard_iron"] == pytest.approx(error.T @ [30, 0, 5], abs=0.1)


def test_a_quarter_turn_shows_in_the_slopes_of_a_long_drive():
    remarks = check(miswired(drive(seconds=200), "-y,x,z"))
    (note,) = (remark.text for remark in remarks if "quarter turn" in remark.text)
    assert "-y,x,z" in note


def test_a_straight_drive_says_that_it_cannot_tell():
    route = [routes.Leg(np.array([[1.0, 1.0], [4.0, 1.0]]))]
    remarks = check(miswired(list(Recording(FLAT, route).readings((Imu, MagneticField, Odometry))), "y,x,-z"))
    assert not problems_among(remarks)
    assert "48 of the 48" in "".join(map(str, remarks))


@pytest.mark.parametrize(
    ("iron", "on_site", "mended"),
    [((90, -60, 0), False, True), ((0, 0, -80), False, False), ((30, 0, -80), True, True)],
)
def test_hard_iron_is_offered_only_where_it_gives_a_plausible_field(magnetic_site, iron, on_site, mended):
    readings = changed(drive(), MagneticField, field=lambda field: field + np.multiply(iron, 1e-6))
    remarks = check(readings, magnetic_site if on_site else None)
    assert "the Earth's is 22 to 67" in "".join(problems_among(remarks))
    assert settings_of(remarks) == ({"mag_hard_iron": pytest.approx(iron, abs=2)} if mended else {})


def test_a_field_that_is_too_strong_all_round_gets_no_setting():
    remarks = check(changed(drive(), MagneticField, field=lambda field: 2.4 * field))
    assert "the driver's scale" in "".join(problems_among(remarks))
    assert not settings_of(remarks)


@pytest.mark.parametrize("delay", [-0.3, 0.12, 0.6])
@pytest.mark.parametrize(("kind", "setting"), [(Imu, "imu_delay"), (MagneticField, "mag_delay")])
def test_a_delay_is_measured(kind, setting, delay):
    remarks = check(changed(drive(), kind, stamp=lambda stamp: stamp + delay))
    assert settings_of(remarks) == {setting: pytest.approx(delay, abs=0.045)}
    assert bool(problems_among(remarks)) == (abs(delay) > 0.2)


@pytest.mark.parametrize(("gain", "cause"), [(0, "stuck"), (-1, "turns against"), (2, "2.00 times as far")])
def test_a_gyro_that_contradicts_the_odometry_is_named(gain, cause):
    readings = changed(drive(), Imu, angular_velocity=lambda rates: rates * [1, 1, gain] + [0, 0, 0.01])
    assert cause in problems_among(check(readings))[0]


def test_a_heading_that_runs_clockwise_is_not_blamed_on_the_magnetometer():
    readings = changed(
        drive(kinds=(Odometry, MagneticField)), Odometry, pose=lambda at: at._replace(yaw=-at.yaw)
    )
    remarks = check(readings)
    assert "heading turns left where its path bends right" in remarks[0].text
    assert not problems_among(remarks)


def test_a_clockwise_heading_is_named_as_the_reason_on_a_sound_site(magnetic_site):
    readings = drive(kinds=(Odometry, MagneticField))
    readings = changed(readings, Odometry, pose=lambda at: at._replace(yaw=-at.yaw))
    (problem,) = problems_among(check(readings, magnetic_site))
    assert "heading turns left where its path bends right" in problem


def test_a_survey_with_mirrored_axes_is_not_blamed_on_a_sound_robot(magnetic_site):
    maps = magnetic_site.localizer().maps
    maps, excerpt = replace(maps, field=replace(maps.field, mirrored=True)), Excerpt.of(drive(), LEVEL)
    remarks = cross_check(
        excerpt, ROBOT, maps, list(filter(None, map(Localizer(maps).feed, excerpt.readings)))
    )
    (problem,) = problems_among(remarks)
    assert "survey again" in problem
    assert not settings_of(remarks)


@pytest.mark.parametrize("by_site", [False, True])
@pytest.mark.parametrize("factor", [0.5, 1.2])
def test_the_odometrys_scale_is_measured_by_a_reference_or_a_site(magnetic_site, by_site, factor):
    readings = drive(seconds=70, kinds=(Imu, MagneticField, Odometry, *[ReferencePose] * (not by_site)))
    readings = changed(readings, Odometry, pose=lambda at: Pose2D(factor * at.x, factor * at.y, at.yaw))
    found = settings_of(check(readings, magnetic_site if by_site else None))
    assert found == {"odom_scale": pytest.approx(1 / factor / WHEELED.odometry.scale, rel=0.02)}


@pytest.fixture(scope="module")
def frames():
    sampler = FrameSampler()
    for reading in drive(seconds=30, kinds=(Odometry, PendingFrame)):
        sampler.feed(reading)
    return sampler.frames


@pytest.mark.parametrize(("stated", "delay"), [(0, 0), (180, 0), (-40, 0.3)])
def test_the_cameras_direction_and_delay_are_measured(frames, stated, delay):
    """It looks ahead, whatever the robot's file says."""
    mount = Pose2D(yaw=math.radians(stated))
    frames = [
        replace(one, stamp=one.stamp + delay, camera=replace(one.camera, mount=mount)) for one in frames
    ]
    found = settings_of(
        check_camera(frames, Excerpt.of(drive(seconds=30), LEVEL), RobotSettings(camera_yaw=stated))
    )
    assert ("camera_yaw" in found) == bool(stated)
    assert found.get("camera_yaw", 0) == pytest.approx(0, abs=4)
    assert found.get("camera_delay", 0) == pytest.approx(delay, abs=0.05)


def test_no_setting_is_offered_for_what_tf_overrules_or_for_a_mirrored_picture(frames):
    excerpt, rear = Excerpt.of(drive(seconds=30), LEVEL), Pose2D(0.1, 0, math.pi)
    by_tf = [replace(one, camera=replace(one.camera, mount=rear, mount_known=True)) for one in frames]
    mirrored = [replace(one, image=one.image[:, ::-1].copy()) for one in frames]
    for faulty, cause in ((by_tf, "correct its frame in TF"), (mirrored, "mirrored or upside down")):
        remarks = check_camera(faulty, excerpt, ROBOT)
        assert cause in problems_among(remarks)[0]
        assert not settings_of(remarks)


def test_a_live_robot_that_agrees_with_the_site_is_checked_once(magnetic_site):
    localizer, checks = magnetic_site.localizer(), []
    watch = Watch(localizer.maps, ROBOT, lambda: checks.append(1) or LEVEL)
    for reading in drive(seconds=100):
        watch.hear(reading)
        if estimate := localizer.feed(reading):
            watch.follow(estimate)
        watch.wait()
    assert (watch.problems, len(checks)) == ([], 1)
