"""A laser head's calibration, as the Ranger uses it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from roomfix.laser.head import Head
from roomfix.laser.lra import AreaRegression


@dataclass(frozen=True)
class LaserCalibration:
    PART: ClassVar[str] = "laser"

    head: Head
    colour: str
    min_range: float
    max_range: float
    """Both a little beyond the taped distances."""
    jitter: float
    """How much more than `Spot.sigma` this head's spots scatter."""
    area: AreaRegression
    network: bytes | None = None
    """The LBP-CNN as ONNX: from `Strips.patterns` to the logarithm of the range and two class scores."""
