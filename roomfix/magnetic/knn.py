"""Modified k nearest neighbours (mKNN), and the paper's database of magnetic fingerprints."""

import numpy as np

from roomfix.core.arrays import Floats, Ints

NEAREST, KEPT = 11, 7


def nearest(distances: Floats, count: int) -> Ints:
    """The indices of the smallest distances, smallest first."""
    found = np.argpartition(distances, min(count, len(distances)) - 1)[:count]
    order: Ints = found[distances[found].argsort(kind="stable")]
    return order


def modified_knn(distances: Floats, positions: Floats, floors: Ints, groups: int = 1) -> Ints:
    """Of each 11 nearest matches, the 7 that are both close matches and close to another, best first.

    The paper's equation 4 adds the match distance to the weight, which would favour bad matches.
    This follows its text: both terms are inverted, and scaled so that neither's unit matters.
    """
    found = nearest(distances, NEAREST * groups)
    apart = np.linalg.norm(positions[found, None] - positions[found], axis=-1)
    apart[np.not_equal.outer(floors[found], floors[found]) | np.eye(len(found), dtype=bool)] = np.inf
    fit, company = 1 / (distances[found] + 1e-9), 1 / (apart.min(axis=1) + 0.5)
    weights = fit / fit.max() + company / max(company.max(), 1e-9)
    kept: Ints = found[np.argsort(-weights, kind="stable")[: KEPT * groups]]
    return kept
