"""What the encoder makes of a picture."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats

GRID = (2, 3)


@dataclass(frozen=True)
class Features:
    """Of one picture, or of many along the leading axes."""

    fine: Floats
    """... x channels: the last stage but two, which knows materials and colours."""
    coarse: Floats
    """... x channels: the last stage but one. Like `fine` a root mean square, in which small things count."""
    grid: Floats
    """... x rows x columns x channels: the same stage's averages, which know where things are."""
    summary: Floats
    """... x channels: the last stage's average, which knows what kind of place it is."""
    cut: Floats | None = None
    """... x channels x height x width: the last stage whole, where the network is a trunk for tails."""

    @classmethod
    def of(cls, early: Floats, middle: Floats, last: Floats, trunk: bool = False) -> Features:
        """From three stages' activations, each channels x height x width."""
        summary = last.mean(axis=(1, 2))
        return cls(_strength(early), _strength(middle), _pooled(middle), summary, last if trunk else None)

    @classmethod
    def combine(cls, how: Callable[[list[Floats]], Floats], items: Sequence[Features]) -> Features:
        """`how` is the like of `np.stack`."""
        return cls(*(how(list(column)) for column in zip(*(item.parts for item in items), strict=True)))

    @property
    def parts(self) -> list[Floats]:
        return [self.fine, self.coarse, self.grid, self.summary, *([] if self.cut is None else [self.cut])]

    def __getitem__(self, index: Any) -> Features:
        return Features(*(part[index] for part in self.parts))


def _strength(activations: Floats) -> Floats:
    strength: Floats = np.sqrt(np.einsum("chw,chw->c", activations, activations) / activations[0].size)
    return strength


def _pooled(activations: Floats) -> Floats:
    channels, height, width = activations.shape
    cells: Floats = _cell_weights(height, width) @ activations.reshape(channels, -1).T
    return cells.reshape(*GRID, channels)


@cache
def _cell_weights(height: int, width: int) -> Floats:
    def shares(cells: int, size: int) -> Floats:
        # Soft edges, so that a slight turn of the camera changes the features only slightly.
        distance = (np.arange(size) + 0.5) * cells / size - (np.arange(cells)[:, None] + 0.5)
        weights: Floats = np.exp(-0.5 * (distance / 0.4) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    return np.kron(shares(GRID[0], height), shares(GRID[1], width)).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis."""
    length: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled
