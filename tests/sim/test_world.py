"""The building, its map, its field and the routes through it."""

import math

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from roomfix.core.errors import SettingsError
from roomfix.core.geometry import wrap
from roomfix.sim import layouts, routes
from roomfix.sim.building import DOOR_WIDTH
from roomfix.sim.field import EARTH, dipole_field, field_at
from roomfix.sim.floor_plan import write_map
from roomfix.sim.robot import WALKER, WHEELED
from roomfix.sim.truth import START, move

FLAT = layouts.flat()
buildings = st.builds(
    lambda layout, rooms, floors, seed: layout(rooms, floors, seed),
    st.sampled_from(list(layouts.LAYOUTS.values())),
    st.integers(1, 7),
    st.integers(1, 2),
    st.integers(0, 1000),
)
quick = settings(max_examples=20, derandomize=True, deadline=None)


def clearance(building, truth):
    def on(floor):
        points, walls = truth.poses[truth.floors == floor][::5, None, :2], building.walls(floor)
        return np.linalg.norm(points - np.clip(points, walls.min(1), walls.max(1)), axis=2).min()

    return min(map(on, set(truth.floors.tolist())))


def rooms_seen(truth):
    return {truth.room_at(START + second) for second in range(int(truth.seconds))}


def grid_in(room, height=0.3):
    (west, south), (east, north) = room.inner(routes.MARGIN)
    return np.mgrid[west:east:12j, south:north:12j, height:height:1j].reshape(3, -1).T


@quick
@given(buildings)
def test_walls_are_the_rooms_outlines_less_the_doors(building):
    walls = np.concatenate([building.walls(floor) for floor in range(building.floors)])
    outlines = sum(2 * (room.east - room.west + room.north - room.south) for room in building.rooms)
    length = np.linalg.norm(walls[:, 1] - walls[:, 0], axis=1).sum()
    assert length == pytest.approx(outlines - 2 * DOOR_WIDTH * len(building.doors))
    assert len({room.name for room in building.rooms}) == len(building.rooms)


@quick
@given(buildings)
def test_a_survey_enters_every_room_and_touches_no_wall(building):
    truth = move(building, routes.survey(building), WHEELED)
    assert rooms_seen(truth) == {room.name for room in building.rooms}
    assert clearance(building, truth) > 0.2


@quick
@given(buildings, st.integers(0, 1000), st.sampled_from([WHEELED, WALKER]))
def test_a_run_lasts_as_long_as_asked_and_touches_no_wall(building, seed, robot):
    truth = move(building, routes.wander(building, 60, seed, building.floors - 1), robot)
    assert truth.seconds == pytest.approx(60)
    assert clearance(building, truth) > 0.2


def test_a_survey_passes_each_place_in_both_directions_and_leaves_no_gap():
    poses = move(FLAT, routes.survey(FLAT), WHEELED).poses[::10]
    near = np.linalg.norm(poses[:, None, :2] - poses[:, :2], axis=2) < 0.25
    opposed = abs(wrap(poses[:, None, 5] - poses[:, 5])) > math.radians(135)
    assert (near & opposed).any(1).mean() > 0.9
    for room in FLAT.rooms:
        assert np.linalg.norm(grid_in(room)[:, None, :2] - poses[:, :2], axis=2).min(1).max() < 0.7


def test_a_survey_of_one_room_stays_in_it():
    assert rooms_seen(move(FLAT, routes.survey(FLAT, rooms=["office"]), WHEELED)) == {"office"}


def test_a_pause_stops_the_robot_and_it_goes_on_afterwards():
    truth = move(FLAT, routes.wander(FLAT, 30, pauses=((10, 20),)), WHEELED)
    stopped = truth.pose_at(START + 12)
    assert truth.pose_at(START + 20).distance_to(stopped) < 0.001
    assert truth.pose_at(START + 25).distance_to(stopped) > 0.5


def test_unknown_rooms_and_floors_are_named():
    with pytest.raises(SettingsError, match=r"no room 'attic'.*kitchen"):
        routes.stand(FLAT, "attic")
    with pytest.raises(SettingsError, match="no floor 1"):
        routes.wander(FLAT, floor=1)


def test_the_map_has_the_walls_where_they_are_and_open_doors(tmp_path):
    building = layouts.flat(rooms=3)
    write_map(tmp_path / "map.yaml", building)
    description = yaml.safe_load((tmp_path / "map.yaml").read_text())
    darkness = 1 - cv2.imread(str(tmp_path / description["image"]), cv2.IMREAD_GRAYSCALE)[::-1] / 255
    occupied = np.argwhere(darkness > description["occupied_thresh"])[:, None, ::-1]
    centres = (occupied + 0.5) * description["resolution"] + description["origin"][:2]
    walls = building.walls()
    gaps = np.linalg.norm(centres - np.clip(centres, walls.min(1), walls.max(1)), axis=2)
    assert gaps.min(1).max() <= 0.026
    assert gaps.min(0).max() < 1e-6
    free = darkness < description["free_thresh"]
    assert ndimage.label(free)[1] == 1
    area = sum((room.east - room.west) * (room.north - room.south) for room in building.rooms)
    assert free.sum() * description["resolution"] ** 2 == pytest.approx(area, rel=0.05)


def test_a_dipole_has_the_textbook_field_on_its_axis_and_its_equator():
    field = dipole_field(np.array([[0, 0, 2.0], [2.0, 0, 0]]), np.array([0, 0, 80.0]))
    np.testing.assert_allclose(field, [[0, 0, 2e-6], [0, 0, -1e-6]], atol=1e-15)


def test_the_field_varies_by_some_microtesla_over_a_metre_and_a_half():
    points = np.concatenate([grid_in(room) for room in FLAT.rooms])
    here, there = field_at(FLAT, points), field_at(FLAT, points + np.array([1.5, 0, 0]))
    assert 3e-6 < np.median(np.linalg.norm(here - there, axis=1)) < 12e-6
    assert np.linalg.norm(here.mean(0) - EARTH) < 6e-6


def test_the_field_at_a_point_does_not_depend_on_the_other_points_asked_for():
    building = layouts.flat(rooms=40)
    points = np.array([(*room.centre, 0.3) for room in building.rooms])
    alone = np.concatenate([field_at(building, point[None]) for point in points])
    np.testing.assert_allclose(field_at(building, points), alone, atol=1e-15)


def test_refurnishing_changes_the_field_in_that_room_and_hardly_elsewhere():
    changed = FLAT.refurnished("office")
    for room in FLAT.rooms:
        change = np.linalg.norm(
            field_at(changed, grid_in(room)) - field_at(FLAT, grid_in(room)), axis=1
        ).mean()
        assert change > 3e-6 if room.name == "office" else change < 0.5e-6
