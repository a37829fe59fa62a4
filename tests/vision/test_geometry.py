"""Projection, PnP and visual odometry, against cameras whose poses are known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.geometry import wrap
from roomfix.vision.keypoints import count_guided_matches, decoded, detect, match
from roomfix.vision.pnp import Correspondences, resect
from roomfix.vision.projection import project, rays_of, stated_intrinsics
from roomfix.vision.visual_odometry import relative_pose

seeds = st.integers(0, 10**6)
SIGMA = 0.002


def scene(seed, intrinsics, pitch=0.0, count=80):
    """A camera far from the map's origin, and landmarks all over its picture."""
    random = np.random.default_rng(seed)
    position, yaw = random.uniform(-5000, 5000, 3), random.uniform(-math.pi, math.pi)
    rotation = Rotation.from_euler("yz", [pitch, yaw]).as_matrix()
    rays = rays_of(random.uniform(-0.4, 0.4, (count, 2)), intrinsics)
    return random, position, rotation, yaw, position + rays @ rotation.T * random.uniform(1, 6, (count, 1))


def observed(random, landmarks, position, rotation, intrinsics, wrong=0):
    points = random.normal(project(landmarks, position, rotation, intrinsics).points, SIGMA)
    points[:wrong] = random.uniform(-0.4, 0.4, (wrong, 2))
    return Correspondences(landmarks, np.zeros_like(landmarks), points, np.full(len(points), SIGMA))


@given(seeds, st.floats(-0.1, 0.1))
def test_the_jacobians_predict_a_small_change_and_rays_undo_the_projection(seed, distortion):
    intrinsics = np.array([-0.2, distortion])
    random, position, rotation, _, landmarks = scene(seed, intrinsics)
    before, step = project(landmarks, position, rotation, intrinsics), random.normal(0, 1e-5, 8)
    turned = Rotation.from_rotvec(step[3:6]).as_matrix() @ rotation
    after = project(landmarks, position + step[:3], turned, intrinsics + step[6:])
    np.testing.assert_allclose(after.points - before.points, before.jacobians @ step, atol=2e-8)
    across = np.cross(rays_of(before.points, intrinsics) @ rotation.T, landmarks - position)
    assert np.abs(across).max() < 1e-3


@given(seeds, st.floats(-math.pi / 2, 1.0))
def test_pnp_finds_any_pose_among_wrong_matches_within_its_covariance(seed, pitch):
    lens = stated_intrinsics(1.2)
    random, position, rotation, yaw, landmarks = scene(seed, lens.mean, pitch)
    found = resect(observed(random, landmarks, position, rotation, lens.mean, wrong=30), lens)
    error = found.position - position
    assert np.linalg.norm(error) < 0.03
    assert error @ np.linalg.solve(found.covariance[:3, :3], error) < 30
    assert wrap(found.planar(pitch).yaw - yaw) == pytest.approx(0, abs=0.01)
    assert found.inliers[30:].mean() > 0.9
    assert found.inliers[:30].sum() < 3


@given(seeds, st.floats(math.radians(42), math.radians(95)))
def test_pnp_measures_a_focal_length_that_nobody_stated(seed, field_of_view):
    true = stated_intrinsics(field_of_view).mean
    random, position, rotation, _, landmarks = scene(seed, true)
    matches = observed(random, landmarks, position, rotation, true, wrong=10)
    found = resect(matches, stated_intrinsics(None), search_focal=True)
    assert found.intrinsics[0] == pytest.approx(true[0], abs=0.03)


@given(seeds)
def test_matches_by_chance_give_no_pose(seed):
    lens = stated_intrinsics(1.2)
    random, position, rotation, _, landmarks = scene(seed, lens.mean, count=50)
    assert resect(observed(random, landmarks, position, rotation, lens.mean, wrong=50), lens) is None


@given(seeds, st.floats(-0.2, 0.2), st.floats(-math.pi, math.pi), st.booleans())
def test_two_frames_give_the_turn_and_the_direction_of_travel(seed, turn, course, moves):
    points = np.random.default_rng(seed).uniform((2, -1.5, -1), (5, 1.5, 1), (60, 3))
    direction, rotation = (
        np.array([math.cos(course), math.sin(course), 0]) * moves,
        Rotation.from_euler("z", turn),
    )
    seen = points, rotation.inv().apply(points - 0.6 * direction)
    found = relative_pose(*(rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in seen))
    np.testing.assert_allclose(found[0], rotation.as_matrix(), atol=0.02)
    np.testing.assert_allclose(found[1], direction, atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (240, 320, 3)])
def test_a_blank_or_tiny_picture_has_no_keypoints_and_matches_nothing(shape):
    descriptors = decoded(detect(np.full(shape, 90, np.uint8)).codes)
    assert len(descriptors) == len(match(descriptors, descriptors)[0]) == 0


def test_guided_matching_finds_a_repeating_pattern_only_where_it_is_predicted():
    tile = np.random.default_rng(0).integers(0, 256, (5, 5, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    drawers = detect(np.tile(tile, (4, 6, 1)))
    assert count_guided_matches(drawers, drawers.points + 0.005, drawers.codes) == len(drawers) > 200
    half_a_tile = np.array([1 / 12, 0])
    assert count_guided_matches(drawers, drawers.points + half_a_tile, drawers.codes) < len(drawers) / 10
