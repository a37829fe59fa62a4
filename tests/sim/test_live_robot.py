"""The live robot, without ROS."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame
from roomfix.sim import layouts
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.live import STEP, LiveRobot
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START

BUILDING = layouts.flat()


def drive(robot, command, seconds, kinds=()):
    robot.command(*command)
    readings = []
    for _ in range(round(seconds / STEP)):
        robot.advance()
        readings += robot.readings(kinds)
    return readings


@pytest.mark.parametrize("name", ["turtlebot3", "nao_magnetometer"])
def test_it_obeys_and_each_sensor_reports_that_at_its_own_rate(name):
    model = IMITATIONS[name][0]
    robot = LiveRobot(BUILDING, model, seed=1)
    start = robot.pose
    readings = drive(robot, (0.1, 0, 0.3), 5, (Odometry, Imu, MagneticField, PendingFrame))
    moved = start.step_to(robot.pose)
    # An arc of 1/3 m radius, less the 0.2 s in which the robot gets going.
    assert moved == pytest.approx((math.sin(1.44) / 3, (1 - math.cos(1.44)) / 3, 1.44), abs=0.01)

    sensors = {Odometry: model.odometry, Imu: model.imu, MagneticField: model.magnetometer}
    heard = {}
    for kind, sensor in {**sensors, PendingFrame: model.camera}.items():
        heard[kind] = [reading for reading in readings if isinstance(reading, kind)]
        stamps = [reading.stamp - START for reading in heard[kind]]
        assert stamps == pytest.approx(np.arange(5 * sensor.rate) / sensor.rate, abs=1e-5)
    assert heard[Odometry][-1].pose == pytest.approx(moved, abs=0.07)
    turned = np.mean([imu.angular_velocity[2] for imu in heard[Imu]]) * 5
    assert turned == pytest.approx(moved.yaw, abs=0.07)
    assert len({imu.angular_velocity[0] for imu in heard[Imu][::2]}) > 5


def test_the_odometry_drifts_as_its_model_says_over_many_steps():
    odometry = replace(WHEELED.odometry, drift_in_time=0.0005, yaw_noise=0.0)
    robot = LiveRobot(BUILDING, replace(WHEELED, odometry=odometry))
    assert drive(robot, (0, 0, 0), 20, [Odometry])[-1].pose == pytest.approx((0, 0, 0.01), abs=3e-4)


def test_a_bump_stops_it_and_counts_once_until_it_has_backed_off():
    robot = LiveRobot(layouts.flat(rooms=1), WHEELED)
    drive(robot, (0.5, 0, 0), 12)
    stuck = robot.pose
    drive(robot, (0.5, 0, 0), 1)
    assert (robot.bumps, robot.pose.distance_to(stuck)) == (1, pytest.approx(0, abs=0.002))
    drive(robot, (-0.2, 0, 0), 1)
    assert robot.pose.distance_to(stuck) > 0.1
    drive(robot, (0.5, 0, 0), 2)
    assert robot.bumps == 2


@settings(max_examples=10)
@given(st.integers(0, 100), st.lists(st.tuples(st.floats(), st.floats(), st.floats()), max_size=3))
def test_no_command_takes_it_through_a_wall_or_past_its_speed(seed, commands):
    model = replace(WHEELED, walks=True, odometry=None)
    robot = LiveRobot(layouts.flat(rooms=1), model, seed)
    for command in commands:
        before = robot.pose
        drive(robot, command, 2)
        assert robot.pose.distance_to(before) < 2 * 1.12 * model.speed
        assert abs(wrap(robot.pose.yaw - before.yaw)) < 2.5
        low, high = robot.room.inner(model.radius - 1e-9)
        assert (low <= robot.pose[:2]).all()
        assert (robot.pose[:2] <= high).all()
