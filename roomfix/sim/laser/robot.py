"""Laser heads on a simulated robot, and the photos that calibrate them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, turned
from roomfix.sim.laser.camera import photograph
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Panel, Scene, obstacle_panel
from roomfix.sim.laser.trials import TAPED, taped_scene
from roomfix.sim.recording import Recording
from roomfix.sim.truth import START

_BEYOND = Panel(60.0, WALLS["dark panelling"])


@dataclass(frozen=True)
class MountedHead:
    head: SimulatedHead
    mount: Pose2D
    name: str = "laser"
    height: float = 0.2
    rate: float = 3.0
    blocked: tuple[tuple[float, float], ...] = ()
    """From when until when a box stands between it and the wall, in seconds since the start."""

    def frames(self, recording: Recording) -> Iterator[tuple[float, bytes]]:
        """Stamps and JPEG files."""
        rng, truth = np.random.default_rng(0), recording.truth
        for time in recording.times(self.rate).tolist():
            pose = truth.pose_at(START + time).compose(self.mount)
            panels = walls_ahead(truth.building.walls(truth.floor_at(START + time)), pose)
            if any(begin <= time <= end for begin, end in self.blocked):
                depth = 0.7 * min(Scene(panels).cast(self.head.origins, self.head.directions)[0].min(), 3.0)
                panels += (obstacle_panel(rng, self.head.beams_at(depth), 2, depth, OBSTACLES["cardboard"]),)
            yield START + time, photograph(self.head, Scene(panels, ambient=0.05), rng)


def walls_ahead(walls: Floats, pose: Pose2D) -> tuple[Panel, ...]:
    """Those of the n x 2 x 2 `walls` that a head at `pose` may hit, the farthest first."""
    panels = []
    for ends in turned(walls - pose[:2], -pose.yaw):
        (first_depth, second_depth), (first_x, second_x) = ends[:, 0], -ends[:, 1]
        left, right = max(min(first_x, second_x), -0.4), min(max(first_x, second_x), 0.4)
        if right - left > 1e-3:
            slope = (second_depth - first_depth) / (second_x - first_x)
            depth = first_depth - slope * first_x
            if (middle := depth + slope * (left + right) / 2) > 0:
                outline = np.array([(left, -1), (right, -1), (right, 1), (left, 1)])
                panels.append((middle, Panel(depth, WALLS["plaster"], math.atan(slope), outline=outline)))
    return _BEYOND, *(panel for _, panel in sorted(panels, key=lambda entry: -entry[0]))


def write_calibration_photos(folder: Path, head: SimulatedHead, count: int = 3) -> Path:
    """A folder of photos for each taped distance. Returns the table that lists them."""
    rng = np.random.default_rng(0)
    rows = ["file,distance (m)"]
    for distance in TAPED:
        scene, name = taped_scene(rng, distance), f"{100 * distance:.0f}cm"
        (folder / name).mkdir(parents=True)
        for number in range(count):
            (folder / name / f"{number + 1}.jpg").write_bytes(photograph(head, scene, rng))
        rows.append(f"{name},{distance}")
    table = folder / "distances.csv"
    table.write_text("\n".join(rows) + "\n")
    return table
