import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.geometry import Pose2D, Quaternion, turned, wrap
from roomfix.core.grid import TileGrid
from roomfix.core.track import Track

angles = st.floats(-20, 20)
poses = st.builds(Pose2D, st.floats(-500, 500), st.floats(-500, 500), angles)


def same(first, second):
    return first.distance_to(second) < 1e-9 and abs(wrap(first.yaw - second.yaw)) < 1e-9


@given(angles)
def test_wrapping_keeps_the_direction(angle):
    assert abs(wrap(angle)) <= math.pi
    assert np.exp(1j * wrap(angle)) == pytest.approx(np.exp(1j * angle))


def test_a_step_is_taken_in_the_poses_own_frame():
    assert same(Pose2D(1, 2, math.pi / 2).compose(Pose2D(3, 1, 0.1)), Pose2D(0, 5, math.pi / 2 + 0.1))


@given(poses, poses)
def test_the_step_to_a_pose_leads_there(start, end):
    assert same(start.compose(start.step_to(end)), end)
    assert same(start.compose(start.inverse()), Pose2D())


@given(angles, st.floats(-1.4, 1.4), angles)
def test_quaternions_agree_with_scipy(yaw, pitch, roll):
    rotation = Rotation.from_euler("ZYX", [yaw, pitch, roll])
    quaternion = Quaternion(*rotation.as_quat())
    assert quaternion.matrix() == pytest.approx(rotation.as_matrix(), abs=1e-9)
    assert wrap(quaternion.yaw - yaw) == pytest.approx(0, abs=1e-9)


@given(angles)
def test_turning_is_a_rotation_about_z(yaw):
    vector = np.array([1.0, -2.0, 3.0])
    assert turned(vector, yaw) == pytest.approx(Rotation.from_euler("z", yaw).apply(vector))


def test_a_track_turns_the_short_way_through_half_a_turn():
    track = Track.of([0, 1], [Pose2D(0, 0, 3.1), Pose2D(2, 0, -3.1)])
    assert track.at(np.array(0.5)) == pytest.approx([1, 0, math.pi])


def sloping_grid(path, floors):
    def values_at(nodes, floor):
        return (nodes @ [2.0, -3.0] + 100 * floor)[:, None]

    return TileGrid.around(path, floors, 0.25, 1.0, np.array([-1.0]), values_at)


@given(st.floats(0, 30), st.floats(-1, 1), st.floats(-1, 1))
def test_a_grid_reproduces_a_slope_across_its_tiles(along, east, north):
    path = np.linspace([-10, 5], [20, 35], 100)
    x, y = np.array([along - 10 + east * 0.8]), np.array([along + 5 + north * 0.8])
    grid = sloping_grid(path, np.ones(100, int))
    assert grid.interpolate(x, y, 1)[0, 0] == pytest.approx(2 * x[0] - 3 * y[0] + 100, abs=1e-3)
    assert grid.nearest(x, y, 1)[0, 0] == pytest.approx(2 * x[0] - 3 * y[0] + 100, abs=0.63)


@pytest.mark.parametrize("x, y, floor", [(20, 5, 1), (0, 15, 0), (0, 15, 2), (-1e9, 1e9, 1)])
def test_a_grid_has_one_value_everywhere_else(x, y, floor):
    grid = sloping_grid(np.linspace([-10, 5], [20, 35], 100), np.ones(100, int))
    assert grid.interpolate(np.array([x]), np.array([y]), floor)[0, 0] == -1


def test_a_grid_grows_with_the_path_not_with_its_extent():
    short, long = (sloping_grid(np.linspace([0, 0], [n, n], 2 * n), np.zeros(2 * n, int)) for n in (40, 400))
    assert len(long.tiles) < 11 * len(short.tiles)
