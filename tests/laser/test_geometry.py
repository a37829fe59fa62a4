import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import Blindness, RangeReading
from roomfix.laser.head import Head
from roomfix.laser.plane import fit_plane
from roomfix.laser.position import Positioner, locate

SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * 0.05
FRONT, LEFT = Pose2D(0.1, 0.02, 0.0), Pose2D(-0.03, 0.1, math.pi / 2)


@given(st.lists(st.floats(0.25, 5), min_size=4, max_size=4), st.floats(-0.3, 0.1), st.integers(0, 99))
def test_triangulation_undoes_projection(depths, distortion, seed):
    head = Head(
        1280, 720, 1000.0, distortion, 0.01, SQUARE, np.random.default_rng(seed).normal(0, 0.01, (4, 2))
    )
    found, misses = head.triangulate(head.project(np.array(depths)))
    assert found == pytest.approx(depths, rel=1e-4)
    assert misses.max() < 0.01


@given(st.floats(0.3, 3), st.floats(-0.75, 0.75))
def test_a_plane_gives_the_range_and_the_direction_into_the_wall(distance, angle):
    left, up = -SQUARE.T
    plane = fit_plane(np.column_stack([distance - left * math.tan(angle), left, up]), np.full(4, 0.001))
    assert (plane.range, plane.angle) == pytest.approx((distance, angle), abs=1e-4)
    assert plane.obstacle_log_odds < 0


def wall_reading(pose, mount, size, head="laser", stamp=0.0):
    x, y, yaw = pose.compose(mount)
    side = round(mount.yaw / (math.pi / 2)) % 4
    angle = math.remainder(side * math.pi / 2 - yaw, math.tau)
    distance = (size[0] - x, size[1] - y, x, y)[side]
    return RangeReading(stamp, head, distance / math.cos(angle), 1e-5, angle, 1e-12, 0.0, mount=mount)


@given(st.floats(1, 3), st.floats(1, 2), st.floats(-0.4, 0.4), st.integers(0, 3))
def test_two_heads_give_the_pose_whichever_walls_they_face(x, y, yaw, quarter):
    pose, turn = Pose2D(x, y, yaw), Pose2D(yaw=quarter * math.pi / 2)
    at = locate(*(wall_reading(pose, turn.compose(mount), (4, 3)) for mount in (FRONT, LEFT)), (4, 3))
    assert (at.x, at.y, at.yaw) == pytest.approx(pose, abs=1e-4)
    assert at.cause == ""


@pytest.mark.parametrize(
    ("front", "cause"),
    [
        (RangeReading(0.0, range=0.7, obstacle_probability=0.9, mount=FRONT), "x: an obstacle"),
        (RangeReading(0.0, blindness=Blindness.NO_SPOTS, mount=FRONT), "x: no laser spots"),
        (RangeReading(0.0, range=math.inf, obstacle_probability=0.0, mount=FRONT), "x: beyond"),
        (wall_reading(Pose2D(-0.4, 1), FRONT, (3, 3)), "x: the wall is farther"),
    ],
)
def test_an_axis_without_a_wall_is_refused_and_the_other_kept(front, cause):
    at = locate(front, wall_reading(Pose2D(1, 2), LEFT, (3, 3)), (3, 3))
    assert math.isnan(at.x)
    assert at.y == pytest.approx(2)
    assert at.cause.startswith(cause)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (wall_reading(Pose2D(1, 2), FRONT, (3, 3)), "heads are not at right angles"),
        (wall_reading(Pose2D(1, 2, 0.5), LEFT, (3, 3)), "walls are not at right angles"),
        (RangeReading(0.0, range=1.0, obstacle_probability=0.0), "place is unknown"),
    ],
)
def test_readings_that_fit_no_rectangle_give_no_position(second, cause):
    at = locate(wall_reading(Pose2D(1, 2), FRONT, (3, 3)), second, (3, 3))
    assert np.isnan([at.x, at.y]).all()
    assert cause in at.cause


def test_only_readings_of_about_the_same_time_are_paired():
    positioner, heads = Positioner((3, 3)), {"laser": FRONT, "laser2": LEFT}
    fed = [("laser", 0.0), ("laser", 0.1), ("laser2", 1.0), ("laser", 1.1), ("laser", 1.2)]
    answers = [positioner.feed(wall_reading(Pose2D(1, 2), heads[h], (3, 3), h, stamp)) for h, stamp in fed]
    assert [at.stamp for at in answers if at] == [1.1]
