"""Modified k nearest neighbours (mKNN), and the paper's database of magnetic fingerprints."""

import math

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.magnetic.samples import FieldSamples

NEAREST, KEPT = 11, 7
POINTS = 16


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


def pattern(arc_length: Floats, fields: Floats, ends: Floats, length: float) -> Floats:
    """For each end, the horizontal and vertical strength up to it, less their means: an offset drops out."""
    along = ends[:, None] + np.linspace(-length, 0, POINTS)
    strengths = (np.hypot(fields[:, 0], fields[:, 1]), fields[:, 2])
    patterns = np.stack([np.interp(along, arc_length, strength) for strength in strengths], axis=1)
    centred: Floats = patterns - patterns.mean(axis=2, keepdims=True)
    return centred.reshape(len(ends), 2 * POINTS)


class Fingerprints:
    """The paper's fingerprints, indexed by distance and not by time, in both directions of each pass."""

    def __init__(self, samples: FieldSamples, length: float) -> None:
        self.length = length
        samples = samples.averaged(length / POINTS / 2)
        patterns, poses, floors = [], [], []
        for members in np.split(np.arange(len(samples)), np.flatnonzero(np.diff(samples.passes)) + 1):
            for order, turn in ((members, 0.0), (members[::-1], math.pi)):
                arc_length = np.abs(samples.arc_length[order] - samples.arc_length[order[0]])
                whole = order[arc_length >= length]
                patterns.append(
                    pattern(arc_length, samples.fields[order], arc_length[arc_length >= length], length)
                )
                poses.append(samples.poses[whole] + (0, 0, turn))
                floors.append(samples.floors[whole])
        self.poses, self.floors = np.concatenate(poses), np.concatenate(floors)
        self._patterns = np.concatenate(patterns)
        self._squares = (self._patterns**2).sum(axis=1)

    def distances(self, measured: Floats) -> Floats:
        squares = self._squares - 2 * self._patterns @ measured + measured @ measured
        distances: Floats = np.sqrt(np.maximum(squares, 0) / len(measured))
        return distances
