"""LRA: the range as a regression on the logarithm of the area that the four spots mark out.

The paper's straight line, range = a + b ln(area), cannot follow an area that falls with the square of the
range. So the range's logarithm is fitted, and higher powers take up the beams' misalignment.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats


def log_area(pixels: Floats) -> float:
    return math.log(max(cv2.contourArea((pixels - pixels.mean(axis=0)).astype(np.float32)), 1.0))


@dataclass(frozen=True)
class AreaRegression:
    coefficients: Floats

    @classmethod
    def fit(cls, pixels: Floats, ranges: Floats) -> AreaRegression:
        """From n x 4 x 2 spots at n ranges, of which at least four differ."""
        return cls(np.polyfit([log_area(spots) for spots in pixels], np.log(ranges), 3))

    def range(self, pixels: Floats) -> float:
        return float(np.exp(np.polyval(self.coefficients, log_area(pixels))))
