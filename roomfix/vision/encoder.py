"""CNN feature extraction: the input transform, and the ONNX network that turns a picture into features."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, cast

import cv2
import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.inference import open_model
from roomfix.vision.features import Features
from roomfix.vision.patches import ChannelPca

MOST_STRETCH = 1.35
"""A picture of another shape is stretched this far, and cropped for the rest."""


def halved(image: Image, width: int, height: int) -> Image:
    """As often as leaves it that large. That keeps detail from aliasing, more quickly than other ratios."""
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = cast(Image, cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return image


@dataclass(frozen=True)
class InputTransform:
    """Crops, resizes and normalizes a picture for a network."""

    width: int
    height: int
    mean: int
    spread: float
    """In grey levels, and the same for every colour, so that int8 holds each pixel exactly."""

    @property
    def short_side(self) -> int:
        return min(self.width, self.height)

    def fit(self, image: Image) -> Image:
        width, height = self.width, self.height
        rows, columns = image.shape[:2]
        kept_columns = min(columns, max(1, round(rows * width / height * MOST_STRETCH)))
        kept_rows = min(rows, max(1, round(columns * height / width * MOST_STRETCH)))
        top, left = (rows - kept_rows) // 2, (columns - kept_columns) // 2
        image = image[top : top + kept_rows, left : left + kept_columns]
        image = halved(image, width, height)
        # Linear interpolation would blur the finest detail that a larger picture has to give.
        shrinks = image.shape[0] > height or image.shape[1] > width
        interpolation = cv2.INTER_CUBIC if shrinks else cv2.INTER_LINEAR
        return cast(Image, cv2.resize(image, (width, height), interpolation=interpolation))

    def as_input(self, image: Image) -> Floats:
        """1 x 3 x height x width."""
        planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
        planes -= self.mean
        planes *= 1 / self.spread
        return planes[None]


@dataclass(frozen=True)
class Network:
    PART: ClassVar[str] = "encoder"

    model: bytes
    """ONNX. It answers with the activations of an early, a middle and perhaps a last stage."""
    lens: InputTransform
    """The input transform. The field's name is a stored key."""
    backbone: str
    tuned: bool
    """It was trained on all folds of the views but the first."""
    trunk: bool = False
    """It ends early, and tails go on from its last activations."""
    pca: ChannelPca | None = None
    outlier_prototype: Floats | None = None
    """The mean direction of the summaries of synthetic outliers, if it was trained to tell those apart."""


class Encoder:
    """Several threads may call one encoder at once."""

    def __init__(self, network: Network, threads: int = 1) -> None:
        self.transform, self._trunk, self._pca = network.lens, network.trunk, network.pca
        self._session = open_model(network.model, threads)

    def __call__(self, image: Image) -> Features:
        """`image` is fitted to `transform`."""
        early, middle, *last = self.activations(image)
        features = Features.of(early, middle, last[0] if last else middle, self._trunk)
        if self._pca is None:
            return features
        grid = features.grid if last else self._pca.project(features.grid)
        return replace(features, grid=grid, patches=self._pca.patches(middle))

    def activations(self, image: Image) -> list[Floats]:
        """Of each stage: channels x height x width."""
        return [stage[0] for stage in self._session.run(None, {"image": self.transform.as_input(image)})]
