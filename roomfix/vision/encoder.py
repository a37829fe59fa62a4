"""The network that turns a picture into features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, cast

import cv2
import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import open_model
from roomfix.vision.features import Features, pooled

GRID = (2, 3)
MOST_STRETCH = 1.35
"""A picture of another shape is stretched this far, and cropped for the rest."""


@dataclass(frozen=True)
class Network:
    PART: ClassVar[str] = "encoder"

    model: bytes
    """ONNX. It takes what `as_input` gives, and answers with the activations of its last two stages."""
    width: int
    height: int
    backbone: str


def fitted(image: Image, width: int, height: int) -> Image:
    """`image` in that size."""
    rows, columns = image.shape[:2]
    kept_columns = min(columns, max(1, round(rows * width / height * MOST_STRETCH)))
    kept_rows = min(rows, max(1, round(columns * height / width * MOST_STRETCH)))
    top, left = (rows - kept_rows) // 2, (columns - kept_columns) // 2
    image = image[top : top + kept_rows, left : left + kept_columns]
    # Halving by area is quick and keeps fine detail from aliasing; any other ratio by area is slow.
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = cast(Image, cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return cast(Image, cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def as_input(image: Image) -> Floats:
    """1 x 3 x height x width. Each colour is standardized, which undoes exposure and white balance."""
    mean, spread = (value.astype(np.float32)[..., None] for value in cv2.meanStdDev(image))
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= mean
    planes /= spread + 4
    return planes[None]


class Encoder:
    """Several threads may call one encoder at once."""

    def __init__(self, network: Network, threads: int = 1) -> None:
        self._session = open_model(network.model, threads)
        self.size = (network.width, network.height)

    def __call__(self, image: Image) -> Features:
        """`image` is `fitted` to `size`."""
        middle, last = self._session.run(None, {"image": as_input(image)})
        return Features(pooled(middle[0], *GRID), last[0].mean(axis=(1, 2)))
