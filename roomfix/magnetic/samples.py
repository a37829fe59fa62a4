"""The field as the survey measured it. Inside this package fields are in µT."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned

MICROTESLA = 1e-6


@dataclass(frozen=True)
class FieldSamples:
    """In the order of driving."""

    PART: ClassVar[str] = "field_samples"

    poses: Floats
    """x, y and a yaw that does not wrap within a pass."""
    fields: Floats
    """In the levelled base frame."""
    floors: Ints
    drives: Ints
    passes: Ints
    """Counts the unbroken stretches on one floor."""
    way: Floats
    """Metres since the pass began."""
    rough: Bools
    """Whether the pose comes from waypoints."""

    def __len__(self) -> int:
        return len(self.way)

    def __getitem__(self, which: Ints | Bools) -> FieldSamples:
        return FieldSamples(*(getattr(self, field.name)[which] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[FieldSamples]) -> FieldSamples:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    @property
    def positions(self) -> Floats:
        return self.poses[..., :2]

    @property
    def map_fields(self) -> Floats:
        return turned(self.fields, self.poses[..., 2])

    def averaged(self, spacing: float) -> FieldSamples:
        """One mean for each `spacing` metres, so that standing still weighs no more than driving."""
        begins = (np.diff(self.passes, prepend=-1) != 0) | (np.diff(self.way // spacing, prepend=-1) != 0)
        first, bins = np.flatnonzero(begins), begins.cumsum() - 1
        counts = np.bincount(bins)

        def mean(values: Floats) -> Floats:
            means: Floats = (np.add.reduceat(values, first).T / counts).T
            return means

        poses = mean(self.poses)
        return FieldSamples(
            poses,
            turned(mean(self.map_fields), -poses[:, 2]),
            self.floors[first],
            self.drives[first],
            self.passes[first],
            mean(self.way),
            self.rough[first],
        )
