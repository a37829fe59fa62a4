"""Where a simulated head's beams land, and the light that each spot sends to the camera."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.laser.spots import CHANNELS
from roomfix.sim.laser_head import SimulatedHead
from roomfix.sim.laser_scene import Panel, Scene

# A spot's light, summed over pixels that saturate at 1, from a white wall a metre from a 1000 px lens.
_FLUX = 600.0
_RING = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(8) * math.pi / 4])


@dataclass(frozen=True)
class Landing:
    """A beam, or the share of it that an edge has split off, on a panel that the camera sees."""

    beam: int
    panel: Panel
    share: float
    depth: float
    pixel: Floats


def landings(head: SimulatedHead, scene: Scene) -> list[Landing]:
    rays = len(_RING)
    origins = (head.origins[:, None] + 1.4 * head.waist * _RING).reshape(-1, 2)
    directions = (head.directions[:, None] + 1.4 * head.divergence * _RING).reshape(-1, 2)
    depths, panels = scene.cast(origins, directions)
    lit = np.isfinite(depths) & np.repeat(head.powers > 0, rays)
    depths = np.where(lit, depths, 1.0)
    across = origins + directions * depths[:, None]
    sights = across / (depths[:, None] + head.setback)
    lit &= scene.cast(sights * head.setback, sights)[0] > depths - 1e-6
    pixels = head.project(across, depths)
    groups = np.where(lit, panels * 4 + np.arange(4 * rays) // rays, -1)
    found = []
    for group in np.unique(groups[lit]):
        part = groups == group
        panel, beam = divmod(int(group), 4)
        found.append(
            Landing(
                beam, scene.panels[panel], part.sum() / rays, depths[part].mean(), pixels[part].mean(axis=0)
            )
        )
    return found


def spot_light(
    head: SimulatedHead, landing: Landing, exposure: float, rng: np.random.Generator
) -> tuple[Floats, tuple[int, int]]:
    """A patch of linear light, and the picture's x and y of its first pixel."""
    surface, distance = landing.panel.surface, landing.depth + head.setback
    slant = math.atan(float(np.linalg.norm(landing.panel.slopes)))
    scattered = surface.colour[CHANNELS[head.colour][0]] * math.cos(slant) * (1 - 0.4 * surface.gloss)
    flare = 2 * surface.gloss**2 * math.exp(-((slant / 0.25) ** 2))
    power = exposure * head.powers[landing.beam] * landing.share
    flux = _FLUX * power * (scattered + flare) * (head.focal_length / 1000 / distance) ** 2

    beam = head.focal_length * math.hypot(head.waist, head.divergence * distance) / distance
    blur = math.hypot(head.blur, 0.0004 * head.focal_length / distance)
    long, short = math.hypot(1.25 * beam, blur), math.hypot(0.8 * beam, blur)
    halo, smear = 2 * math.sqrt(long * short), 1.5 + 0.003 * head.focal_length / distance
    reach = int(
        min(
            max(
                1.1 * halo * (600 * flux * head.bloom / halo**2) ** 0.25, 5 * long, 5 * smear * surface.gloss
            ),
            90,
        )
    )
    left, top = int(landing.pixel[0]) - reach, int(landing.pixel[1]) - reach
    steps = np.arange(2 * reach + 2, dtype=np.float32)
    x, y = steps[None] + float(left - landing.pixel[0]), steps[:, None] + float(top - landing.pixel[1])

    def gaussian(turn: float, first: float, second: float) -> Floats:
        cos, sin = math.cos(turn), math.sin(turn)
        squares = ((cos * x + sin * y) / first) ** 2 + ((cos * y - sin * x) / second) ** 2
        return np.asarray(np.exp(-0.5 * np.minimum(squares, 60)) / (math.tau * first * second))

    # A diode's beam is oval, and each module is turned its own way.
    light = gaussian(0.9 * landing.beam + 4000 * head.waist, long, short)
    if surface.gloss:
        light = light + 0.1 * surface.gloss**2 * gaussian(surface.pattern, 1.3 * smear, 0.7 * smear)
    grains = cv2.GaussianBlur(rng.standard_normal(light.shape, np.float32), (3, 3), 0.5)
    light = light * np.exp(1.5 * head.speckle * grains)
    light += head.bloom / (math.pi * halo**2) / (1 + (x * x + y * y) / halo**2) ** 2
    return float(flux) * light, (left, top)
