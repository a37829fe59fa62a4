"""Real lenses and mounts through the intake, and a camera that has frozen."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.geometry import OPTICAL_AXES
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.sim import messages
from roomfix.sim.render import Lens

LENSES = [
    Lens(320, 240, 1.1),
    Lens(320, 240, 1.3, "plumb_bob", (-0.28, 0.07, 0.002, -0.001, 0.0)),
    Lens(320, 240, 1.3, "rational_polynomial", (0.4, 0.05, 0.001, 0.0, 0.0, 0.7, 0.1, 0.01)),
    Lens(320, 240, math.radians(160), "equidistant", (-0.02, 0.003, 0.0, 0.0)),
]


def header(make, time=0.0):
    return messages.header(make.START + time, "lens_optical")


def picture(make, time, image):
    return messages.image(header(make, time), image, "rgb8")


@pytest.mark.filterwarnings("ignore:Gimbal lock")
@settings(max_examples=30)
@given(
    lens=st.sampled_from(LENSES),
    roll=st.floats(-math.pi, math.pi),
    pitch=st.floats(-1.2, 1.2) | st.sampled_from([-math.pi / 2, math.pi / 2]),
    yaw=st.floats(-3, 3),
    shift=st.sampled_from([0.0, 9.0]),
)
def test_a_spot_is_seen_in_its_true_direction_by_any_lens_and_mount(make, lens, roll, pitch, yaw, shift):
    optical = Rotation.from_euler("xyz", [roll, pitch, yaw]) * Rotation.from_matrix(OPTICAL_AXES)
    spot, matrix = np.array([[[0.25, -0.15, 1.0]]]), lens.matrix + np.outer([shift, -shift, 0], [0, 0, 1])
    projector = cv2.fisheye if lens.model == "equidistant" else cv2
    pixel = projector.projectPoints(spot, np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))[0]
    image = cv2.circle(
        np.zeros((240, 320, 3), np.uint8), pixel.ravel().round().astype(int), 3, (255,) * 3, -1
    )

    intake, info = Intake(), messages.camera_info(header(make), lens)
    info.k, mount = matrix.ravel(), (0, 0, 1, *optical.as_euler("xyz"))
    intake.take(Role.TF_STATIC, make.tf(0, ("base_link", "lens_optical", mount)), make.START)
    intake.take(Role.CAMERA_INFO, info, make.START)
    frame = intake.take(Role.IMAGE, picture(make, 0, image), make.START)[0].decode()

    camera, (rows, columns) = frame.camera, frame.image.shape[:2]
    up, left = np.array([rows - 1, columns - 1]) / 2 - np.argwhere(frame.image[..., 0] > 128).mean(axis=0)
    ray = np.array([columns / 2 / math.tan(camera.field_of_view / 2), left, up])
    seen = Rotation.from_euler("yz", [camera.pitch, camera.mount.yaw]).apply(ray / np.linalg.norm(ray))
    # Up to 5° of roll are left in the picture, which moves this spot by 0.025.
    assert np.linalg.norm(seen - optical.apply(spot.ravel() / np.linalg.norm(spot))) < 0.033
    assert camera.mount_known


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"distortion_model": "double_sphere"}, "'double_sphere' is none of plumb_bob"),
        ({"d": np.full(5, np.nan)}, "not finite"),
        ({"d": np.ones(8)}, "8 distortion coefficients, but plumb_bob takes 5"),
    ],
)
def test_a_calibration_that_makes_no_sense_is_named_and_the_frames_go_on(make, change, cause):
    intake, info = Intake(awaits_tf=False), messages.camera_info(header(make), LENSES[1])
    vars(info).update(change)
    intake.take(Role.CAMERA_INFO, info, make.START)
    (frame,) = intake.take(Role.IMAGE, make.image(0), make.START)
    assert frame.camera.field_of_view is None
    assert any(cause in finding.cause for finding in intake.findings())


def test_pictures_from_image_proc_are_not_rectified_twice(make):
    intake = Intake(RobotSettings(image_topic="camera/image_rect"), awaits_tf=False)
    image = np.random.default_rng(0).integers(0, 255, (240, 320, 3), np.uint8)
    intake.take(Role.CAMERA_INFO, messages.camera_info(header(make), LENSES[1]), make.START)
    assert (intake.take(Role.IMAGE, picture(make, 0, image), make.START)[0].decode().image == image).all()


@pytest.mark.parametrize(("speed", "passed"), [(0.0, 20), (0.3, 1), (None, 5)])
def test_a_repeated_picture_passes_only_while_the_robot_is_known_to_stand(make, speed, passed):
    intake, frames = Intake(awaits_tf=False), []
    frozen, fresh = np.random.default_rng(0).integers(0, 255, (2, 24, 32, 3), np.uint8)
    for time in np.arange(20) / 4:
        if speed is not None:
            moved = make.tf(time, ("odom", "base_link", (1 + speed * time, 0, 0, 0, 0, 0)))
            intake.take(Role.TF, moved, make.START + time)
        frames += intake.take(Role.IMAGE, picture(make, time, frozen), make.START + time)
    assert len(frames) == passed
    named = any("repeats one picture" in each.cause and each.serious for each in intake.findings())
    assert named == (speed != 0)
    assert intake.take(Role.IMAGE, picture(make, 5, fresh), make.START + 5)
