"""Everything that a survey saw, without the pictures: enough to refit every head."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.readings import Camera
from roomfix.vision.features import Features


@dataclass(frozen=True)
class Views:
    """One row for each view, in the order taken. NaN is unknown."""

    PART: ClassVar[str] = "views"

    grids: Floats
    """views x copies x rows x columns x channels, in float16. Copy 0 is the picture itself."""
    summaries: Floats
    """views x copies x channels, in float16."""
    warps: Floats
    """views x copies x (zoom, right, down, roll): how each copy was aimed."""
    rooms: Ints
    """An index into the site's rooms, or -1."""
    poses: Floats
    """views x (x, y, yaw), of the base."""
    floors: Ints
    cameras: Floats
    """views x (mount x, y, yaw, height, pitch, field of view)."""
    headings: Floats
    """The camera's, by a compass."""
    drives: Ints
    """Which recording; -1 for a photo."""
    stamps: Floats

    def __len__(self) -> int:
        return len(self.rooms)

    def __getitem__(self, rows: Ints | Bools) -> Views:
        return Views(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Views]) -> Views:
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def features(self) -> Features:
        return Features(self.grids, self.summaries)

    @property
    def placed(self) -> Bools:
        known: Bools = np.isfinite(self.poses[:, 0])
        return known


def camera_row(camera: Camera) -> list[float]:
    values = (*camera.mount, camera.height, camera.pitch, camera.field_of_view)
    return [math.nan if value is None else value for value in values]
