"""The localizer's error across the wall that a laser head faces: python benchmarks/laser_walls.py

A simulated robot with a magnetometer and wheel odometry wanders through a surveyed flat, starting lost.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from roomfix.cli.main import main as roomfix
from roomfix.core.geometry import Pose2D
from roomfix.io.ranges import read_ranges
from roomfix.io.tum import read_tum
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.floor_plan import write_map
from roomfix.sim.laser_head import SimulatedHead
from roomfix.sim.laser_robot import MountedHead, write_calibration_photos
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED

ROBOT = replace(WHEELED, camera=None)


def run(*arguments):
    assert roomfix(list(map(str, arguments))) == 0


def errors_across(folder, truth):
    """At each wall reading, the next pose's error along that wall's normal, and in all."""
    poses = read_tum(folder / "run.tum")
    stamps = np.array([pose.stamp for pose in poses])
    errors = []
    for row in read_ranges(folder / "run.ranges.csv"):
        index = np.searchsorted(stamps, row.stamp, "right")
        if np.isfinite(row.wall_angle) and index < len(poses) and stamps[index] - row.stamp < 0.2:
            true = truth.pose_at(stamps[index])
            normal = round((true.yaw + row.wall_angle) / (np.pi / 2)) % 2
            errors.append(
                (abs(poses[index].pose[normal] - true[normal]), true.distance_to(poses[index].pose))
            )
    return errors


def main(first_seed: int = 101, flats: int = 3, seconds: float = 120):
    errors = {"without walls": [], "5 cm map": [], "6 cm map": []}
    for seed in range(first_seed, first_seed + flats):
        with tempfile.TemporaryDirectory() as scratch:
            folder, building, head = Path(scratch), layouts.flat(seed=seed), SimulatedHead.random(seed)
            write_bag(folder / "survey", Recording(building, routes.survey(building), ROBOT, seed))
            recording = Recording(building, routes.wander(building, seconds, seed), ROBOT, seed + 1000)
            boxes = tuple((begin, begin + 2) for begin in range(10, int(seconds), 15))
            write_bag(
                folder / "run", recording, lasers=[MountedHead(head, Pose2D(0.1), rate=5, blocked=boxes)]
            )
            run("survey", folder / "survey", "--out", folder / "site")
            run("calibrate", "laser", write_calibration_photos(folder, head), "--out", folder / "laser")
            # The flats' walls lie on the centres of 5 cm cells, and anywhere within 6 cm ones.
            for name, resolution in zip(errors, (None, 0.05, 0.06), strict=True):
                options = ["--laser", folder / "laser", "--out", folder / "out"]
                if resolution:
                    write_map(folder / "map.yaml", building, resolution=resolution)
                    options += ["--walls", folder / "map.yaml"]
                run("localize", folder / "site", folder / "run", *options)
                errors[name] += errors_across(folder / "out", recording.truth)
    for name, found in errors.items():
        across, whole = 100 * np.array(found).T
        print(
            f"{name}: across the wall, mean {across.mean():.1f} cm and 95 % within "
            f"{np.percentile(across, 95):.1f}; position {whole.mean():.1f} cm; {len(found)} readings"
        )


if __name__ == "__main__":
    typer.run(main)
