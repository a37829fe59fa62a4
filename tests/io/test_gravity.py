"""An IMU and a magnetometer that are not upright, with nothing that says so."""

import numpy as np
import pytest

from roomfix.core.readings import Imu, MagneticField
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.checkup import examine_bag
from roomfix.io.recording import read_readings
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake

FORCE, SPIN, FIELD = np.array([[0.5, 0.3, 9.8], [0.01, 0.02, 0.4], [2e-5, 1e-5, -4e-5]])
NED = np.array([1, -1, -1])


def drive(make, force, spin, field, mag_frame="imu", turning=0.4, **settings):
    """The last second's readings, and the problems. The odometry turns at `turning`, if there is any."""
    intake, readings = Intake(RobotSettings(**settings), awaits_tf=False), []
    for time in (np.arange(60) / 20).tolist():
        now = make.START + time
        if turning is not None:
            intake.take(Role.ODOM, make.odom(time, yaw=turning * time), now)
        readings += intake.take(Role.IMU, make.imu(time, force, spin, "imu"), now)
        readings += intake.take(Role.MAG, make.mag(time, field * (1 + time * 1e-9), mag_frame), now)
    for reading in readings:
        if isinstance(reading, Imu):
            assert np.allclose([reading.acceleration, reading.angular_velocity], [FORCE, SPIN])
        else:
            assert reading.field == pytest.approx(FIELD)
    kinds = {type(reading) for reading in readings if reading.stamp > make.START + 2}
    return kinds, "\n".join(str(finding) for finding in intake.findings() if finding.serious)


def test_a_turn_shows_that_it_is_upside_down_and_both_sensors_are_rolled_over(make):
    kinds, said = drive(make, FORCE * NED, SPIN * NED, FIELD * NED)
    assert kinds == {Imu, MagneticField}
    assert "imu_rotation to 180,0,0" in said
    assert "acceleration_negated" not in said


@pytest.mark.parametrize("set_wrongly", [False, True])
def test_a_turn_shows_that_only_its_acceleration_is_negated(make, set_wrongly):
    kinds, said = drive(make, FORCE if set_wrongly else -FORCE, SPIN, FIELD, acceleration_negated=set_wrongly)
    assert kinds == {Imu, MagneticField}
    assert said.endswith(f"set acceleration_negated to {'false' if set_wrongly else 'true'}")


@pytest.mark.parametrize(("spin", "turning"), [(SPIN * NED, 0), (SPIN * (1, 1, 0), 0.4)])
def test_without_a_turn_that_both_feel_they_are_left_out(make, spin, turning):
    kinds, said = drive(make, FORCE * NED, spin, FIELD * NED, turning=turning)
    assert not kinds
    assert "imu_rotation" in said
    assert "acceleration_negated" in said


def test_without_any_odometry_gravity_is_taken_at_its_word(make):
    kinds, said = drive(make, FORCE * NED, SPIN * NED, FIELD * NED, turning=None)
    assert kinds == {Imu, MagneticField}
    assert "rolled over" in said and "acceleration_negated" in said and "has told which" not in said


def test_a_magnetometer_in_another_unknown_frame_is_left_out_unless_a_setting_describes_it(make):
    sent = FORCE * NED, SPIN * NED, FIELD * NED, "compass"
    kinds, said = drive(make, *sent)
    assert kinds == {Imu}
    assert "set mag_rotation" in said
    assert drive(make, *sent, mag_rotation=(180, 0, 0))[0] == {Imu, MagneticField}


def test_a_jolt_costs_one_message_and_is_no_problem(make):
    intake, count = Intake(), 0
    for n in range(100):
        force = {30: (0, 0, -12), 60: (30, 0, 5)}.get(n, FORCE)
        count += len(intake.take(Role.IMU, make.imu(n / 20, force), make.START + n / 20))
    assert count == 99
    assert not any(finding.serious for finding in intake.findings())


def test_a_calibration_reads_the_field_however_the_robot_is_held(make, tmp_path):
    entries = []
    for time in np.arange(30) / 20:
        entries += [("/imu", time, make.imu(time, -FORCE)), ("/mag", time, make.mag(time))]
    path = make.write_bag(tmp_path / "run", entries)
    assert len(list(read_readings(path, RobotSettings(), {MagneticField}))) == 30


def test_doctor_finds_the_rotation_of_an_imu_on_its_side_and_only_notes_a_rare_loss(make, tmp_path):
    entries = list(make.drive(10))
    imus = [message for topic, _, message in entries if "imu" in topic and hasattr(message, "orientation")]
    for imu in imus:
        force = imu.linear_acceleration
        force.y, force.z = force.z, -force.y
    imus[-1].linear_acceleration.x = float("nan")
    checkup = examine_bag(make.write_bag(tmp_path / "bag", entries), RobotSettings())
    assert checkup.settings == {"imu_rotation": (90, 0, 0)}
    assert "NaN" in "".join(checkup.notes)
