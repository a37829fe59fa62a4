"""What recorded sites and the soak showed: odd magnetometers, calm fields, slipping and bad stamps."""

import re
from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import wrap
from roomfix.core.readings import MagneticField, Odometry
from roomfix.core.results import Status
from roomfix.magnetic.field_map import FieldMap
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import CRAWLER, WHEELED, MagnetometerModel
from roomfix.sim.sensors import Slip
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors

ROBOT = replace(WHEELED, camera=None)
TWO_ROOMS = layouts.flat(rooms=2, seed=2)


def sensing(**magnetometer):
    return replace(ROBOT, magnetometer=MagnetometerModel(**magnetometer))


def site_and_summary(folder, *recordings):
    drives = [Drive.of(f"drive {n}", each.readings, has_camera=False) for n, each in enumerate(recordings)]
    result = survey(on_floors(drives))
    result.write(folder / "site")
    return Site.open(folder / "site"), "\n".join(result.summary)


def test_hard_iron_of_150_microtesla_is_found_on_the_way(house, house_site, localized):
    recording = Recording(house, routes.wander(house, 60, 3), sensing(hard_iron=(100e-6, -80e-6, 78e-6)))
    outcome = localized(house_site, recording)
    assert np.nanmax(outcome.errors) < 1.0
    assert outcome.during(35).errors.max() < 0.3


def test_a_jump_of_the_offset_does_not_lose_the_pose(house, house_site, localized):
    robot = sensing(offset_jumps=((30.0, (4e-6, -3e-6, 5e-6)),))
    outcome = localized(house_site, Recording(house, routes.wander(house, 70, 2), robot))
    assert outcome.during(20).errors.max() < 0.5
    assert outcome.during(50).errors.mean() < 0.1


@pytest.mark.parametrize("seed", [1, 2])
def test_five_seconds_of_wheel_slip_leave_no_wrong_pose(house, house_site, localized, seed):
    route = routes.wander(house, 55, seed, pauses=((30, 35),))
    outcome = localized(house_site, Recording(house, route, ROBOT, slips=(Slip(30, 35, 2.5),)))
    assert np.mean(outcome.during(30, 40).errors > 1.0) < 0.1
    assert outcome.during(40).errors.max() < 0.3


def test_a_lifted_robot_whose_wheels_turn_a_little_is_lost_and_says_why(house, house_site, localized):
    route = routes.wander(house, 40, 1, pauses=((32, 40),)) + routes.stand(house, "office", 20)
    outcome = localized(house_site, Recording(house, route, ROBOT, slips=(Slip(39.5, 40.5, 0.02),)))
    assert outcome.during(30, 39).statuses == {Status.TRACKING}
    assert outcome.during(41, 42).errors.min() > 1.5
    assert outcome.during(48).statuses == {Status.LOST}
    assert all("carried" in each.cause for each in outcome.during(48).estimates)


@pytest.mark.parametrize(("drift", "dropout"), [(0.003, 0.0), (0.0, 1.5)], ids=["yaw drift", "dropout"])
def test_a_lifted_robot_stays_lost_whatever_its_odometry_does(house, house_site, localized, drift, dropout):
    def with_dropout(readings):
        return (r for r in readings if not (type(r) is Odometry and 0 < r.stamp - START - 39.5 < dropout))

    robot = replace(ROBOT, imu=None, odometry=replace(ROBOT.odometry, drift_in_time=drift))
    route = routes.wander(house, 40, 1, pauses=((32, 40),)) + routes.stand(house, "office", 100)
    assert localized(house_site, Recording(house, route, robot), with_dropout).during(50).statuses == {
        Status.LOST
    }


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_a_payload_of_steel_gives_no_wrong_pose(house, house_site, localized, seed):
    robot = sensing(offset_jumps=((30.0, (60e-6, 0, 0)),))
    outcome = localized(house_site, Recording(house, routes.wander(house, 70, seed), robot, seed))
    assert np.nanmax(outcome.errors) < 1.0
    assert outcome.during(60).errors.max() < 0.3


def test_an_imu_at_one_hertz_does_not_silence_the_magnetometer(house, house_site, localized):
    robot = replace(ROBOT, imu=replace(ROBOT.imu, rate=1.0))
    assert (
        localized(house_site, Recording(house, routes.wander(house, 30, 3), robot)).during(25).errors.max()
        < 0.3
    )


@pytest.mark.parametrize("anomaly", [0.0, 0.1])
def test_a_nearly_constant_field_gives_no_pose_in_another_building(surveyed, localized, anomaly):
    calm, other = TWO_ROOMS.calmed(anomaly), layouts.flat(seed=8).calmed(anomaly)
    site = surveyed(calm, routes.survey(calm, back=False, axes=(0,)))
    assert np.isnan(localized(site, Recording(other, routes.wander(other, 35, 8), ROBOT, 8)).errors).all()


def test_a_survey_finds_large_hard_iron_though_the_robot_turns_on_the_spot(surveyed):
    site = surveyed(TWO_ROOMS, routes.survey(TWO_ROOMS, back=False), sensing(hard_iron=(90e-6, -60e-6, 0)))
    assert site.part(FieldMap).bias[:2] == pytest.approx([90, -60], abs=1)
    assert site.part(FieldMap).prior.pass_error.max() < 1


def test_ground_that_was_driven_without_a_magnetometer_is_named(surveyed, caplog):
    def upstairs_silent(readings):
        return (r for r in readings if type(r) is not MagneticField or r.stamp < arrival)

    tower = layouts.flat(2, floors=2, seed=3)
    below, above = (routes.survey(tower, floor, back=False, axes=(0,)) for floor in (0, 1))
    arrival = START + Recording(tower, below, ROBOT).truth.seconds
    surveyed(tower, below + above, change=upstairs_silent)
    assert re.search(r"m on the floor at 3 m, from .* have no field readings", caplog.text)


