"""The field as the survey measured it. Inside this package fields are in µT."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned

MICROTESLA = 1e-6
_SHARP_TURN = 0.5
"""Radians. A mean across such a turn is 1 % too short."""


@dataclass(frozen=True)
class FieldSamples:
    """Field samples in the order of driving. A pass is an unbroken stretch of a drive on one floor."""

    PART: ClassVar[str] = "field_samples"

    poses: Floats
    """x, y and a yaw that does not wrap within a pass."""
    fields: Floats
    """The field in the levelled base frame."""
    floors: Ints
    drives: Ints
    passes: Ints
    """The number of each sample's pass."""
    arc_length: Floats = dataclasses.field(metadata={"key": "way"})
    """Metres since the pass began."""
    rough: Bools
    """Whether the pose comes from waypoints."""

    def __len__(self) -> int:
        return len(self.arc_length)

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

    def averaged(self, spacing: float, split_turns: bool = False) -> FieldSamples:
        """One mean for each `spacing` metres, so that standing still weighs no more than driving.

        With `split_turns`, a sharp turn gets several, since a mean across it would shorten the hard iron.
        """
        begins = (np.diff(self.passes, prepend=-1) != 0) | (
            np.diff(self.arc_length // spacing, prepend=-1) != 0
        )
        if split_turns:
            yaws, first = self.poses[:, 2], np.flatnonzero(begins)
            sharp = np.maximum.reduceat(yaws, first) - np.minimum.reduceat(yaws, first) > _SHARP_TURN
            begins |= sharp[begins.cumsum() - 1] & (np.diff(yaws // (_SHARP_TURN / 2), prepend=0) != 0)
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
            mean(self.arc_length),
            self.rough[first],
        )
