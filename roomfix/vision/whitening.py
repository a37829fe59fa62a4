"""Short descriptors in which views differ much, and one view's styled copies little."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.vision.features import unit

_MOST_SAMPLES = 2400
_MOST_COMPONENTS = 2048
_REDUCED_COMPONENTS = 768
_SHRINKAGE = 0.5


@dataclass(frozen=True)
class Whitening:
    mean: Floats
    projection: Floats

    def __call__(self, vectors: Floats) -> Floats:
        """Descriptors of length one, so that their product is a cosine."""
        rows = (vectors - self.mean).reshape(-1, len(self.mean))
        return unit(rows @ self.projection).reshape(*vectors.shape[:-1], -1)

    @classmethod
    def fit(cls, vectors: Floats, size: int = 256) -> Whitening:
        """`vectors` is views x copies x components. With one copy this is plain, shrunk PCA whitening."""
        from scipy import linalg

        views, copies, components = vectors.shape
        if components > _MOST_COMPONENTS:
            basis = principal_axes(vectors.reshape(-1, components), _REDUCED_COMPONENTS)
            reduced = cls.fit((vectors.reshape(-1, components) @ basis).reshape(views, copies, -1), size)
            return cls(vectors.mean(axis=(0, 1)), basis @ reduced.projection)
        centres = vectors.mean(axis=1)
        mean = centres.mean(axis=0)
        nuisance = (vectors - (centres[:, None] if copies > 1 else mean)).reshape(-1, components)
        scatter = nuisance.T @ nuisance / len(nuisance)
        scatter.flat[:: components + 1] += _SHRINKAGE * scatter.trace() / components + 1e-12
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
