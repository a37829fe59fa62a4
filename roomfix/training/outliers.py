"""Outlier exposure: synthetic pictures of no room, which a network learns as one more class.

A network that has seen one building only has no features for what that building lacks. These give it some.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from roomfix.core.arrays import Image


@dataclass(frozen=True)
class OutlierParameters:
    share: float = 0.3
    """Outliers for each picture in a batch. A design choice, as are the rest."""
    rotated: float = 1 / 3
    """The share that are survey pictures on their side or head. The others are dead leaves."""
    smallest_leaf: tuple[float, float] = (0.02, 0.3)
    """Picture heights. The range runs from a cluttered scene to a bare one."""
    most_leaves: int = 400


OUTLIERS = OutlierParameters()


def outlier(image: Image, random: np.random.Generator) -> Image:
    """Of the same size as `image`, which is a picture of the survey."""
    height, width = image.shape[:2]
    if random.random() < OUTLIERS.rotated:
        return cast(Image, cv2.resize(np.rot90(image, int(random.integers(1, 4))).copy(), (width, height)))
    return dead_leaves(width, height, random)


def dead_leaves(width: int, height: int, random: np.random.Generator) -> Image:
    """The dead leaves model: shapes that hide each other, with sizes by the power law of natural scenes."""
    image = np.full((height, width, 3), random.integers(40, 220), np.uint8)
    smallest = height * math.exp(random.uniform(*np.log(OUTLIERS.smallest_leaf)))
    count = min(int(0.2 * height * width / smallest**2) + 3, OUTLIERS.most_leaves)
    saturation = random.uniform(0, 35)
    for size in np.sort(smallest / np.sqrt(random.uniform(0.004, 1, count)))[::-1].tolist():
        colour = (random.uniform(20, 235) + random.normal(0, saturation, 3)).clip(0, 255).tolist()
        stretch = math.exp(random.normal(0, 0.7))
        # Indoors, most edges are upright or level, and few are round.
        angle = random.uniform(0, 180) if random.random() < 0.4 else 0.0
        box = (random.uniform(0, width), random.uniform(0, height)), (size * stretch, size / stretch), angle
        if random.random() < 0.3:
            cv2.ellipse(image, box, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
    light = random.normal(1, 0.15, (3, 4)).astype(np.float32)
    shading = cv2.resize(light, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]
    return cast(Image, (image * shading).clip(0, 255).astype(np.uint8))
