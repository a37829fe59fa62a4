"""The stored features of a survey's views, from which every classifier can be refitted without pictures."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.readings import Camera
from roomfix.vision.features import Features


@dataclass(frozen=True)
class Views:
    """One row for each view, in the order taken. NaN is unknown."""

    PART: ClassVar[str] = "views"

    features: Features
    """views x copies, in 16 bits or fewer. Copy 0 is the picture itself."""
    mirrors: Features
    """More copies, with left and right exchanged: much as a corridor looks from its other end."""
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
    folds: Ints
    """Neighbouring views share one, so that validation leaves them out together."""
    names: NDArray[np.str_]

    def __len__(self) -> int:
        return len(self.rooms)

    def __getitem__(self, rows: Ints | Bools) -> Views:
        if rows.dtype == bool and rows.all():
            return self
        return Views(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Views]) -> Views:
        columns = ([getattr(part, field.name) for part in parts] for field in dataclasses.fields(cls))
        return cls(*map(_joined, columns))

    @property
    def placed(self) -> Bools:
        known: Bools = np.isfinite(self.poses[:, 0])
        return known


def _joined(column: list[Any]) -> Any:
    return (
        Features.combine(np.concatenate, column)
        if isinstance(column[0], Features)
        else np.concatenate(column)
    )


def camera_row(camera: Camera) -> list[float]:
    values = (*camera.mount, camera.height, camera.pitch, camera.field_of_view)
    return [math.nan if value is None else value for value in values]
