"""Short descriptors in which views differ much, and one view's styled copies little."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import unit

_MOST_SAMPLES = 2400
_COMPONENTS = 768


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    projection: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Descriptors of length one, so that their product is a cosine."""
        return unit((vectors - self.mean) @ self.projection)

    @classmethod
    def fit(cls, vectors: Floats, size: int = 256) -> Whitening:
        """`vectors` is views x copies x components. With one copy this is plain, shrunk PCA whitening."""
        views, copies, _ = vectors.shape
        rows = vectors.reshape(views * copies, -1)
        mean = rows.mean(axis=0)
        sample = rows[np.random.default_rng(0).permutation(len(rows))[:_MOST_SAMPLES]] - mean
        variances, mixes = _leading(sample @ sample.T, _COMPONENTS)
        basis = sample.T @ (mixes / np.sqrt(variances + 1e-6))
        reduced = (rows @ basis - mean @ basis).reshape(views, copies, -1)
        centres = reduced.mean(axis=1)
        nuisance = (reduced - centres[:, None]).reshape(len(rows), -1) if copies > 1 else centres
        variances, axes = np.linalg.eigh(nuisance.T @ nuisance / len(nuisance))
        calm = axes / np.sqrt(np.abs(variances) + 0.5 * variances.mean() + 1e-12)
        spread = centres @ calm
        variances, axes = _leading(spread.T @ spread, min(size, views))
        flatten = (variances + variances.mean() + 1e-12) ** -0.25
        return cls(mean, (basis @ (calm @ axes * flatten)).astype(np.float32))


def _leading(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    return np.abs(values[::-1][:count]), vectors[:, ::-1][:, :count]
