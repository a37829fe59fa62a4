"""Renders a simulated head's frames. The room is drawn in 8 bits, and the spots in linear light."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from roomfix.core.arrays import Floats, Image
from roomfix.laser.spots import CHANNELS
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.scene import Decoy, Panel, Scene

_GAMMA = 2.2
_LINEAR = ((np.arange(256) / 255) ** _GAMMA).astype(np.float32)
# A sensor's other channels see a little of the laser, which turns a bright spot's core white.
_RESPONSE = {"red": np.array([1, 0.06, 0.12], np.float32), "green": np.array([0.06, 1, 0.2], np.float32)}
_SLACK = 64  # pixels by which the cached textures and noise are shifted from frame to frame
_TEXTURE_STEP = 40  # grey levels for a standard deviation

Window = tuple[int, int, int, int]
# A spot's light, summed over pixels that saturate at 1, from a white wall a metre from a 1000 px lens.
_FLUX = 600.0
_RING = np.array([(math.cos(turn), math.sin(turn)) for turn in np.arange(8) * math.pi / 4])


def render(
    head: SimulatedHead, scene: Scene, rng: np.random.Generator, window: Window | None = None
) -> Image:
    """The frame after JPEG, or only its `window` (left, top, right, bottom)."""
    jpeg = np.frombuffer(photograph(head, scene, rng, window), np.uint8)
    return np.asarray(cv2.cvtColor(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2RGB))


def photograph(
    head: SimulatedHead, scene: Scene, rng: np.random.Generator, window: Window | None = None
) -> bytes:
    """The same as a JPEG file."""
    picture = cv2.cvtColor(_expose(head, scene, rng, window), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, head.jpeg_quality])[1].tobytes()


def _expose(head: SimulatedHead, scene: Scene, rng: np.random.Generator, window: Window | None) -> Image:
    """The frame as the sensor gives it."""
    left, top, right, bottom = window or (0, 0, head.width, head.height)
    corner = np.array([left, top])

    def shifted(field: NDArray[Any]) -> NDArray[Any]:
        x, y = rng.integers(_SLACK, size=2)
        return field[top + y : bottom + y, left + x : right + x]

    exposure = float(np.exp(rng.normal(0, 0.2)))
    textures = {id(p): shifted(_texture(p.surface.pattern, head.width, head.height)) for p in scene.panels}
    picture = _painted(scene.panels[0], textures[id(scene.panels[0])], scene.ambient)
    for decoy in scene.decoys:
        _draw_decoy(picture, decoy, head, corner, scene.ambient)
    for panel in scene.panels:
        if panel.outline is not None:
            depths = np.maximum(panel.depth + panel.outline @ panel.slopes, 0.05)
            outline = np.round(head.project(panel.outline, depths) - corner).astype(np.int32)
            mask = cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), outline, (255,))
            cv2.copyTo(_painted(panel, textures[id(panel)], scene.ambient), mask, picture)
    for hit in beam_hits(head, scene):
        light, (x, y) = spot_light(head, hit, exposure, rng)
        shade = textures[id(hit.panel)], _shades(hit.panel)
        _add_light(picture, light, x - left, y - top, head.colour, shade)
    noise = shifted(_noise(head.width, head.height))
    return np.asarray(
        cv2.addWeighted(picture, 1, noise, head.noise / _TEXTURE_STEP, -128 * head.noise / _TEXTURE_STEP)
    )


def _encoded(light: Floats) -> Image:
    return np.asarray(255 * np.clip(light, 0, 1) ** (1 / _GAMMA) + 0.5).astype(np.uint8)


def _shades(panel: Panel) -> Floats:
    """What each grey level of the texture does to the panel's colour."""
    return np.exp(panel.surface.pattern_depth * (np.arange(256, dtype=np.float32) - 128) / _TEXTURE_STEP)


def _painted(panel: Panel, texture: NDArray[np.uint8], ambient: float) -> Image:
    palette = _encoded(ambient * np.outer(_shades(panel), panel.surface.colour))
    return np.asarray(cv2.applyColorMap(texture, palette[:, None]))


def _add_light(
    picture: Image, light: Floats, x: int, y: int, colour: str, shade: tuple[Image, Floats] | None = None
) -> None:
    area = np.s_[max(y, 0) : max(y + len(light), 0), max(x, 0) : max(x + len(light), 0)]
    rows, columns = picture[area].shape[:2]
    light = light[max(-y, 0) :, max(-x, 0) :][:rows, :columns]
    if shade:
        texture, shades = shade
        light = light * shades[texture[area]]
    picture[area] = _encoded(_LINEAR[picture[area]] + light[..., None] * _RESPONSE[colour])


