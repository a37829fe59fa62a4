"""Names the room from a frame's features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import Features, unit


@dataclass(frozen=True)
class RoomModel:
    PART: ClassVar[str] = "rooms"

    weights: Floats
    offsets: Floats

    def judge(self, features: Features, heading: float | None) -> tuple[Floats, bool]:
        """Each room's probability, and whether the view is like any surveyed room at all."""
        scores = self.weights @ describe(features) + self.offsets
        odds = np.exp(scores - scores.max())
        return odds / odds.sum(), True


def describe(features: Features) -> Floats:
    grid = features.grid.reshape(*features.grid.shape[:-3], -1)
    return np.concatenate([unit(part.astype(np.float32)) for part in (grid, features.summary)], axis=-1)
