import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.readings import InitialPose, Odometry, Restart
from roomfix.fusion.localizer import Localizer
from roomfix.io.tables.ranges import merged, read_ranges
from roomfix.io.tables.tum import read_tum
from roomfix.maps.maps import Maps
from roomfix.maps.walls import WallMap
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.floor_plan import write_map
from roomfix.sim.laser.robot import MountedHead
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START

ROBOT = replace(WHEELED, camera=None)
FRONT, LEFT = Pose2D(0.075), Pose2D(0, 0.075, math.pi / 2)


def run(*arguments):
    return main(list(map(str, arguments)))


def test_localize_ranges_beside_the_pose_and_the_report_shows_it(head, calibration_folder, tmp_path):
    building = layouts.flat(rooms=2)
    write_bag(tmp_path / "survey", Recording(building, routes.survey(building), ROBOT))
    recording = Recording(building, routes.wander(building, 30, seed=3), ROBOT, seed=3)
    write_bag(tmp_path / "run", recording, lasers=[MountedHead(head, FRONT, blocked=((20, 22),))])
    write_map(tmp_path / "map.yaml", building)
    assert run("survey", tmp_path / "survey", "--out", tmp_path / "site") == 0
    options = "--laser", calibration_folder, "--walls", tmp_path / "map.yaml", "--out", tmp_path / "out"
    assert run("localize", tmp_path / "site", tmp_path / "run", *options) == 0

    rows, poses = read_ranges(tmp_path / "out" / "run.ranges.csv"), read_tum(tmp_path / "out" / "run.tum")
    assert len(rows) == 91
    assert not any(row.obstacle_probability < 0.5 for row in rows if 20 <= row.stamp - START <= 22)
    across = []
    for row in rows:
        later = next((pose for pose in poses if 0 < pose.stamp - row.stamp < 0.2), None)
        if later and math.isfinite(row.wall_angle):
            true = recording.truth.pose_at(later.stamp)
            axis = round((true.yaw + row.wall_angle) / (math.pi / 2)) % 2
            across.append(abs(later.pose[axis] - true[axis]))
    assert len(across) > 20
    assert np.mean(across) < 0.03
    assert run("evaluate", tmp_path / "out", tmp_path / "run") == 0
    assert "Laser ranges: run" in (tmp_path / "out" / "evaluation.html").read_text()


def test_two_heads_give_the_position_without_a_site(head, calibration_folder, tmp_path, capsys):
    building = layouts.flat(rooms=1)
    recording = Recording(building, [routes.Leg(np.array([(1.5, 2.0), (3.0, 2.0)]))], ROBOT)
    heads = MountedHead(head, FRONT), MountedHead(head, LEFT, "laser2", blocked=((1, 1.5),))
    write_bag(tmp_path / "run", recording, lasers=heads)
    command = "localize", calibration_folder, tmp_path / "run", "--out", tmp_path / "out"
    size = "--room-size", f"{building.rooms[0].east},{building.rooms[0].north}"
    assert run(*command, *size) == 1
    assert "needs two heads" in capsys.readouterr().err
    assert run(*command, *size, "--laser2", calibration_folder) == 0

    with (tmp_path / "out" / "run.position.csv").open() as file:
        rows = list(csv.DictReader(file))
    errors = []
    for row in rows:
        true = recording.truth.pose_at(float(row["stamp"]))
        if 1 <= float(row["stamp"]) - START <= 1.5:
            assert (float(row["x"]), row["y"], row["cause"][:2]) == (
                pytest.approx(true.x, abs=0.01),
                "",
                "y:",
            )
        else:
            errors.append(math.dist((float(row["x"]), float(row["y"])), true[:2]))
    assert 5 < len(errors) < len(rows)
    assert np.mean(errors) < 0.006


def test_a_bag_without_the_heads_camera_is_refused(calibration_folder, sample_bags, tmp_path, capsys):
    assert run("localize", calibration_folder, sample_bags / "run", "--out", tmp_path / "out") == 1
    assert "--laser-image-topic" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def standing_x(*ranges):
    """Where a robot believes it is that was told x = 1.1 ± 0.1, stands at x = 1 and faces a wall at x = 3."""
    cells = np.zeros((80, 80), bool)
    cells[:, 60] = True
    localizer = Localizer(Maps(floors=(0.0,), walls=(WallMap(cells, 0.05, Pose2D(-0.025, 0)),)))
    localizer.feed(Odometry(0.0, Pose2D()))
    localizer.feed(InitialPose(0.0, Pose2D(1.1, 2), np.diag([0.1, 0.1, 0.05]) ** 2))
    for tick, reading in enumerate(np.repeat(ranges, 20), start=1):
        localizer.feed(Odometry(tick / 10, Pose2D()))
        localizer.feed(replace(reading, stamp=tick / 10))
    fix = localizer.hypotheses()[0]
    return fix.pose.x, math.sqrt(fix.covariance[0, 0])


WALL = RangeReading(0.0, "laser", 1.9, 1e-5, 0.0, 1e-3, 0.05, mount=Pose2D(0.1))


def test_a_wall_sharpens_the_pose_but_no_further_than_the_map_allows():
    x, sigma = standing_x(WALL)
    assert x == pytest.approx(1, abs=0.005)
    assert 0.007 < sigma < 0.015


@pytest.mark.parametrize(
    "reading",
    [replace(WALL, obstacle_probability=0.9), replace(WALL, range=1.2), replace(WALL, mount=None)],
    ids=["an obstacle", "a cupboard that passes for a wall", "a head of unknown place"],
)
def test_what_is_no_mapped_wall_leaves_the_pose_alone(reading):
    assert standing_x(reading)[0] == pytest.approx(1.1)


def test_the_true_wall_undoes_a_board_that_passed_for_it():
    assert standing_x(replace(WALL, range=1.7))[0] == pytest.approx(1.2, abs=0.01)
    assert standing_x(replace(WALL, range=1.7), WALL)[0] == pytest.approx(1, abs=0.01)


def test_passes_over_a_looped_bag_wait_for_each_other():
    one = [InitialPose(1, Pose2D()), InitialPose(3, Pose2D()), Restart(0), InitialPose(1, Pose2D())]
    other = [RangeReading(2), RangeReading(4), Restart(0), RangeReading(0.5)]
    assert [reading.stamp for reading in merged(one, other)] == [1, 2, 3, 4, 0, 0.5, 1]
