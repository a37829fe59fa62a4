"""Learned whitening of pooled features, as in image retrieval: the global descriptors of a view.

The whitening divides by the scatter among the augmentations of one view, which removes what a camera changes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import Features, unit

_MOST_SAMPLES = 2400
_MOST_COMPONENTS = 2048
_REDUCED_COMPONENTS = 768


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    projection: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Descriptors of length one, so that their product is a cosine."""
        rows = (vectors - self.mean).reshape(-1, len(self.mean))
        return unit(rows @ self.projection).reshape(*vectors.shape[:-1], -1)

    @classmethod
    def fit(cls, vectors: Floats, size: int = 256, shrinkage: float = 0.5) -> Whitening:
        """`vectors` is views x copies x components. With one copy this is plain, shrunk PCA whitening.

        `shrinkage` times the mean variance is added to each variance of the scatter.
        """
        from scipy import linalg

        views, copies, components = vectors.shape
        if components > _MOST_COMPONENTS:
            basis = principal_axes(vectors.reshape(-1, components), _REDUCED_COMPONENTS)
            short = (vectors.reshape(-1, components) @ basis).reshape(views, copies, -1)
            reduced = cls.fit(short, size, shrinkage)
            return cls(vectors.mean(axis=(0, 1)), basis @ reduced.projection)
        centres = vectors.mean(axis=1)
        mean = centres.mean(axis=0)
        nuisance = (vectors - (centres[:, None] if copies > 1 else mean)).reshape(-1, components)
        scatter = nuisance.T @ nuisance / len(nuisance)
        scatter.flat[:: components + 1] += shrinkage * scatter.trace() / components + 1e-12
        root = linalg.cholesky(scatter, lower=True)
        spread = linalg.solve_triangular(root, (centres - mean).T, lower=True).T
        axes = principal_axes(spread, size)
        variances = np.square(spread @ axes).sum(axis=0)
        axes *= (variances + variances.mean() + 1e-12) ** -0.25
        return cls(mean, linalg.solve_triangular(root, axes, lower=True, trans="T").astype(np.float32))


def principal_axes(rows: Floats, count: int) -> Floats:
    """Components x at most `count`: the directions in which `rows` vary most."""
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:_MOST_SAMPLES]].astype(np.float32)
    sample -= sample.mean(axis=0)
    few = len(sample) <= sample.shape[1]
    vectors = np.linalg.eigh(sample @ sample.T if few else sample.T @ sample)[1][:, ::-1]
    vectors = np.ascontiguousarray(vectors[:, : min(count, max(len(sample) - 1, 1))])
    return np.ascontiguousarray(unit(vectors.T @ sample).T) if few else vectors


_CELL_CHANNELS = 160


@dataclass(frozen=True)
class PlaceWhitening:
    """Whitens each pooling of the features alone, and joins them with equal weight."""

    channels: Floats
    """Shortens each cell of the grid."""
    fine: Whitening
    coarse: Whitening
    average: Whitening
    layout: Whitening
    summary: Whitening | None = None
    """None where the network ends with its middle stage."""

    def __call__(self, features: Features) -> Floats:
        return self.describe(poolings(features, self.channels))

    def describe(self, raw: list[Floats]) -> Floats:
        whitenings = filter(None, (self.fine, self.coarse, self.average, self.layout, self.summary))
        parts = [whiten(pooling) for whiten, pooling in zip(whitenings, raw, strict=True)]
        return np.concatenate(parts, axis=-1) / math.sqrt(len(parts))


def cell_channels(features: Features) -> Floats:
    return principal_axes(features.grid.reshape(-1, features.grid.shape[-1]), _CELL_CHANNELS)


def poolings(features: Features, channels: Floats) -> list[Floats]:
    """What `PlaceWhitening` whitens, in the order of its fields."""
    grid = features.grid.astype(np.float32)
    *leading, rows, columns, depth = grid.shape
    layout = (grid.reshape(-1, depth) @ channels).reshape(*leading, rows * columns * channels.shape[1])
    fine, coarse = power_normalized(features.fine), power_normalized(features.coarse)
    if features.grid_is_projected:
        return [fine, coarse, power_normalized(features.summary), unit(layout)]
    average = power_normalized(grid.mean(axis=(-3, -2)))
    return [fine, coarse, average, unit(layout), unit(features.summary.astype(np.float32))]


def kind(summary: Floats) -> Floats:
    """Not whitened: that would play down just what the rooms of one kind share."""
    return power_normalized(summary)


def power_normalized(values: Floats) -> Floats:
    """The root keeps a few strong channels from drowning the rest."""
    values = values.astype(np.float32)
    return unit(np.copysign(np.sqrt(np.abs(values)), values))
