"""The paper's database: the field's pattern over the last few metres, at each point of the survey."""

import math

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.magnetic.samples import FieldSamples

POINTS = 16


def pattern(arc_length: Floats, fields: Floats, ends: Floats, length: float) -> Floats:
    """For each end, the horizontal and vertical strength up to it, less their means: an offset drops out."""
    along = ends[:, None] + np.linspace(-length, 0, POINTS)
    strengths = (np.hypot(fields[:, 0], fields[:, 1]), fields[:, 2])
    patterns = np.stack([np.interp(along, arc_length, strength) for strength in strengths], axis=1)
    centred: Floats = patterns - patterns.mean(axis=2, keepdims=True)
    return centred.reshape(len(ends), 2 * POINTS)


class Fingerprints:
    """Indexed by distance, not by time, and in both directions of each pass."""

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
