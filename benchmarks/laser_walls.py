"""The localizer's error across the wall that a laser head faces: python benchmarks/laser_walls.py

A simulated wheeled robot wanders through a surveyed flat: with its magnetometer from an unknown start, and on
odometry alone from a given one. Now and then a box stands before the head.
"""

import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import typer
from laser import calibrated

from roomfix.cli.main import main as roomfix
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.tables.ranges import merged, ranges_in
from roomfix.laser.ranger import Ranger
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.floor_plan import write_map
from roomfix.sim.laser.robot import MountedHead
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site

ROBOT = replace(WHEELED, camera=None)
# The flats' walls lie on the centres of 5 cm cells, and anywhere within 6 cm ones.
MAPS = {"no map": None, "5 cm map": 0.05, "6 cm map": 0.06}


def errors_across(estimates, ranges, truth):
    """At each wall reading, the next pose's error along that wall's normal, and in all."""
    placed = [estimate for estimate in estimates if estimate.fix]
    stamps = np.array([estimate.stamp for estimate in placed])
    for reading in ranges:
        index = np.searchsorted(stamps, reading.stamp, "right")
        if reading.is_wall and index < len(stamps) and stamps[index] - reading.stamp < 0.2:
            true, pose = truth.pose_at(stamps[index]), placed[index].fix.pose
            axis = round((true.yaw + reading.wall_angle) / (np.pi / 2)) % 2
            yield abs(pose[axis] - true[axis]), true.distance_to(pose)


def one_flat(folder, seed, seconds, lbp_steps):
    building, (head, calibration) = layouts.flat(seed=seed), calibrated(seed, lbp_steps=lbp_steps)
    write_bag(folder / "survey", Recording(building, routes.survey(building), ROBOT, seed))
    assert roomfix(["survey", str(folder / "survey"), "--out", str(folder / "site")]) == 0
    run = Recording(building, routes.wander(building, seconds, seed), ROBOT, seed + 1000)
    boxes = tuple((begin, begin + 2) for begin in range(10, int(seconds), 15))
    write_bag(folder / "run", run, lasers=[MountedHead(head, Pose2D(0.1), rate=5, blocked=boxes)])
    ranges = list(ranges_in(folder / "run", [(Ranger(calibration), RobotSettings())], lambda reading: None))
    start = InitialPose(START, run.truth.pose_at(START), np.diag([0.1, 0.1, 0.05]) ** 2)
    sensors = {
        "odometry alone": [start, *run.readings([Odometry])],
        "with the field": list(run.readings([Odometry, Imu, MagneticField])),
    }
    for (sensed, readings), (mapped, resolution) in product(sensors.items(), MAPS.items()):
        if resolution:
            write_map(folder / "map.yaml", building, resolution=resolution)
        settings = LocalizerSettings(walls=[str(folder / "map.yaml")] if resolution else [])
        estimates = Replay(Site.open(folder / "site"), settings).of_readings(merged(readings, ranges))
        yield f"{sensed}, {mapped}", list(errors_across(estimates, ranges, run.truth))


def main(first_seed: int = 201, flats: int = 3, seconds: float = 120, lbp_steps: int = 2000):
    errors = defaultdict(list)
    for seed in range(first_seed, first_seed + flats):
        with tempfile.TemporaryDirectory() as folder:
            for name, found in one_flat(Path(folder), seed, seconds, lbp_steps):
                errors[name] += found
    for name, found in errors.items():
        across, whole = 100 * np.array(found).T
        print(
            f"{name}: across the wall, mean {across.mean():.1f} cm and 95 % within "
            f"{np.percentile(across, 95):.1f}; position {whole.mean():.1f} cm; {len(found)} readings"
        )


if __name__ == "__main__":
    typer.run(main)
