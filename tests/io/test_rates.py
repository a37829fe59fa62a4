"""Sound messages that are too few, as `doctor` and a replay name them."""

import math

import pytest

from roomfix.core.readings import Imu, MagneticField, Odometry
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.checkup import examine_bag
from roomfix.io.recording import read_readings


@pytest.mark.parametrize(
    ("keeps_odometry", "cause"),
    [
        (lambda time: False, "no usable odometry and the IMU has felt no steps"),
        (lambda time: time % 2 == 0, "odom: 0.5 Hz is too slow"),
        (lambda time: time < 2, "odom: /odom has fallen silent"),
    ],
)
def test_wheels_without_enough_odometry_are_named(make, tmp_path, caplog, keeps_odometry, cause):
    entries = [entry for entry in make.drive(10) if entry[0] != "/odom" or keeps_odometry(entry[1])]
    path = make.write_bag(tmp_path / "run", entries)
    (problem,) = examine_bag(path, RobotSettings()).problems
    assert cause in problem
    assert len(list(read_readings(path, RobotSettings(), {Odometry, Imu, MagneticField}))) == len(entries)
    assert cause in caplog.text


def test_a_walker_needs_no_odometry(make, tmp_path):
    entries = [
        (topic, time, make.imu(time, (0, 0, 9.8 + 2 * math.sin(11 * time))) if "raw" in topic else message)
        for topic, time, message in make.drive(10)
        if topic != "/odom"
    ]
    checkup = examine_bag(make.write_bag(tmp_path / "run", entries), RobotSettings())
    assert not checkup.problems
    assert "motion from steps" in checkup.uses
    assert "the field here is too even" in "".join(checkup.notes)


@pytest.mark.parametrize(("speed", "too_slow"), [(0.06, False), (1.0, True)])
def test_a_rate_is_too_slow_only_for_the_speed_driven(make, tmp_path, speed, too_slow):
    entries = [
        (topic, time, make.odom(time, x=speed * time) if topic == "/odom" else message)
        for topic, time, message in make.drive(10, rate=2)
    ]
    problems = examine_bag(make.write_bag(tmp_path / "run", entries), RobotSettings()).problems
    assert problems == ["mag: 2 Hz is too slow for 1 m/s; raise it to 4 Hz or more"] * too_slow
