"""What a simulated laser head looks at. x points right, y down and z ahead, from the head's face."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomfix.core.arrays import Floats, Ints


class Surface(NamedTuple):
    colour: tuple[float, float, float]
    """The share of red, green and blue that it scatters."""
    gloss: float = 0.0
    """From 0, matte, to 1: a glossy surface flares when faced, and smears the spot."""
    pattern: int = 0
    """Seeds its texture."""
    pattern_depth: float = 0.05


# No training draws from these, so that they can test it.
WALLS = {
    "plaster": Surface((0.75, 0.73, 0.68), 0.0, 100, 0.04),
    "concrete": Surface((0.33, 0.33, 0.32), 0.0, 101, 0.15),
    "brick": Surface((0.38, 0.17, 0.12), 0.0, 102, 0.2),
    "blue wallpaper": Surface((0.25, 0.36, 0.55), 0.05, 103, 0.15),
    "varnished wood": Surface((0.42, 0.27, 0.14), 0.3, 104, 0.15),
    "dark panelling": Surface((0.07, 0.06, 0.06), 0.1, 105, 0.1),
}
OBSTACLES = {
    "cardboard": Surface((0.45, 0.33, 0.2), 0.0, 106, 0.06),
    "dark cloth": Surface((0.05, 0.05, 0.06), 0.0, 107, 0.15),
    "white plastic": Surface((0.8, 0.8, 0.8), 0.7, 108, 0.02),
    "black plastic": Surface((0.05, 0.05, 0.05), 0.8, 109, 0.02),
    "red plastic": Surface((0.55, 0.06, 0.05), 0.6, 110, 0.02),
    "steel": Surface((0.3, 0.3, 0.32), 1.0, 111, 0.08),
}


@dataclass(frozen=True)
class Panel:
    """A flat piece of wall or obstacle."""

    depth: float
    """Where its plane crosses the head's axis."""
    surface: Surface
    angle: float = 0.0
    """The direction straight into it, counter-clockwise from the axis as seen from above."""
    lean: float = 0.0
    outline: Floats | None = None
    """The x and y of its corners, clockwise as the camera sees them and convex. None is endless."""

    @property
    def slopes(self) -> Floats:
        """Depth gained for a metre along x and along y."""
        return np.array([math.tan(self.angle), math.tan(self.lean)])

    def depths(self, origins: Floats, directions: Floats) -> Floats:
        """Where rays through `origins` (n x 2, at depth 0) meet it; infinite where they miss."""
        depths = (self.depth + origins @ self.slopes) / (1 - directions @ self.slopes)
        met = depths > 0
        if self.outline is not None:
            inward = (origins + directions * depths[:, None])[:, None] - self.outline
            sides = np.roll(self.outline, -1, axis=0) - self.outline
            met &= np.all(sides[:, 0] * inward[..., 1] >= sides[:, 1] * inward[..., 0], axis=1)
        return np.where(met, depths, np.inf)


class Decoy(NamedTuple):
    """Something of the laser's colour that is no laser."""

    x: float
    y: float
    radius: float
    """All three in pixels, from the picture's middle."""
    shines: bool
    """A lamp, rather than a sticker."""


@dataclass(frozen=True)
class Scene:
    panels: tuple[Panel, ...]
    """Walls first, then obstacles."""
    ambient: float = 0.0
    """How bright a white wall looks, where 1 saturates the camera."""
    decoys: tuple[Decoy, ...] = ()

    def cast(self, origins: Floats, directions: Floats) -> tuple[Floats, Ints]:
        """For each ray: the depth of the first panel that it meets, and which panel that is."""
        depths = np.array([panel.depths(origins, directions) for panel in self.panels])
        return depths.min(axis=0), depths.argmin(axis=0)


def random_surface(rng: np.random.Generator, obstacle: bool) -> Surface:
    """Obstacles are glossy more often than walls, and more so, as the paper found."""
    red, green, blue = np.clip(math.exp(rng.uniform(-3.1, -0.1)) * np.exp(rng.normal(0, 0.25, 3)), 0.03, 0.9)
    glossy = rng.random() < (0.5 if obstacle else 0.3)
    gloss = glossy * (rng.uniform(0.2, 1.0) if obstacle else rng.uniform(0, 0.4))
    return Surface((red, green, blue), gloss, int(rng.integers(8)), rng.uniform(0.01, 0.2))


def random_room(rng: np.random.Generator, distance: float, surface: Surface) -> Scene:
    """A wall, square on or slanted by up to 45°, or a corner. Half the rooms are dark; half have decoys."""
    lean = rng.normal(0, math.radians(1.5))
    kind = rng.choice(["square", "slanted", "corner"], p=[0.35, 0.5, 0.15])
    panels: tuple[Panel, ...]
    if kind == "corner":
        angle, crease = rng.uniform(math.radians(40), math.radians(50)), rng.uniform(-0.1, 0.1)
        angles = angle, angle - math.pi / 2
        deepest = distance + abs(crease)
        panels = tuple(Panel(deepest - crease * math.tan(a), surface, a, lean) for a in angles)
    else:
        angle = rng.uniform(-1, 1) * math.radians(45 if kind == "slanted" else 5)
        panels = (Panel(distance, surface, angle, lean),)
    decoys = tuple(
        Decoy(rng.uniform(-330, 330), rng.uniform(-300, 300), rng.uniform(2, 25), rng.random() < 0.3)
        for _ in range(rng.integers(1, 5) * (rng.random() < 0.5))
    )
    return Scene(panels, rng.uniform(0.1, 0.7) if rng.random() < 0.5 else rng.uniform(0, 0.004), decoys)


def obstacle_panel(
    rng: np.random.Generator, beams: Floats, caught: int, distance: float, surface: Surface
) -> Panel:
    """A board that catches `caught` of the beams, which pass its distance at `beams` (4 x 2)."""
    turn = rng.integers(4) * math.pi / 2 + (rng.normal(0, 0.1) if caught % 2 == 0 else rng.uniform(0.4, 1.17))
    outward = np.array([math.cos(turn), math.sin(turn)])
    along = np.array([-outward[1], outward[0]])
    passes = np.sort(beams @ outward)
    edge = (
        rng.uniform(passes[caught - 1], passes[caught]) if caught < 4 else passes[3] + rng.uniform(0.01, 0.2)
    )
    back, side = passes[0] - rng.uniform(0.03, 0.3), rng.uniform(0.15, 0.4)
    corners = np.array([(back, -side), (edge, -side), (edge, side), (back, side)])
    angle, lean = rng.uniform(-0.45, 0.45), rng.normal(0, 0.04)
    return Panel(distance, surface, angle, lean, corners @ np.array([outward, along]))