def test_a_survey_with_mirrored_axes_warns_and_suits_such_a_robot(surveyed, localized, caplog):
    robot = sensing(mirrored=True)
    site = surveyed(TWO_ROOMS, routes.survey(TWO_ROOMS), robot)
    assert "axes are mirrored" in caplog.text
    outcome = localized(site, Recording(TWO_ROOMS, routes.wander(TWO_ROOMS, 45, 1), robot, 1))
    assert outcome.during(25).errors.max() < 0.3


def test_a_mirrored_robot_on_a_sound_site_is_told_to_check_its_axes(house, house_site, localized):
    outcome = localized(house_site, Recording(house, routes.wander(house, 60, 1), sensing(mirrored=True)))
    assert np.isnan(outcome.errors).all()
    assert all("mag_axes" in each.cause for each in outcome.during(45).estimates)


@pytest.mark.parametrize("seed", [7, 8, 9])
def test_pacing_a_short_line_in_another_building_gives_no_pose(house_site, localized, seed):
    other = layouts.flat(seed=seed)
    ends = other.rooms[0].centre + np.array([[-1.0, 0.0], [1.0, 0.0]])
    recording = Recording(other, [routes.Leg(np.tile(ends, (8, 1)))], ROBOT, seed)
    assert np.isnan(localized(house_site, recording).errors).all()


def test_a_slow_robot_with_slow_noisy_sensors_finds_itself_in_a_calm_field(tmp_path, localized):
    calm = TWO_ROOMS.calmed(0.4)
    site, _ = site_and_summary(tmp_path, Recording(calm, routes.survey(calm), CRAWLER))
    outcome = localized(site, Recording(calm, routes.wander(calm, 400, 1), CRAWLER, 1))
    assert np.nanmax(outcome.errors) < 1.0
    assert outcome.during(250).errors.mean() < 0.2


def test_each_floor_has_its_north_and_each_drive_its_hard_iron(tmp_path, localized):
    tower, robot = replace(layouts.flat(2, floors=2, seed=3), norths=(0.0, 2.0)), sensing(drive_offset=5e-6)
    drives = [Recording(tower, routes.survey(tower, floor), robot, floor) for floor in (0, 1)]
    site, _ = site_and_summary(tmp_path, *drives)
    below, above = site.part(FieldMap).floor_means[:, :2] @ [1, 1j]
    assert np.angle(above / below) == pytest.approx(2.0, abs=0.3)
    for floor in (0, 1):
        outcome = localized(site, Recording(tower, routes.wander(tower, 45, 1, floor), robot, 5 + floor))
        assert outcome.during(25).errors.max() < 0.3


def test_the_survey_says_how_soon_and_how_well_a_robot_finds_itself(tmp_path, localized, caplog):
    site, summary = site_and_summary(tmp_path, Recording(TWO_ROOMS, routes.survey(TWO_ROOMS), ROBOT))
    said = re.search(r"Field: good\. A robot finds itself after about (\S+) m, to about (\S+) m", summary)
    assert "cannot find itself" not in caplog.text
    found = []
    for seed in range(5):
        recording = Recording(TWO_ROOMS, routes.wander(TWO_ROOMS, 25, seed), ROBOT, seed + 1)
        outcome = localized(site, recording)
        while_lost = recording.truth.poses_at(outcome.seconds[np.isnan(outcome.errors)])[:, :2]
        found.append((np.hypot(*np.diff(while_lost, axis=0).T).sum(), np.nanmedian(outcome.errors)))
    ratios = np.median(found, axis=0) / np.array(said.groups(), float)
    assert np.all((ratios > 1 / 2.5) & (ratios < 2.5)), (said[0], found)


def test_a_featureless_stretch_is_warned_about_with_its_place(tmp_path, caplog):
    building = layouts.corridors(3).calmed(0.0, ["corridor 2", "corridor 3", "west hall 1", "east hall 1"])
    lanes = [
        building.room(name).centre + np.array([[-6.0, 0], [6.0, 0]]) for name in ("corridor 1", "corridor 3")
    ]
    route = [routes.Leg(np.tile(lane, (2, 1))) for lane in lanes]
    _, summary = site_and_summary(tmp_path, Recording(building, route, ROBOT))
    warning = next(line for line in caplog.messages if "cannot find itself" in line)
    assert "(corridor 3)" in warning
    assert "corridor 1" not in warning
    assert np.array(re.findall(r", (\S+)\)", warning), float) == pytest.approx(11.0, abs=0.5)
    assert "Field: good" not in summary


def test_mistimed_odometry_gives_no_confidently_wrong_heading(house, house_site, localized):
    def mistimed(readings):
        """From 25 s on, each pose is that of 0.5 s before."""
        poses = []
        for reading in readings:
            if isinstance(reading, Odometry):
                poses.append(reading.pose)
                if len(poses) > 25 * ROBOT.odometry.rate:
                    reading = replace(reading, pose=poses[-11], stamp_sigma=0.25)
            yield reading

    recording = Recording(house, routes.wander(house, 60, 2), ROBOT)
    estimates = localized(house_site, recording, mistimed).during(27).estimates
    turns = np.abs([wrap(each.fix.pose.yaw - recording.truth.pose_at(each.stamp).yaw) for each in estimates])
    sigmas = np.sqrt([each.fix.covariance[2, 2] for each in estimates])
    assert turns.max() > np.radians(30)
    assert np.all(turns < np.maximum(4 * sigmas, np.radians(30)))
