"""What happens to a picture before the network, and the compass beside it."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, MagneticField
from roomfix.motion.compass import Compass
from roomfix.survey.vision.encoding import Augmenter
from roomfix.training.augmentation import augment
from roomfix.vision.encoder import InputTransform
from roomfix.vision.quality import flaw

TILES = np.random.default_rng(0).integers(30, 226, (12, 16, 3), np.uint8).repeat(10, 0).repeat(10, 1)


@given(st.integers(1, 900), st.integers(1, 900))
def test_any_picture_fits_the_input_transform(height, width):
    fitted = InputTransform(96, 64, 115, 58.0).fit(np.full((height, width, 3), 77, np.uint8))
    assert fitted.shape == (64, 96, 3) and (fitted == 77).all()


def test_flaws_are_told_apart():
    shaken, doorway = cv2.GaussianBlur(TILES, (41, 1), 6), np.full_like(TILES, 180)
    doorway[:, 60:100] = 90
    assert [flaw(image) for image in (TILES, TILES // 4, doorway)] == [None] * 3
    assert flaw(TILES // 30) == "dark"
    assert flaw(np.full_like(TILES, 255)) == "blank"
    assert flaw(cv2.GaussianBlur(TILES, (0, 0), 5)) == flaw(shaken) == "blurred"


def test_copies_depend_on_the_seed_and_the_shot_alone():
    def copies(seed, number):
        return np.array([image for image, _ in Augmenter("style", 3, 2, seed, [TILES[::-1]])(TILES, number)])

    first = copies(0, 5)
    assert len(first) == 6 and (first[0] == TILES).all() and (first[4] == TILES[:, ::-1]).all()
    assert (first == copies(0, 5)).all()
    assert (first[1] != copies(1, 5)[1]).any() and (first[1] != copies(0, 6)[1]).any()


@given(st.integers(0, 1000))
def test_a_copy_shows_what_its_warp_says(seed):
    image = np.zeros((120, 160, 3), np.uint8)
    image[57:63, 77:83] = 255
    copy, warp = augment(image, image, "standard", np.random.default_rng(seed))
    row, column = np.argwhere(copy[..., 0] > 127).mean(axis=0)
    assert math.dist((79.5 - column, 59.5 - row), (160 * warp.right, 120 * warp.down)) < 3


@given(st.floats(-3.1, 3.1), st.floats(-0.4, 0.4), st.floats(-0.4, 0.4))
def test_the_compass_allows_for_tilt_and_a_turned_head(yaw, pitch, roll):
    into_base, compass = Rotation.from_euler("xyz", [roll, pitch, yaw]).inv(), Compass()
    for tick in range(20):
        compass.feed(Imu(tick / 20, into_base.apply([0, 0, 9.81]), np.zeros(3)))
    compass.feed(MagneticField(0.95, into_base.apply([0, 20e-6, -44e-6])))
    assert wrap(compass.heading(1.0, 0.3) - yaw - 0.3) == pytest.approx(0, abs=0.01)
    assert compass.heading(2.0) is None


def test_a_field_of_zeros_gives_no_heading():
    compass = Compass()
    compass.feed(MagneticField(0.0, np.zeros(3)))
    assert compass.heading(0.0) is None
