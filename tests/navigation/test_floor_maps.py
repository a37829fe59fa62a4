"""The exported maps, read by map_server's rules with none of roomfix's code."""

import itertools
import math

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as some
from scipy.ndimage import distance_transform_edt, label

from roomfix.cli.main import main
from roomfix.core.geometry import Pose2D
from roomfix.navigation.floor_maps import FloorMaps, connects, driven_space, has_clearance
from roomfix.navigation.goals import site_goals
from roomfix.sim.floor_plan import write_map
from roomfix.site.site import Site


class AsMapServer:
    def __init__(self, path):
        self.file = file = yaml.safe_load(path.read_text())
        assert (file["mode"], file["negate"], file["origin"][2]) == ("trinary", 0, 0)
        chance = 1 - np.flipud(cv2.imread(str(path.parent / file["image"]), cv2.IMREAD_GRAYSCALE)) / 255
        self.free, self.occupied = chance < file["free_thresh"], chance > file["occupied_thresh"]

    def cell(self, x, y):
        left, bottom, _ = self.file["origin"]
        return math.floor((y - bottom) / self.file["resolution"]), math.floor(
            (x - left) / self.file["resolution"]
        )

    def regions(self, radius):
        """Those within which a robot of that radius can move."""
        return label(distance_transform_edt(self.free) * self.file["resolution"] > radius)[0]

    def centres(self, cells):
        return (np.argwhere(cells)[:, ::-1] + 0.5) * self.file["resolution"] + self.file["origin"][:2]


def export(site, out, *options):
    assert main(["map", str(site), "--out", str(out), *map(str, options)]) == 0
    return [AsMapServer(out / f"floor-{floor}.yaml") for floor in range(len(Site.open(site).floors))]


def check_ways(site, maps, radius):
    goals = site_goals(Site.open(site))
    assert sorted(goal.room for goal in goals) == sorted(Site.open(site).rooms)
    for floor, read in enumerate(maps):
        regions = read.regions(radius)
        for first, second in itertools.combinations([goal for goal in goals if goal.floor == floor], 2):
            assert regions[read.cell(*first.pose[:2])] == regions[read.cell(*second.pose[:2])] > 0


def to_walls(points, walls):
    return np.linalg.norm(points[:, None] - np.clip(points[:, None], walls.min(1), walls.max(1)), axis=2).min(
        1
    )


def own_maps(building, folder):
    paths = [folder / f"own-{floor}.yaml" for floor in range(building.floors)]
    for floor, path in enumerate(paths):
        write_map(path, building, floor)
    return paths


def test_a_surveyed_site_has_a_free_way_between_every_two_goals(sample_site, tmp_path):
    check_ways(sample_site, export(sample_site, tmp_path), radius=0.18)


def test_driven_ground_joins_each_floors_goals_and_touches_no_wall(site, building, tmp_path):
    maps = export(site, tmp_path / "maps")
    check_ways(site, maps, radius=0.18)
    for floor, read in enumerate(maps):
        assert not read.occupied.any()
        assert to_walls(read.centres(read.free), building.walls(floor)).min() > 0.1


def test_the_users_own_maps_are_passed_on(site, building, tmp_path, capsys):
    paths = own_maps(building, tmp_path)
    maps = export(site, tmp_path / "maps", "--walls", ",".join(map(str, paths)))
    check_ways(site, maps, radius=0.3)
    for floor in (0, 1):
        pictures = (tmp_path / f"own-{floor}.pgm", tmp_path / "maps" / f"floor-{floor}.pgm")
        assert np.array_equal(*(cv2.imread(str(picture)) for picture in pictures))
    assert not capsys.readouterr().err


def test_a_turned_map_is_set_upright_and_a_misplaced_one_is_named(site, building, tmp_path, capsys):
    paths = own_maps(building, tmp_path)
    file, turn = yaml.safe_load(paths[0].read_text()), Pose2D(0, 0, 0.5)
    paths[0].write_text(yaml.safe_dump(file | {"origin": list(turn.compose(Pose2D(*file["origin"])))}))
    read, _ = export(site, tmp_path / "maps", "--walls", ",".join(map(str, paths)))
    back = np.array([turn.step_to(Pose2D(*centre))[:2] for centre in read.centres(read.occupied)])
    assert len(back) > 900
    assert to_walls(back, building.walls(0)).max() < 0.04
    assert "own-0.yaml: is that map of this floor" in capsys.readouterr().err


def test_a_map_that_was_drawn_on_is_not_replaced(site, tmp_path, capsys):
    export(site, tmp_path)
    export(site, tmp_path)
    (tmp_path / "floor-1.pgm").write_bytes(b"mine")
    assert main(["map", str(site), "--out", str(tmp_path)]) == 1
    assert "floor-1.pgm exists" in capsys.readouterr().err
    assert (tmp_path / "floor-1.pgm").read_bytes() == b"mine"


@pytest.mark.parametrize(
    ("walls", "cause"), [("a.yaml", "has 2 floors"), ("a.yaml,b.yaml", "cannot be read")]
)
def test_wrong_walls_are_named(site, tmp_path, capsys, walls, cause):
    assert main(["map", str(site), "--out", str(tmp_path / "maps"), "--walls", walls]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "maps").exists()


@given(some.floats(-math.pi, math.pi), some.floats(0.2, 2), some.floats(-500, 500))
def test_a_drive_in_any_direction_is_one_strip_of_its_width(yaw, width, offset):
    start = Pose2D(offset, -offset, yaw)
    path = np.array([start.compose(Pose2D(along))[:2] for along in np.arange(0, 5.01, 0.1)])
    floor = driven_space(path, width)
    assert connects(floor, start, start.compose(Pose2D(5)))
    assert connects(floor, start, start.compose(Pose2D(2, max(width / 2 - 0.09, 0))))
    assert not connects(floor, start, start.compose(Pose2D(2, width / 2 + 0.08)))


def test_a_robot_beside_the_strip_is_joined_to_it_and_never_through_a_wall(site, building):
    opened = Site.open(site)
    maps, goal = FloorMaps(opened, (), 0.5), site_goals(opened)[0]
    plain, walls = maps[goal.floor], building.walls(goal.floor)
    places = np.random.default_rng(0).uniform(walls.min((0, 1)), walls.max((0, 1)), (150, 2))
    beside = [Pose2D(*place) for place in places.tolist() if not connects(plain, Pose2D(*place), goal.pose)]
    joined = {robot: floor for robot in beside if (floor := maps.joined(plain, goal.floor, robot))}
    assert 20 < len(joined) < len(beside)
    for robot, floor in joined.items():
        assert has_clearance(floor, robot)
        assert connects(floor, robot, goal.pose)
        added = (np.argwhere(floor.cells != plain.cells)[:, ::-1] + 0.5) * plain.resolution + plain.origin[:2]
        assert to_walls(added, walls).min() > min(to_walls(np.array([robot[:2]]), walls)[0], 0.4) - 0.25
