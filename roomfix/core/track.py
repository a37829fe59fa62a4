"""Poses over time, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D

_CHORD_M = 0.15
"""Three times the width of a Nao's sway."""
_WINDING = 1.11
"""A path over its chords, if each spanned a right-angled bend. No route has so many."""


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
    """Metres of headway up to each pose.

    A path that winds throughout is measured in chords, so that a walker's sway and a reference's jitter are
    no progress. Each chord's length is spread over its poses in proportion to their motion.
    """
    points = as_complex(poses)
    if not len(points):
        return np.zeros(0)
    ends, anchor = [0], complex(points[0])
    for index, point in enumerate(points.tolist()):
        if abs(point - anchor) >= _CHORD_M or index == len(points) - 1:
            ends.append(index)
            anchor = point
    path, chords = (np.append(0.0, np.abs(np.diff(each)).cumsum()) for each in (points, points[ends]))
    return path if path[-1] <= _WINDING * chords[-1] else np.asarray(np.interp(path, path[ends], chords))


def as_complex(vectors: Floats) -> np.ndarray:
    """x + iy, in which a turn is a product."""
    return vectors[..., 0] + 1j * vectors[..., 1]
