"""Scenes with their truth, for training the LBP-CNN and for measuring a Ranger."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Image
from roomfix.sim.laser.camera import beam_hits, render
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Panel, Scene, Surface, obstacle_panel, random_room

LEAST_GAP = 0.15  # metres from an obstacle's face to the wall behind it: the side of the paper's cube
TAPED = (0.3, 0.5, 0.8, 1.3, 2.0, 3.0)
_CALIBRATION_WALL = Surface((0.65, 0.65, 0.62), 0.0, 99, 0.03)


@dataclass(frozen=True)
class LaserTrial:
    scene: Scene
    range: float
    """To the middle of the four hits on a wall, or to the nearest on an obstacle."""
    caught: int
    """How many beams an obstacle catches."""
    in_view: bool
    """The camera sees each beam land whole: none is hidden behind an obstacle or split by its edge."""


def trial(
    head: SimulatedHead,
    rng: np.random.Generator,
    distance: float,
    caught: int,
    wall: Surface,
    obstacle: Surface,
) -> LaserTrial:
    """A wall at `distance`, or an obstacle there that catches some beams, with the wall up to 2 m behind."""
    gap = float(np.exp(rng.uniform(np.log(LEAST_GAP), np.log(2)))) if caught else 0.0
    scene = random_room(rng, distance + gap, wall)
    walls = len(scene.panels)
    if caught:
        board = obstacle_panel(rng, head.beams_at(distance), caught, distance, obstacle)
        scene = replace(scene, panels=(*scene.panels, board))
    depths, panels = scene.cast(head.origins, head.directions)
    seen = beam_hits(head, scene)
    whole = len(seen) == 4 and all(hit.share == 1 for hit in seen)
    caught = int(np.sum(panels >= walls))
    return LaserTrial(scene, float(depths.min() if caught else depths.mean()), caught, whole)


def unseen_trial(
    head: SimulatedHead, rng: np.random.Generator, distance: float, caught: int = 0
) -> LaserTrial:
    """A trial on the named surfaces, which training never draws."""
    wall, obstacle = (list(named.values())[rng.integers(len(named))] for named in (WALLS, OBSTACLES))
    return trial(head, rng, distance, caught, wall, obstacle)


def taped_scene(rng: np.random.Generator, distance: float) -> Scene:
    """A wall for calibration, as a person sets it up: a millimetre off the tape and a degree off square."""
    angle, lean = rng.normal(0, np.radians([1.0, 0.5]))
    return Scene((Panel(distance + rng.normal(0, 0.001), _CALIBRATION_WALL, angle, lean),), ambient=0.1)


def taped_frames(
    head: SimulatedHead, rng: np.random.Generator, count: int = 5
) -> Iterator[tuple[float, Image]]:
    """What a person records for a calibration: `count` frames at each of six distances."""
    for distance in TAPED:
        scene = taped_scene(rng, distance)
        for _ in range(count):
            yield distance, render(head, scene, rng)