def _draw_decoy(picture: Image, decoy: Decoy, head: SimulatedHead, corner: Floats, ambient: float) -> None:
    x, y = (int(value) for value in head.centre + np.array(decoy[:2]) * head.width / 1280 - corner)
    if decoy.shines:
        squares = np.arange(-20, 21) ** 2 / (1 + decoy.radius / 8) ** 2
        _add_light(picture, 3 * np.exp(-0.5 * np.add.outer(squares, squares)), x - 20, y - 20, head.colour)
    else:
        paint = np.where(np.arange(3) == CHANNELS[head.colour][0], 0.7, 0.04)
        cv2.circle(picture, (x, y), round(decoy.radius), _encoded(ambient * paint).tolist(), -1, cv2.LINE_AA)


@lru_cache(maxsize=24)
def _texture(seed: int, width: int, height: int) -> NDArray[np.uint8]:
    """Blotches of three sizes, stretched one way like a grain."""
    rng = np.random.default_rng(seed)
    size, stretch = (width + _SLACK, height + _SLACK), rng.uniform(0.4, 2.5)
    layers = [
        cv2.resize(
            rng.standard_normal((int(size[1] / cell * stretch) + 2, size[0] // cell + 2), np.float32), size
        )
        for cell in (5, 24, 160)
    ]
    return np.asarray(np.clip(128 + 0.85 * _TEXTURE_STEP * sum(layers), 0, 255), np.uint8)


@lru_cache(maxsize=2)
def _noise(width: int, height: int) -> Image:
    noise = np.random.default_rng(0).standard_normal((height + _SLACK, width + _SLACK, 3), np.float32)
    return np.asarray(np.clip(128.5 + _TEXTURE_STEP * noise, 0, 255), np.uint8)


@dataclass(frozen=True)
class BeamHit:
    """A beam, or the share of it that an edge has split off, on a panel that the camera sees."""

    beam: int
    panel: Panel
    share: float
    depth: float
    pixel: Floats


def beam_hits(head: SimulatedHead, scene: Scene) -> list[BeamHit]:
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
            BeamHit(
                beam, scene.panels[panel], part.sum() / rays, depths[part].mean(), pixels[part].mean(axis=0)
            )
        )
    return found


def spot_light(
    head: SimulatedHead, hit: BeamHit, exposure: float, rng: np.random.Generator
) -> tuple[Floats, tuple[int, int]]:
    """A patch of linear light, and the picture's x and y of its first pixel."""
    surface, distance = hit.panel.surface, hit.depth + head.setback
    slant = math.atan(float(np.linalg.norm(hit.panel.slopes)))
    scattered = surface.colour[CHANNELS[head.colour][0]] * math.cos(slant) * (1 - 0.4 * surface.gloss)
    flare = 2 * surface.gloss**2 * math.exp(-((slant / 0.25) ** 2))
    power = exposure * head.powers[hit.beam] * hit.share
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
    left, top = int(hit.pixel[0]) - reach, int(hit.pixel[1]) - reach
    steps = np.arange(2 * reach + 2, dtype=np.float32)
    x, y = steps[None] + float(left - hit.pixel[0]), steps[:, None] + float(top - hit.pixel[1])

    def gaussian(turn: float, first: float, second: float) -> Floats:
        cos, sin = math.cos(turn), math.sin(turn)
        squares = ((cos * x + sin * y) / first) ** 2 + ((cos * y - sin * x) / second) ** 2
        return np.asarray(np.exp(-0.5 * np.minimum(squares, 60)) / (math.tau * first * second))

    # A diode's beam is oval, and each module is turned its own way.
    light = gaussian(0.9 * hit.beam + 4000 * head.waist, long, short)
    if surface.gloss:
        light = light + 0.1 * surface.gloss**2 * gaussian(surface.pattern, 1.3 * smear, 0.7 * smear)
    grains = cv2.GaussianBlur(rng.standard_normal(light.shape, np.float32), (3, 3), 0.5)
    light = light * np.exp(1.5 * head.speckle * grains)
    light += head.bloom / (math.pi * halo**2) / (1 + (x * x + y * y) / halo**2) ** 2
    return float(flux) * light, (left, top)
