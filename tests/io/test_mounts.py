import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.tf import TfMessage
from roomfix.io.messages.transforms import Transforms
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.io.validation.mounts import MountRotation
from roomfix.sim import messages
from roomfix.sim.render import Lens

OPTICAL = (0, 0, 0, -math.pi / 2, 0, -math.pi / 2)
FLIPPED = (0, 0, 0.1, math.pi, 0, 0)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_angles_turn_as_in_urdf(angles):
    wanted = Rotation.from_euler("xyz", angles, degrees=True).apply([1, 2, 3])
    assert MountRotation.from_degrees(angles)(1, 2, 3) == pytest.approx(wanted, abs=1e-5)


def test_lookups_cross_branches_and_interpolate_the_short_way(make):
    buffer = Transforms()
    for time, yaw in [(1, 3.0), (2, -3.0)]:
        links = ("odom", "base", (time, 0, 0, 0, 0, yaw)), ("/odom", "dock", (0, 1, 0, 0, 0, 0))
        assert not buffer.add(TfMessage.of(make.tf(time, *links)), static=False)
    wanted = np.diag([-1.0, -1, 1, 1])
    wanted[:2, 3] = 1.5, -1
    assert buffer.lookup("dock", "base", make.START + 1.5) == pytest.approx(wanted, abs=1e-6)
    assert buffer.lookup("dock", "elsewhere", make.START) is None
    assert buffer.add(TfMessage.of(make.tf(3, ("base", "odom", (0,) * 6))), static=False) == ["odom"]


def test_tf_turns_the_imu_and_the_magnetometer_each_by_its_own_frame(make):
    intake = Intake()
    links = ("tb1/base_link", "imu", FLIPPED), ("tb1/base_link", "mag", (0, 0, 0, 0, 0, math.pi / 2))
    intake.take(Role.TF_STATIC, make.tf(0, *links), make.START)
    (imu,) = intake.take(Role.IMU, make.imu(0, (1, 2, -9.8), frame="/imu"), make.START)
    (mag,) = intake.take(Role.MAG, make.mag(0, frame="mag"), make.START)
    assert [*imu.acceleration, imu.angular_velocity[2]] == pytest.approx([1, -2, 9.8, -0.1], abs=1e-5)
    assert mag.field * 1e5 == pytest.approx([0, 2, -4], abs=1e-5)


def test_imu_rotation_also_turns_a_magnetometer_in_the_same_frame(make):
    intake = Intake(RobotSettings(imu_rotation=(180, 0, 0)))
    intake.take(Role.IMU, make.imu(0, (0, 0, -9.8), frame="imu"), make.START)
    (mag,) = intake.take(Role.MAG, make.mag(0, frame="imu"), make.START)
    assert mag.field[2] == pytest.approx(4e-5)


def test_a_missing_transform_is_awaited_then_named_and_forgotten_once_it_comes(make):
    intake = Intake()
    intake.take(Role.TF, make.tf(0, ("odom", "base_link", (0,) * 6)), make.START)
    assert intake.take(Role.IMU, make.imu(0, frame="imu"), make.START) == []
    assert len(intake.take(Role.IMU, make.imu(1, frame="imu"), make.START + 1)) == 1
    (finding,) = [finding for finding in intake.findings() if finding.serious]
    assert "no transform from base_link to imu" in finding.cause
    intake.take(Role.TF_STATIC, make.tf(1, ("base_link", "imu", FLIPPED)), make.START + 1)
    (imu,) = intake.take(Role.IMU, make.imu(1.01, (0, 0, -9.8), frame="imu"), make.START + 1.01)
    assert imu.acceleration[2] == pytest.approx(9.8)
    assert not any(finding.serious for finding in intake.findings())


@pytest.mark.parametrize("frame", ["head", "lens"])
def test_a_turning_head_gives_the_cameras_mount(make, frame):
    intake = Intake()
    fixed = ("head", "lens", OPTICAL), ("base_link", "base_footprint", (0, 0, -0.3, 0, 0, 0))
    intake.take(Role.TF_STATIC, make.tf(0, *fixed), make.START)
    for time in (0, 1):
        intake.take(Role.TF, make.tf(time, ("base_link", "head", (0.05, 0, 0.2, 0, 0.2, time))), make.START)
    intake.take(Role.CAMERA_INFO, messages.camera_info(make.imu(0).header, Lens(320, 240, 1.1)), make.START)
    (pending,) = intake.take(Role.IMAGE, make.image(0.5, frame), make.START + 1)
    camera = pending.camera
    found = *camera.mount, camera.height, camera.pitch, camera.field_of_view
    assert found == pytest.approx((0.05, 0, 0.5, 0.5, 0.2, 1.1), abs=1e-5)


@pytest.mark.parametrize("error", [-1e6, -3, 3])
def test_a_camera_on_another_clock_gets_the_heads_present_turn(make, error):
    intake = Intake()
    for time in np.arange(60) / 10:
        now = make.START + time
        intake.take(Role.ODOM, make.odom(time), now)
        intake.take(Role.TF, make.tf(time, ("base_link", "head", (0, 0, 0.2, 0, 0, time / 10))), now)
        frames = intake.take(Role.IMAGE, make.image(time + error, "head"), now)
    assert (frames[0].stamp - now, frames[0].camera.mount.yaw) == pytest.approx((0, 0.59), abs=1e-5)


def test_a_heads_first_frames_claim_nothing_that_tf_has_not_said_yet(make):
    intake = Intake()
    intake.take(Role.TF_STATIC, make.tf(0, ("head", "lens", OPTICAL)), make.START)
    assert intake.take(Role.IMAGE, make.image(0, "lens"), make.START) == []
    intake.take(Role.TF, make.tf(0.1, ("base_link", "head", (0, 0, 0.2, 0, 0, 1))), make.START + 0.1)
    (pending,) = intake.take(Role.IMAGE, make.image(0.1, "lens"), make.START + 0.1)
    assert (pending.camera.mount.yaw, pending.camera.height) == (pytest.approx(1), None)


def test_settings_describe_the_room_camera_and_not_the_laser_head(make):
    intake = Intake(RobotSettings(camera_height=0.4, camera_yaw=180, camera_field_of_view=90))
    (room,) = intake.take(Role.IMAGE, make.image(0), make.START)
    (laser,) = intake.take(Role.LASER_IMAGE, make.image(0), make.START)
    assert (room.camera.height, room.camera.mount.yaw, room.camera.field_of_view) == (
        0.4,
        math.pi,
        math.pi / 2,
    )
    assert (room.laser, laser.laser, laser.camera.height) == (False, True, None)
