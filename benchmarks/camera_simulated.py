"""Pose errors with a camera and odometry alone, in a simulated flat: other robots, lenses, mounts and twins.

The flat is surveyed as in bags/survey. Only a camera that looks at the ceiling has a survey of its own.
"""

from __future__ import annotations

import argparse
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from roomfix.core.readings import Camera, Imu, Odometry, PendingFrame
from roomfix.core.track import travelled
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.building import Building
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.recording import Recording
from roomfix.sim.robot import LENSES, WHEELED, Robot
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors

FLAT = layouts.flat()
TWIN = replace(FLAT, rooms=tuple(replace(room, looks=room.looks + 100) for room in FLAT.rooms))
SURVEYOR = replace(WHEELED, magnetometer=None)
METRES, UNSCORED_M = 10.0, 1.0


@dataclass(frozen=True)
class Case:
    robot: Robot
    building: Building = FLAT
    stated: bool = True
    """CameraInfo and TF describe the camera."""
    own_survey: bool = False


def with_camera(robot: Robot = SURVEYOR, **changes: Any) -> Robot:
    assert robot.camera
    return replace(robot, camera=replace(robot.camera, **{"rate": 2.0, **changes}))


CASES = {
    "wheeled": Case(SURVEYOR),
    "nao": Case(with_camera(IMITATIONS["nao"][0], rate=1.0)),
    "turtlebot4": Case(with_camera(IMITATIONS["turtlebot4"][0])),
    "turtlebot4, no CameraInfo or TF": Case(with_camera(IMITATIONS["turtlebot4"][0]), stated=False),
    "distortion": Case(with_camera(lens=LENSES["distorted"])),
    "fisheye": Case(with_camera(lens=LENSES["fisheye"])),
    "motion blur": Case(with_camera(exposure=0.08)),
    "passer-by": Case(with_camera(passer_by=3.0)),
    "rolled": Case(with_camera(roll=math.radians(30))),
    "ceiling": Case(with_camera(pitch=-math.pi / 2), own_survey=True),
    "twin": Case(SURVEYOR, TWIN),
}


def surveyed(path: Path, robot: Robot) -> Site:
    if not path.exists():
        recording = Recording(FLAT, routes.survey(FLAT), with_camera(robot, rate=0.7), 2)
        survey(on_floors([Drive.of("survey", recording.readings, has_camera=True)])).write(path)
    return Site.open(path)


def unstated(readings: Iterable[Any]) -> Iterator[Any]:
    return (replace(each, camera=Camera()) if isinstance(each, PendingFrame) else each for each in readings)


def drive(case: Case, seed: int) -> tuple[Recording, Iterable[Any]]:
    route = routes.wander(case.building, METRES / case.robot.speed, seed)
    recording = Recording(case.building, route, case.robot, seed)
    readings = recording.readings([Odometry, Imu, PendingFrame])
    return recording, readings if case.stated else unstated(readings)


def errors(recording: Recording, estimates: Iterable[Any]) -> list[float]:
    """After the first metre. NaN where there is no pose."""
    rows = [
        (*recording.truth.pose_at(each.stamp)[:2], *(each.fix.pose[:2] if each.fix else [np.nan] * 2))
        for each in estimates
    ]
    table = np.array(rows)
    return np.hypot(*(table[:, :2] - table[:, 2:]).T)[travelled(table) > UNSCORED_M].tolist()


def row(name: str, found: list[float]) -> str:
    given = [error for error in found if not math.isnan(error)]
    figures = f"{np.mean(given):.3f} | {np.percentile(given, 95):.3f}" if given else "– | –"
    return f"| {name} | {len(given) / len(found):.1%} | {figures} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: {'; '.join(CASES)}")
    parser.add_argument("--work", type=Path, help="keep the surveyed sites here, or reuse them")
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print("| Case | Has a pose | Mean m | 95th percentile m |")
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        for name in options.cases or CASES:
            case, found = CASES[name], []
            site = surveyed(work / name, case.robot) if case.own_survey else surveyed(work / "flat", SURVEYOR)
            for seed in range(1, options.seeds + 1):
                recording, readings = drive(case, seed)
                found += errors(recording, Replay(site).of_readings(readings))
            print(row(name, found), flush=True)


if __name__ == "__main__":
    main()
