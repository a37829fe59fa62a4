"""Two ways to describe a view: as one place among others, and as a kind of room."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import Features, unit
from roomfix.vision.whitening import Whitening, principal_axes

_CELL_CHANNELS = 160


@dataclass(frozen=True)
class PlaceDescriber:
    """Whitens each aspect of the features alone, and joins them with equal weight."""

    channels: Floats
    """Shortens each cell of the grid."""
    fine: Whitening
    coarse: Whitening
    average: Whitening
    layout: Whitening
    summary: Whitening | None = None
    """None where the network ends with its middle stage."""

    def __call__(self, features: Features) -> Floats:
        return self.describe(aspects(features, self.channels))

    def describe(self, raw: list[Floats]) -> Floats:
        whitenings = filter(None, (self.fine, self.coarse, self.average, self.layout, self.summary))
        parts = [whiten(aspect) for whiten, aspect in zip(whitenings, raw, strict=True)]
        return np.concatenate(parts, axis=-1) / math.sqrt(len(parts))


def cell_channels(features: Features) -> Floats:
    return principal_axes(features.grid.reshape(-1, features.grid.shape[-1]), _CELL_CHANNELS)


def aspects(features: Features, channels: Floats) -> list[Floats]:
    """What `PlaceDescriber` whitens, in the order of its fields."""
    grid = features.grid.astype(np.float32)
    *leading, rows, columns, depth = grid.shape
    layout = (grid.reshape(-1, depth) @ channels).reshape(*leading, rows * columns * channels.shape[1])
    fine, coarse = softened(features.fine), softened(features.coarse)
    if features.grid_is_projected:
        return [fine, coarse, softened(features.summary), unit(layout)]
    average = softened(grid.mean(axis=(-3, -2)))
    return [fine, coarse, average, unit(layout), unit(features.summary.astype(np.float32))]


def kind(summary: Floats) -> Floats:
    """Not whitened: that would play down just what the rooms of one kind share."""
    return softened(summary)


def softened(values: Floats) -> Floats:
    """The root keeps a few strong channels from drowning the rest."""
    values = values.astype(np.float32)
    return unit(np.copysign(np.sqrt(np.abs(values)), values))
