"""Change detection by frame differencing: a frame that shows nothing new skips the network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats, Image


@dataclass(frozen=True)
class ChangeParameters:
    cell: int = 8
    """Pixels of the network's input. Frames are compared in cells of this size, which averages noise away."""
    least_change: float = 0.15
    """The RMS difference, over the picture's own contrast, that is new: about that of a turn by 1°."""


_PARAMETERS = ChangeParameters()


class FeatureCache:
    """Encodes a picture only if it differs from the last one encoded, so that slow changes add up."""

    def __init__(self, encode: Callable[[Image], bytes]) -> None:
        self._encode = encode
        self._last: tuple[Floats, bytes] | None = None

    def __call__(self, image: Image) -> bytes:
        scale, last = 1 / _PARAMETERS.cell, self._last
        cells = cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA).astype(np.float32)
        if last is not None:
            contrast = np.linalg.norm(cells - cells.mean(axis=(0, 1)))
            if np.linalg.norm(cells - last[0]) < _PARAMETERS.least_change * contrast:
                return last[1]
        code = self._encode(image)
        # A rejected picture has no code. The next may be sharp, which cells this coarse cannot see.
        self._last = (cells, code) if code else None
        return code

    def reset(self) -> None:
        self._last = None
