"""Shi-Tomasi corners on an image pyramid, described by upright RootSIFT and matched by Lowe's ratio test.

They match as well as SIFT's own keypoints do, in under a third of the time.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from roomfix.core.arrays import Floats, Image, Ints
from roomfix.vision.features import unit

DESCRIPTOR_SIZE = 128


@dataclass(frozen=True)
class KeypointParameters:
    """From sweeps on a supermarket's frames and on simulated flats."""

    pixels: int = 50_000
    """A larger picture is shrunk to this many, so that every camera costs the same."""
    most: int = 400
    levels: int = 4
    level_ratio: float = math.sqrt(2)
    """The descriptor bears half of this change of scale, so the pyramid leaves no gaps."""
    weakest: float = 0.002
    """The share of the strongest corner's response that a corner needs."""
    spacing: int = 3
    """Pixels between two corners of a level."""
    size: float = 2.2
    """Pixels. The descriptor covers six times as many in each direction."""
    smoothing: float = 1.2
    """Pixels of blur under the descriptor."""
    error: float = 0.5
    """A corner's standard deviation, in pixels of its level."""
    ratio: float = 0.9
    """A match must be this much nearer than the second best. Geometry removes the wrong ones later."""
    search_radius: float = 0.014
    """Picture widths around its predicted place within which guided matching looks for a corner."""
    least_similarity: float = 0.85
    """The cosine that such a corner's descriptor needs."""


PARAMETERS = KeypointParameters()
SHORT_SIDE = math.isqrt(PARAMETERS.pixels * 3 // 4)
"""A picture need not be decoded any larger."""


@dataclass(frozen=True)
class Keypoints:
    points: Floats
    """Left of and above the picture's middle, in picture widths."""
    sigmas: Floats
    """Their standard deviations, in picture widths."""
    codes: NDArray[np.uint8]
    """Their descriptors, as `encoded` gives them."""

    def __len__(self) -> int:
        return len(self.points)


def detect(image: Image) -> Keypoints:
    """The picture must be about upright: descriptors that are not turned tell more corners apart."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    size = np.array(grey.shape[::-1])
    scales = PARAMETERS.level_ratio ** -np.arange(PARAMETERS.levels)
    sift = cv2.SIFT.create(nOctaveLayers=1, sigma=PARAMETERS.smoothing)
    points, sigmas, descriptors = [np.empty((0, 2))], [np.empty(0)], [np.empty((0, DESCRIPTOR_SIZE), "f4")]
    for scale in scales:
        shrunk = np.maximum(np.rint(size * scale * min(math.sqrt(PARAMETERS.pixels / size.prod()), 1)), 1)
        level = cv2.resize(grey, shrunk.astype(int).tolist(), interpolation=cv2.INTER_AREA)
        most = round(PARAMETERS.most * scale / scales.sum())
        if (corners := cv2.goodFeaturesToTrack(level, most, PARAMETERS.weakest, PARAMETERS.spacing)) is None:
            continue
        pixels = corners.reshape(-1, 2)
        upright = [cv2.KeyPoint(x, y, PARAMETERS.size, 0) for x, y in pixels.tolist()]
        descriptors.append(sift.compute(level, upright)[1])
        points.append((0.5 - (pixels + 0.5) / shrunk) * size / size[0])
        sigmas.append(np.full(len(pixels), PARAMETERS.error / shrunk[0]))
    return Keypoints(np.concatenate(points), np.concatenate(sigmas), encoded(np.sqrt(np.vstack(descriptors))))


def encoded(descriptors: Floats) -> NDArray[np.uint8]:
    """One byte for each component. Scaled to length one, hardly any exceeds a half."""
    return np.rint(unit(descriptors) * 510).clip(max=255).astype(np.uint8)


def decoded(codes: NDArray[np.uint8]) -> Floats:
    return unit(codes.astype(np.float32))


def match(these: Floats, those: Floats) -> tuple[Ints, Ints]:
    """The indices of the decoded descriptors that are each other's nearest, and clearly so."""
    if min(len(these), len(those)) < 2:
        return np.zeros(0, int), np.zeros(0, int)
    similarities, rows = these @ those.T, np.arange(len(these))
    best = similarities.argmax(axis=1)
    nearest = similarities[rows, best]
    mutual = nearest >= similarities.max(axis=0)[best]
    similarities[rows, best] = -1
    good = mutual & (1 - nearest < PARAMETERS.ratio**2 * (1 - similarities.max(axis=1)))
    return rows[good], best[good]


def count_guided_matches(keypoints: Keypoints, points: Floats, codes: NDArray[np.uint8]) -> int:
    """How many of the predicted corners are there. Unlike `match`, it finds those of a repeating pattern."""
    squares = np.square(keypoints.points).sum(axis=1)[:, None] + np.square(points).sum(axis=1)
    these, those = np.nonzero(squares - 2 * keypoints.points @ points.T < PARAMETERS.search_radius**2)
    similarities = np.einsum("ni,ni->n", decoded(keypoints.codes[these]), decoded(codes[those]))
    return len(np.unique(those[similarities > PARAMETERS.least_similarity]))
