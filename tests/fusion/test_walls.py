import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.maps.walls import WallMap
from roomfix.site.map_files import read_wall_map

MOUNT = Pose2D(0.15, -0.05, 0.1)


def one_wall(resolution, origin, normal):
    """The wall that lies 2 m from (0, 0) in the direction `normal`, one thin line of cells."""
    ends = (origin.step_to(Pose2D(yaw=normal).compose(Pose2D(2, side))) for side in (-4, 4))
    cells = np.zeros((round(12 / resolution),) * 2, np.uint8)
    cv2.line(
        cells,
        *((round(16 * (x / resolution - 0.5)), round(16 * (y / resolution - 0.5))) for x, y, _ in ends),
        1,
        shift=4,
    )
    return WallMap(cells.astype(bool), resolution, origin)


def truth(pose, normal):
    x, y, yaw = Pose2D(*pose).compose(MOUNT)
    angle = math.remainder(normal - yaw, math.tau)
    return np.array([(2 - x * math.cos(normal) - y * math.sin(normal)) / math.cos(angle), angle])


@given(st.floats(-3, 3), st.floats(-0.7, 0.5), st.floats(-3, 3))
def test_range_angle_and_jacobians_of_a_wall_at_any_slant(normal, turn, map_yaw):
    walls = one_wall(0.01, Pose2D(yaw=map_yaw).compose(Pose2D(-6, -6)), normal)
    pose = np.array([0.3, -0.2, normal + turn])
    expected = walls.predict(pose[None], MOUNT, 5)
    slopes = [(truth(pose + step, normal) - truth(pose, normal)) / 1e-6 for step in 1e-6 * np.eye(3)]
    assert expected.valid[0]
    assert expected.measures[0] == pytest.approx(truth(pose, normal), abs=0.05)
    assert expected.jacobians[0] == pytest.approx(np.transpose(slopes), abs=0.2)


def test_corners_doorways_and_the_void_predict_nothing():
    cells = np.zeros((60, 60), bool)
    cells[:, -1] = cells[-1, :] = True
    cells[10:26, -1] = False
    poses = np.array([(1, 2, 0), (1, 1, math.pi / 4), (1, 1.3, 0), (1, 2, math.pi), (90, -90, 0)])
    assert WallMap(cells, 0.05, Pose2D()).predict(poses, Pose2D(), 5).valid.tolist() == [True] + [False] * 4


@pytest.mark.parametrize(
    ("name", "extra", "wall", "free", "unknown"),
    [
        ("m.pgm", "negate: 0", 0, 254, 205),
        ("m.png", "negate: 1", 255, 0, 50),
        ("m.png", "mode: raw", 100, 0, 255),
    ],
)
def test_a_map_server_map_is_read_with_its_top_row_last(tmp_path, name, extra, wall, free, unknown):
    cv2.imwrite(str(tmp_path / name), np.array([[wall, free], [unknown, free]], np.uint8))
    (tmp_path / "m.yaml").write_text(f"image: {name}\nresolution: 5e-2\norigin: [1, 2, 0.5]\n{extra}\n")
    walls = read_wall_map(tmp_path / "m.yaml")
    assert walls.occupied.tolist() == [[False, False], [True, False]]
    assert (walls.resolution, walls.origin) == (0.05, Pose2D(1, 2, 0.5))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image: m.pgm\norigin: [0, 0, 0]", "resolution"),
        ("image: gone.pgm\nresolution: 0.05\norigin: [0, 0, 0]", "image cannot be read"),
        ("image: m.pgm\nresolution: 0.05\norigin: [0, 0, 0]", "shows no walls"),
        ("P5\n\0", "not its picture"),
    ],
)
def test_a_wrong_map_is_refused_by_name(tmp_path, text, cause):
    cv2.imwrite(str(tmp_path / "m.pgm"), np.full((4, 4), 254, np.uint8))
    (tmp_path / "m.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_wall_map(tmp_path / "m.yaml")
