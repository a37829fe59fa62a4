"""The settings that `doctor` writes, and the faults that the intake must not pass on."""

import math

import numpy as np
import pytest

from roomfix.core.axes import AXES
from roomfix.core.errors import SettingsError
from roomfix.core.settings.groups import fill
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.motion.odometer import Odometer


def test_the_axes_are_sorted_before_the_mounting_turns_them(make):
    intake = Intake(RobotSettings(mag_axes="y, x, -z", mag_rotation=(0, 0, 90)))
    (reading,) = intake.take(Role.MAG, make.mag(0, (1e-5, 2e-5, 4e-5)), make.START)
    assert reading.field == pytest.approx([-1e-5, 2e-5, -4e-5])
    assert len({matrix.tobytes() for matrix in AXES.values()}) == 48
    with pytest.raises(SettingsError, match="x, y and z once each"):
        fill(RobotSettings, {"mag_axes": "x,x,z"})


def test_delays_are_taken_off_the_stamps(make):
    intake = Intake(RobotSettings(imu_delay=0.1, mag_delay=0.2, camera_delay=-0.3), awaits_tf=False)
    sent = {Role.ODOM: make.odom(1), Role.IMU: make.imu(1), Role.MAG: make.mag(1), Role.IMAGE: make.image(1)}
    stamps = [intake.take(role, message, make.START + 1)[0].stamp for role, message in sent.items()]
    assert np.subtract(stamps, make.START) == pytest.approx([1, 0.9, 0.8, 1.3], abs=1e-6)


def test_the_scale_changes_the_way_and_leaves_the_pose_that_tf_knows(make):
    intake, odometer = Intake(RobotSettings(odom_scale=2)), Odometer()
    for time in range(4):
        odometer.feed(*intake.take(Role.ODOM, make.odom(time, x=time / 2), make.START + time))
    assert odometer.pose.x == pytest.approx(3)
    assert odometer.in_odometry_frame(odometer.pose).x == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("value", "moving", "stuck"), [(0.3, 1, True), (0.0, 1, False), (0.002, 0.01, False)]
)
def test_a_stuck_gyro_axis_is_dropped_but_not_a_missing_or_resting_one(make, value, moving, stuck):
    intake = Intake()
    for time in np.arange(0, 5, 0.05).tolist():
        spin = (moving * math.sin(5 * time), value, moving * math.cos(time))
        intake.take(Role.IMU, make.imu(time, spin=spin), make.START + time)
    assert ("y axis is stuck" in "".join(map(str, intake.findings()))) == stuck
    assert (intake.dropped[Role.IMU] > 70) == stuck


@pytest.mark.parametrize(("strength", "remedy"), [(0.5, "set mag_unit to gauss"), (3000.0, "no unit fits")])
def test_a_unit_is_offered_only_if_it_gives_the_earths_field(make, strength, remedy):
    intake = Intake()
    intake.take(Role.MAG, make.mag(0, (0, 0, strength)), make.START)
    assert remedy in str(*intake.findings())
