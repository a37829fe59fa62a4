import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Imu, Odometry
from roomfix.motion.attitude import Attitude
from roomfix.motion.odometer import Odometer, Source
from roomfix.motion.steps import WEINBERG_CONSTANT, Pedometer

GRAVITY = np.array([0, 0, 9.81])


def bouncing(seconds, amplitude, start=0.0, rate=50, turn=0.0):
    for stamp in start + np.arange(0, seconds, 1 / rate):
        bounce = amplitude * math.sin(math.tau * 2 * stamp)
        yield Imu(float(stamp), np.array([0, 0, 9.81 + bounce]), np.array([0, 0, turn]))


@pytest.mark.parametrize("rate", [25, 50, 200])
def test_steps_follow_weinberg_at_any_rate(rate):
    pedometer = Pedometer()
    metres = sum(pedometer.feed(imu) for imu in bouncing(30, 3.0, rate=rate))
    smoothed_swing = 0.8 * 6.0
    assert metres == pytest.approx(59 * WEINBERG_CONSTANT * smoothed_swing**0.25, rel=0.07)


def test_fidgeting_after_a_walk_adds_hardly_any_distance():
    pedometer = Pedometer()
    walked = sum(pedometer.feed(imu) for imu in bouncing(10, 4.0))
    fidgeted = sum(pedometer.feed(imu) for imu in bouncing(4, 0.6, start=10))
    assert fidgeted < 0.12 * walked


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5))
def test_levelling_takes_out_any_tilt(roll, pitch):
    to_base, attitude = Rotation.from_euler("xyz", [roll, pitch, 0]).inv(), Attitude()
    for tick in range(20):
        attitude.feed(Imu(tick / 50, to_base.apply(GRAVITY), np.zeros(3)))
    field = np.array([20.0, 5.0, -40.0])
    assert attitude.level(to_base.apply(field)) == pytest.approx(field, abs=0.01)


def test_uneven_stamps_give_the_right_turn():
    attitude = Attitude()
    stamps = np.random.default_rng(0).uniform(0.005, 0.08, 200).cumsum()
    for stamp in stamps:
        attitude.feed(Imu(stamp, GRAVITY, np.array([0, 0, 0.5])))
    assert wrap(attitude.yaw - 0.5 * (stamps[-1] - stamps[0])) == pytest.approx(0, abs=0.01)


def test_a_reset_of_the_odometry_is_no_motion():
    odometer = Odometer()
    for reading in (
        Odometry(0, Pose2D(10, 10, math.pi / 2)),
        Odometry(1, Pose2D(10, 11, math.pi / 2)),
        Odometry(2, Pose2D(), jumped=True),
        Odometry(3, Pose2D(0.5, 0, 0)),
    ):
        odometer.feed(reading)
    assert odometer.pose == pytest.approx((1.5, 0, 0))
    assert odometer.pose_at(0.5) == pytest.approx((0.5, 0, 0))
    assert odometer.in_odometry_frame(odometer.pose) == pytest.approx((0.5, 0, 0))


def test_steps_stand_in_for_odometry_that_stops_and_yield_when_it_is_back():
    odometer, sources = Odometer(), []
    for imu in bouncing(15, 3.0):
        if not 5 < imu.stamp < 10:
            odometer.feed(Odometry(imu.stamp, Pose2D(imu.stamp, 0, 0)))
        odometer.feed(imu)
        sources.append(odometer.source(imu.stamp))
        assert odometer.pose.x == pytest.approx(imu.stamp, abs=1.1)
    assert [sources[i] for i in (200, 400, 600)] == [Source.ODOMETRY, Source.STEPS, Source.ODOMETRY]
    assert odometer.pose.x == pytest.approx(imu.stamp)


def test_a_quiet_imu_on_wheels_does_not_mean_standing_still():
    odometer = Odometer()
    for imu in bouncing(5, 0.05):
        odometer.feed(imu)
    assert odometer.source(5.0) is Source.NONE


def test_a_slow_imu_on_a_shaking_robot_neither_tilts_the_field_nor_walks():
    random, odometer = np.random.default_rng(0), Odometer()
    to_base, field = Rotation.from_euler("x", 0.07).inv(), np.array([20.0, 5.0, -40.0])
    levelled = []
    for stamp in random.uniform(0.4, 0.7, 600).cumsum():
        odometer.feed(Imu(stamp, random.normal(to_base.apply(GRAVITY), 0.9), random.normal(0, 0.1, 3)))
        levelled.append(odometer.level(to_base.apply(field), stamp))
    assert np.sqrt(np.mean((levelled[100:] - field) ** 2)) < 0.5
    assert not odometer.walks


def test_a_tilt_that_the_imu_resolves_is_followed():
    attitude, field = Attitude(), np.array([20.0, 5.0, -40.0])
    for stamp in np.arange(0, 30, 0.02):
        to_base = Rotation.from_euler("y", 0.3 * math.sin(stamp)).inv()
        attitude.feed(Imu(stamp, to_base.apply(GRAVITY), np.array([0, 0.3 * math.cos(stamp), 0])))
        assert stamp < 10 or attitude.level(to_base.apply(field)) == pytest.approx(field, abs=0.7)
