"""Pose errors in a simulated flat: each mix of sensors, each method, and a robot that stands still.

The flat is surveyed by a wheeled robot with its camera 0.1 m above the floor. Places are taken as retrieval
finds them: camera_simulated.py measures the landmarks.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame, ReferencePose, RoomLabel
from roomfix.core.results import Estimate, Sighting
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.io.runs import Run
from roomfix.report.scoring import pooled, score
from roomfix.sim import layouts, routes
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WALKER, WHEELED, CameraModel
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors

FLAT = layouts.flat(rooms=6, seed=3)
LOW = replace(WHEELED, camera=CameraModel(height=0.1))
MIXES: dict[str, tuple[set[type], Literal["tracker", "paper", "knn"]]] = {
    "camera": ({Sighting, Odometry, Imu}, "tracker"),
    "magnetometer": ({MagneticField, Odometry, Imu}, "tracker"),
    "both": ({Sighting, MagneticField, Odometry, Imu}, "tracker"),
    "both, no odometry": ({Sighting, MagneticField, Imu}, "tracker"),
    "both, paper": ({Sighting, MagneticField, Odometry, Imu}, "paper"),
    "both, knn": ({Sighting, MagneticField, Odometry, Imu}, "knn"),
}
CHARGE_FOR_LOST_M = 15.0


def surveyed(path: Path) -> Site:
    if not path.exists():
        recording = Recording(FLAT, routes.survey(FLAT), LOW)
        survey(on_floors([Drive.of("survey", recording.readings, has_camera=True)])).write(path)
    return Site.open(path)


def recognized(site: Site, recording: Recording) -> list[Any]:
    """The readings with a sighting for each frame, so that the network runs once for all mixes."""
    recognizer = site.recognizer()
    readings = recording.readings(SENSORS)
    return [
        recognizer.judge(recognizer.glimpse(each.decode())) if isinstance(each, PendingFrame) else each
        for each in readings
    ]


def estimates(site: Site, readings: Iterable[Any], mix: str) -> list[Estimate]:
    kinds, method = MIXES[mix]
    localizer = site.localizer(LocalizerSettings(method=method))
    return [found for each in readings if type(each) in kinds and (found := localizer.feed(each))]


def truth(recording: Recording) -> Run:
    poses: Any = list(recording.readings([ReferencePose]))
    rooms: Any = list(recording.readings([RoomLabel]))
    return Run(poses, rooms)


def compare(site: Site, name: str, recordings: list[Recording], runs: list[list[Any]]) -> None:
    for mix in MIXES:
        results = [Run.of(estimates(site, run, mix)) for run in runs]
        pairs = list(zip(results, map(truth, recordings), strict=True))
        late = pooled([score(*pair, EvaluationSettings(skip_metres=5)) for pair in pairs])
        whole = pooled([score(*pair) for pair in pairs])
        assert late.poses and late.rooms and whole.poses
        charged = np.nan_to_num(whole.poses.errors, nan=CHARGE_FOR_LOST_M).mean()
        first = np.mean([run.poses[0].stamp - START if run.poses else np.inf for run in results])
        figures = f"{late.poses.mean:.3f} | {charged:.2f} | {first:.1f} | {late.poses.inside_ellipse:.0f}"
        print(f"| {name} | {mix} | {figures} | {late.rooms.wrong:.1f} |")


def stand(site: Site, name: str, recordings: list[Recording], runs: list[list[Any]]) -> None:
    errors = []
    for recording, run in zip(recordings, runs, strict=True):
        if fix := estimates(site, run, "camera")[-1].fix:
            errors.append(fix.pose.distance_to(recording.truth.pose_at(START)))
    listed = " ".join(f"{error:.1f}" for error in sorted(errors))
    print(f"{name}: a pose within 10 s at {len(errors)} of {len(runs)} spots, off by (m) {listed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", type=Path, help="keep the surveyed site here, or reuse it")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    seeds, robots = range(1, options.seeds + 1), {"wheeled": LOW, "walker": WALKER}
    with tempfile.TemporaryDirectory() as scratch:
        site = surveyed(options.site or Path(scratch) / "site")
        print("| Robot | Sensors | After 5 m | Whole run | First pose s | In ellipse % | Wrong room % |")
        for name, robot in robots.items():
            drives = [Recording(FLAT, routes.wander(FLAT, 90, seed), robot, seed) for seed in seeds]
            compare(site, name, drives, [recognized(site, drive) for drive in drives])
        for name, robot in robots.items():
            spots = [routes.stand(FLAT, room.name, 10, seed) for room in FLAT.rooms for seed in seeds]
            drives = [Recording(FLAT, spot, robot) for spot in spots]
            stand(site, name, drives, [recognized(site, drive) for drive in drives])


if __name__ == "__main__":
    main()
