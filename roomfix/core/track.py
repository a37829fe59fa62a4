"""Poses over time, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D


@dataclass(frozen=True)
class Track:
    stamps: Floats
    poses: Floats
    """x, y and a yaw that does not wrap."""

    @classmethod
    def of(cls, stamps: Sequence[float] | Floats, poses: Sequence[Pose2D] | Floats) -> Track:
        array = np.array(poses, float).reshape(-1, 3)
        array[:, 2] = np.unwrap(array[:, 2])
        return cls(np.array(stamps, float), array)

    def at(self, stamps: Floats) -> Floats:
        return np.stack([np.interp(stamps, self.stamps, column) for column in self.poses.T], axis=-1)


def travelled(poses: Floats) -> Floats:
    """Metres along the path up to each pose."""
    return np.concatenate([[0.0], np.hypot(*np.diff(poses[:, :2], axis=0).T).cumsum()])[: len(poses)]


def as_complex(vectors: Floats) -> np.ndarray:
    """x + iy, in which a turn is a product."""
    return vectors[..., 0] + 1j * vectors[..., 1]
