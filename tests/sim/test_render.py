import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomfix.core.errors import SettingsError
from roomfix.sim import layouts
from roomfix.sim.building import Building, Room
from roomfix.sim.decor import Decor, TexturedQuad, decorate
from roomfix.sim.render import Lens, Renderer

FLAT = layouts.flat()
RENDERER = Renderer(FLAT)


def view(renderer, x, y, height=0.5, roll=0.0, pitch=0.0, yaw=0.0, lens=None):
    attitude = Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix()
    return renderer.render(lens or Lens(), 0, np.array([x, y, height]), attitude)


def difference(first, second):
    return cv2.absdiff(first, second).mean()


@pytest.mark.parametrize(
    ("height", "roll", "pitch", "degrees", "right", "down"),
    [
        (1.0, 0, 0, 90, -0.25, 0),
        (1.0, 0, 0, 60, -0.25, 0),
        (0.5, 0, 0, 90, -0.25, -0.25),
        (1.0, math.pi / 2, 0, 90, 0, 0.25),
        (1.0, 0, 0.3, 90, -0.25 / math.cos(0.3), -math.tan(0.3)),
    ],
)
def test_a_mark_on_the_wall_lands_where_a_pinhole_puts_it(
    monkeypatch, height, roll, pitch, degrees, right, down
):
    # 2 m ahead of the camera, 0.5 m to its left and 1 m up.
    frame = np.transpose([(0, -0.1, 0), (0, 0, -0.1), (4, 2.55, 1.05)])
    mark = Decor([TexturedQuad(frame, np.full((4, 4, 3), 255, np.uint8))], [], [])
    monkeypatch.setattr("roomfix.sim.render.decorate", lambda *_: mark)
    renderer = Renderer(Building((Room("box", 0, 0, 0, 4, 4, 0, 0),), ()))
    image = view(renderer, 2, 2, height, roll, pitch, lens=Lens(320, 240, math.radians(degrees)))
    focal = 160 / math.tan(math.radians(degrees) / 2)
    centre = np.argwhere(image[..., 0]).mean(0)
    assert centre == pytest.approx([119.5 + focal * down, 159.5 + focal * right], abs=0.6)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.floats(0, 7.5), st.floats(0, 6.5), st.floats(-0.5, 0.5), st.floats(-1.5, 1.5), st.floats(-4, 4))
def test_no_view_has_holes(x, y, roll, pitch, yaw):
    assert view(RENDERER, x, y, 0.5, roll, pitch, yaw).any(2).mean() > 0.999


def test_the_view_does_not_jump_in_a_doorway():
    door = FLAT.doors[0]
    before, within, after = (view(RENDERER, door.x + step, door.y) for step in (-0.002, 0, 0.002))
    assert max(difference(before, within), difference(within, after)) < 2


def test_a_refurnished_room_looks_new_and_shows_elsewhere_only_through_its_door():
    changed = Renderer(FLAT.refurnished("living room"))
    door = FLAT.doors[0]
    assert door.rooms == ("kitchen", "living room")
    inside = FLAT.room("living room").centre
    assert difference(view(RENDERER, *inside), view(changed, *inside)) > 20
    differs = (view(RENDERER, door.x - 2, door.y) != view(changed, door.x - 2, door.y)).any(2)
    columns = np.flatnonzero(differs.any(0))
    half_width = Lens().matrix[0, 0] * 0.45 / 2
    assert [columns[0], columns[-1]] == pytest.approx([159.5 - half_width, 159.5 + half_width], abs=1)


def test_the_corridors_look_alike():
    building = layouts.corridors()
    renderer = Renderer(building)
    first, second = (
        view(renderer, *building.room(name).centre, yaw=0.9) for name in ("corridor 2", "corridor 3")
    )
    assert first.std() > 20
    assert difference(first, second) < 0.1


def test_no_furniture_stands_in_a_doorway():
    building = layouts.flat(rooms=9)
    doors = np.array([(door.x, door.y) for door in building.doors])
    for room in building.rooms:
        for *_, lid in decorate(room, building.sides(room)).furniture:
            corners = lid.frame[:2] @ np.transpose([(0, 0, 1), (1, 1, 1)])
            assert np.linalg.norm(doors - np.clip(doors, corners.min(1), corners.max(1)), axis=1).min() > 0.5


def test_a_camera_outside_the_building_is_refused():
    with pytest.raises(SettingsError, match="outside"):
        view(RENDERER, -1, 0)
