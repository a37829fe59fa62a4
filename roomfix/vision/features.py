"""What the encoder makes of a picture."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats


@dataclass(frozen=True)
class Features:
    """Of one picture, or of many along the leading axes."""

    grid: Floats
    """... x rows x columns x channels: the last stage but one, which knows textures and where they are."""
    summary: Floats
    """... x channels: the last stage's average, which knows what kind of place it is."""

    def __getitem__(self, index: Any) -> Features:
        return Features(self.grid[index], self.summary[index])

    @classmethod
    def stack(cls, items: list[Features]) -> Features:
        return cls(np.stack([item.grid for item in items]), np.stack([item.summary for item in items]))


def pooled(activations: Floats, rows: int, columns: int) -> Floats:
    """Channels x height x width, averaged to rows x columns x channels."""
    channels, height, width = activations.shape
    cells: Floats = _cell_weights(rows, columns, height, width) @ activations.reshape(channels, -1).T
    return cells.reshape(rows, columns, channels)


@cache
def _cell_weights(rows: int, columns: int, height: int, width: int) -> Floats:
    def shares(cells: int, size: int) -> Floats:
        # Soft edges, so that a slight turn of the camera changes the features only slightly.
        distance = (np.arange(size) + 0.5) * cells / size - (np.arange(cells)[:, None] + 0.5)
        weights: Floats = np.exp(-0.5 * (distance / 0.4) ** 2)
        return weights / weights.sum(axis=1, keepdims=True)

    return np.kron(shares(rows, height), shares(columns, width)).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis."""
    length: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.maximum(length, 1e-12)
