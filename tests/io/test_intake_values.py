import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.sim.messages import TYPES

FIELD = np.array([2e-5, 1e-5, -4e-5])


def feed(intake, role, messages):
    arrivals = [
        (message, message.header.stamp.sec + message.header.stamp.nanosec / 1e9) for message in messages
    ]
    return [reading for message, time in arrivals for reading in intake.take(role, message, time)]


def said(intake):
    return "\n".join(map(str, intake.findings()))


@pytest.mark.parametrize(
    ("unit", "per_tesla"), [("gauss", 1e4), ("milligauss", 1e7), ("microtesla", 1e6), ("nanotesla", 1e9)]
)
def test_a_field_in_another_unit_is_dropped_until_the_named_setting_mends_it(make, unit, per_tesla):
    intake, message = Intake(), make.mag(0, FIELD * per_tesla)
    assert feed(intake, Role.MAG, [message]) == []
    assert f"set mag_unit to {unit}" in said(intake)
    assert len(feed(intake, Role.IMU, [make.imu(0)])) == 1
    (reading,) = feed(Intake(RobotSettings(mag_unit=unit)), Role.MAG, [message])
    assert reading.field == pytest.approx(FIELD)


@pytest.mark.parametrize(("field", "cause"), [((0, 0, 0), "all zeros"), ((math.nan, 0, 4e-5), "NaN")])
def test_an_empty_field_is_dropped_and_counted(make, field, cause):
    intake = Intake()
    assert len(feed(intake, Role.MAG, [make.mag(0, field), make.mag(0.1), make.mag(0.2, field)])) == 1
    assert cause in said(intake)
    assert intake.dropped[Role.MAG] == 2


@pytest.mark.parametrize("strength", [1, 1e-4])
def test_a_normalised_field_serves_only_as_a_compass(make, strength):
    intake, direction = Intake(), FIELD / np.linalg.norm(FIELD)
    (reading,) = feed(intake, Role.MAG, [make.mag(0, direction * strength)])
    assert reading.direction_only
    assert reading.field == pytest.approx(direction * 50e-6)
    assert "unfit for a magnetic map" in said(intake)


def test_a_saturated_axis_is_dropped_and_the_field_returns(make):
    swing = np.minimum(3e-4 * np.sin(np.linspace(0, math.pi, 60)), 2e-4)
    intake = Intake()
    readings = feed(intake, Role.MAG, [make.mag(n / 20, (x, n * 1e-7, -4e-5)) for n, x in enumerate(swing)])
    assert len(readings) == (swing < 2e-4).sum() + 2
    assert "saturated" in said(intake)


def test_a_frozen_field_is_dropped(make):
    intake = Intake()
    assert feed(intake, Role.MAG, [make.mag(n / 4) for n in range(40)])[-1].stamp == make.START + 2
    assert "frozen" in said(intake)


@pytest.mark.parametrize(
    ("force", "angles"), [((0, 0, -9.8), "180,0,0"), ((0, 9.8, 0), "90,0,0"), ((9.8, 0, 0), "0,-90,0")]
)
def test_the_rotation_named_for_a_badly_mounted_imu_mends_it(make, force, angles):
    messages = [make.imu(n / 20, force, spin=np.array(force) / 98) for n in range(40)]
    intake = Intake()
    passed = feed(intake, Role.IMU, messages)
    # With no odometry, one that is upside down is rolled over. One on its side is left out.
    assert bool(passed) == (angles == "180,0,0")
    assert all(np.allclose(imu.acceleration, (0, 0, 9.8)) for imu in passed)
    assert f" {angles}" in said(intake)
    mended = Intake(RobotSettings(imu_rotation=angles.split(",")))
    reading = feed(mended, Role.IMU, messages)[-1]
    assert [*reading.acceleration, *reading.angular_velocity] == pytest.approx([0, 0, 9.8, 0, 0, 0.1])
    assert not mended.findings()


def test_nao_negates_its_acceleration_and_not_its_gyro(make):
    (reading,) = feed(Intake(RobotSettings(acceleration_negated=True)), Role.IMU, [make.imu(0, (0, 0, -9.8))])
    assert (reading.acceleration[2], reading.angular_velocity[2]) == (9.8, 0.1)


def test_odometry_stands_in_for_a_missing_z_gyro(make):
    intake = Intake()
    for time in np.arange(30) / 10:
        feed(intake, Role.ODOM, [make.odom(time, yaw=0.3 * time)])
        (reading,) = feed(intake, Role.IMU, [make.imu(time, spin=(0.01, 0.02, 0))])
    assert reading.angular_velocity == pytest.approx([0.01, 0.02, 0.3], abs=1e-4)
    assert "no z gyro" in said(intake)


@pytest.mark.parametrize(
    ("sent", "setting"),
    [({"force": (0, 0, 1)}, {"acceleration_unit": "g"}), ({"spin": (0, 0, 40)}, {"gyro_unit": "deg/s"})],
)
def test_an_imu_in_other_units_is_dropped_until_the_named_setting_mends_it(make, sent, setting):
    intake, messages = Intake(), [make.imu(n / 20, **sent) for n in range(20)]
    assert feed(intake, Role.IMU, messages) == []
    assert "set {} to {}".format(*next(iter(setting.items()))) in said(intake)
    assert len(feed(Intake(RobotSettings(**setting)), Role.IMU, messages)) == 20


def test_slow_turns_in_degrees_show_against_the_odometry(make):
    intake = Intake()
    for time in np.arange(30) / 10:
        feed(intake, Role.ODOM, [make.odom(time, yaw=0.1 * time)])
        readings = feed(intake, Role.IMU, [make.imu(time, spin=(0, 0, math.degrees(0.1)))])
    assert readings == []
    assert "set gyro_unit to deg/s" in said(intake)


def test_odometry_drops_nan_and_marks_jumps_and_resets(make):
    xs = [0.2, 0.25, math.nan, 0.3, 0.0, 0.05, 9.0, 9.05]
    messages = [make.odom(n / 10, x) for n, x in enumerate(xs)]
    messages[1].pose.covariance[:] = 1.7e308
    intake = Intake()
    readings = feed(intake, Role.ODOM, messages)
    assert [reading.pose.x for reading in readings if reading.jumped] == [0.0, 9.0]
    assert (len(readings), intake.dropped[Role.ODOM]) == (7, 1)


@pytest.mark.parametrize(("x", "jumped"), [(4.0, False), (3.0, False), (0.3, True)])
def test_a_reset_is_seen_across_a_gap(make, x, jumped):
    assert feed(Intake(), Role.ODOM, [make.odom(0, 3.0), make.odom(2, x)])[1].jumped == jumped


def test_turning_through_half_a_circle_is_no_jump(make):
    readings = feed(Intake(), Role.ODOM, [make.odom(0, yaw=3.1), make.odom(0.1, yaw=-3.1)])
    assert not readings[1].jumped


@pytest.mark.parametrize(
    ("variance", "kept"), [(0.25, True), (0, False), (1.7e308, False), (math.nan, False)]
)
def test_an_initial_pose_keeps_only_a_usable_covariance(make, variance, kept):
    plain, types = make.pose(0, x=2, z=3, yaw=1), TYPES.types
    pose = types["geometry_msgs/msg/PoseWithCovariance"](plain.pose, np.diag([variance] * 6).ravel())
    message = types["geometry_msgs/msg/PoseWithCovarianceStamped"](plain.header, pose)
    (reading,) = feed(Intake(), Role.INITIAL_POSE, [message])
    assert (*reading.pose, reading.height) == pytest.approx((2, 0, 1, 3), abs=1e-6)
    assert np.array_equal(reading.covariance, np.eye(3) * variance if kept else None)


def test_an_initial_pose_outside_the_map_frame_is_dropped(make):
    intake = Intake()
    assert feed(intake, Role.INITIAL_POSE, [make.pose(0, frame="odom")]) == []
    assert "given in odom" in said(intake)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.floats(), st.floats(), st.floats()), max_size=8))
def test_whatever_numbers_come_in_only_finite_ones_go_out(make, vectors):
    intake = Intake()
    for number, vector in enumerate(vectors):
        time = number / 10
        for role, message in {
            Role.IMU: make.imu(time, vector, vector[::-1]),
            Role.MAG: make.mag(time, vector),
            Role.ODOM: make.odom(time, vector[0]),
            Role.INITIAL_POSE: make.pose(time, vector[1], vector[2]),
        }.items():
            for reading in feed(intake, role, [message]):
                match reading:
                    case Imu(_, force, spin):
                        assert np.isfinite([force, spin]).all()
                    case MagneticField(_, field):
                        assert 1e-6 < np.linalg.norm(field) < 3e-3
                    case Odometry(_, pose) | InitialPose(_, pose):
                        assert np.isfinite(np.square(pose)).all()
