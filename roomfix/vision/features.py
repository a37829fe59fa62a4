"""Global and regional pooling of a network's activations into the features of a picture."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats

GRID = (2, 3)
_CELL_SOFTNESS = 0.4
"""Cells. With soft edges, a slight turn of the camera changes the features only slightly."""


@dataclass(frozen=True)
class Features:
    """Of one picture, or of many along the leading axes."""

    fine: Floats
    """... x channels: the early stage, which responds to materials and colours."""
    coarse: Floats
    """... x channels: the middle stage. Like `fine` a root mean square, in which small things count."""
    grid: Floats
    """... x rows x columns x channels: the middle stage's averages, which tell where things are."""
    summary: Floats
    """... x channels: the average of the last stage, or of the middle one if the network ends there."""
    cut: Floats | None = None
    """... x channels x height x width: the last stage whole, where the network is a trunk for tails."""
    patches: Floats | None = None
    """... x rows x columns x channels: local descriptors. Networks from roomfix 0.1.0 give none."""

    @classmethod
    def of(cls, early: Floats, middle: Floats, last: Floats, trunk: bool = False) -> Features:
        """From three stages' activations, each channels x height x width."""
        grid, summary = pooled(middle, GRID), last.mean(axis=(1, 2))
        return cls(_rms(early), _rms(middle), grid, summary, last if trunk else None)

    @classmethod
    def combine(cls, how: Callable[[list[Floats]], Floats], items: Sequence[Features]) -> Features:
        """`how` is the like of `np.stack`."""
        columns = zip(*(item.parts for item in items), strict=True)
        return items[0].with_parts(how(list(column)) for column in columns)

    @property
    def parts(self) -> list[Floats]:
        return [getattr(self, name) for name in self._names]

    def with_parts(self, parts: Iterable[Floats]) -> Features:
        return Features(**dict(zip(self._names, parts, strict=True)))

    def __getitem__(self, index: Any) -> Features:
        return self.with_parts(part[index] for part in self.parts)

    def compact(self) -> Features:
        """In float16, as a site stores them. The patches are in int8 already."""
        return self.with_parts(
            part if part is self.patches else part.astype(np.float16) for part in self.parts
        )

    @property
    def grid_is_projected(self) -> bool:
        """It is where the network ends with its middle stage, whose full average is then in `summary`."""
        return bool(self.grid.shape[-1] < self.coarse.shape[-1])

    @property
    def _names(self) -> list[str]:
        return [field.name for field in dataclasses.fields(self) if getattr(self, field.name) is not None]


def pooled(activations: Floats, shape: tuple[int, ...]) -> Floats:
    """Rows x columns x channels: the averages of channels x height x width over a grid of that shape."""
    channels, height, width = activations.shape
    cells: Floats = _cell_weights(*shape, height, width) @ activations.reshape(channels, -1).T
    return cells.reshape(*shape, channels)


def _rms(activations: Floats) -> Floats:
    strength: Floats = np.sqrt(np.einsum("chw,chw->c", activations, activations) / activations[0].size)
    return strength


@cache
def _cell_weights(rows: int, columns: int, height: int, width: int) -> Floats:
    def shares(cells: int, size: int) -> Floats:
        if cells == size:
            return np.eye(size)
        distance = (np.arange(size) + 0.5) * cells / size - (np.arange(cells)[:, None] + 0.5)
        weights: Floats = np.exp(-0.5 * (distance / _CELL_SOFTNESS) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    return np.kron(shares(rows, height), shares(columns, width)).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    """Scaled to length one along the last axis."""
    length: Floats = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(length, 1e-12)
    return scaled
