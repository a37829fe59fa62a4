from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag2 import Writer
from scipy.spatial.transform import Rotation

from roomfix.cli.main import main
from roomfix.core.errors import InputError
from roomfix.core.geometry import turned
from roomfix.core.readings import MagneticField
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.parameters import load_parameters
from roomfix.io.recording import read_readings
from roomfix.magnetic.calibration import fit_iron
from roomfix.sim import layouts, messages, routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED

EARTH = np.array([0.0, 20.0, -44.0])
SOFT = np.array([[1.15, 0.06, 0.02], [0.06, 0.9, -0.04], [0.02, -0.04, 1.0]])
offsets = st.tuples(*[st.floats(-400, 400)] * 3).map(np.array)


def sensed(fields, hard=(30, -50, 10)):
    return fields @ SOFT + hard + np.random.default_rng(0).normal(0, 0.3, fields.shape)


def on_the_spot(turns=2.0):
    return turned(EARTH, -np.linspace(0, turns * 2 * np.pi, 600))


@settings(max_examples=10)
@given(offsets)
def test_tumbling_shows_all_of_the_iron(hard):
    iron = fit_iron(sensed(Rotation.random(600, random_state=0).apply(EARTH), hard))
    assert not iron.level_only
    assert np.allclose(iron.hard, hard, atol=0.3)
    assert np.allclose(iron.soft @ SOFT, np.linalg.det(SOFT) ** (1 / 3) * np.eye(3), atol=0.01)


@settings(max_examples=10)
@given(offsets)
def test_turning_on_the_spot_gives_true_headings_and_a_steady_z(hard):
    fields = np.concatenate([on_the_spot(), np.tile(EARTH, (3000, 1))])
    readings = sensed(fields, hard)
    readings[::97] += (15, 0, 0)
    iron = fit_iron(readings)
    corrected = (fields @ SOFT + hard - iron.hard) @ iron.soft.T
    assert iron.level_only
    assert np.abs(np.angle((corrected @ (1, 1j, 0)) / (fields @ (1, 1j, 0)), deg=True)).max() < 1.5
    assert np.ptp(corrected[:, 2]) < 0.4


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (on_the_spot(0.0), "hardly changes"),
        (on_the_spot(0.55), "all the way round"),
        (on_the_spot()[:, ::-1], "mag_rotation"),
    ],
)
def test_too_little_turning_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        fit_iron(sensed(fields))


def test_driving_about_is_refused():
    building = layouts.flat()
    drive = Recording(building, routes.survey(building), replace(WHEELED, camera=None))
    with pytest.raises(InputError, match="stay in one place"):
        fit_iron(np.array([reading.field for reading in drive.readings([MagneticField])]) * 1e6)


@pytest.fixture
def bag(tmp_path):
    with Writer(tmp_path / "turning", version=8) as writer:
        topic = writer.add_connection("/imu/mag", "sensor_msgs/msg/MagneticField", typestore=messages.TYPES)
        for number, field in enumerate(sensed(on_the_spot())):
            stamp = 1000 + number / 20
            message = messages.magnetic_field(messages.header(stamp, "base_link"), field * 1e-6)
            writer.write(
                topic, messages.nanoseconds(stamp), messages.TYPES.serialize_cdr(message, topic.msgtype)
            )
    return tmp_path / "turning"


@pytest.mark.parametrize("robot", [[], ["--robot", "default"]])
def test_the_written_file_makes_the_intake_read_one_strength(bag, tmp_path, robot):
    out = tmp_path / "robot.yaml"
    assert main(["calibrate", "magnetometer", str(bag), "--out", str(out), *robot]) == 0
    calibrated = load_parameters(out).settings(RobotSettings)
    level = [
        np.hypot(*reading.field[:2]) * 1e6 for reading in read_readings(bag, calibrated, [MagneticField])
    ]
    assert np.std(level) < 0.4
    assert np.mean(level) == pytest.approx(20, rel=0.05)


@pytest.mark.parametrize("head", ["", "localizer:\n  ros__parameters:\n    "])
def test_only_the_robots_own_file_is_amended_and_a_second_calibration_agrees(bag, tmp_path, capsys, head):
    out, text = tmp_path / "robot.yaml", f"# Mine\n{head}camera_height: 0.4\n"
    out.write_text(text)
    command = ["calibrate", "magnetometer", str(bag), "--out", str(out)]
    assert main(command) != 0
    assert "exists" in capsys.readouterr().err
    assert out.read_text() == text

    assert main([*command, "--robot", str(out)]) == 0
    first = load_parameters(out).settings(RobotSettings, node="recognizer")
    assert any(first.mag_hard_iron)
    assert main([*command, "--robot", str(out)]) == 0
    assert load_parameters(out).settings(RobotSettings, node="recognizer") == first
    assert load_parameters(out).settings(RobotSettings).camera_height == 0.4
    assert out.read_text().startswith("# Mine")
