"""The rival of every hypothesis: the field as it would be anywhere, in this building or another.

It has to predict as well as can be done without a map. Against a weaker rival, some wrong place always wins.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.kalman import log_density
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap

BIAS_SIGMA = 10.0
"""µT of hard iron that a magnetometer may have beyond the survey's."""

# Calm and wild parts, and buildings of a finer grain, in times the map's own amplitude and fineness.
_AMPLITUDES = np.array([1.0, 0.15, 0.4, 2.5, 0.7, 2.5])
_FINENESS = np.array([1, 1, 1, 1, 4, 4])
_SWITCH = 0.03
_REMEMBERED = 10


class Rival(NamedTuple):
    likelihood: float
    """The reading's, as a logarithm, given those before it."""
    afresh: float
    """The same with none before it."""
    volume: float
    """Half the log determinant of its spread."""


class Anywhere:
    """The map's own Gaussian process, given nothing but the last few strides."""

    def __init__(self, field: FieldMap) -> None:
        self._prior, self._way = field.prior, 0.0
        mean = field.grid.tiles[0, 0, 0, :3]
        self._centre = field.bias + np.array([0, 0, mean[2]])
        # Dead reckoning does not know where north is.
        self._unknown_north = np.diag([1, 1, 0]) * float(mean[:2] @ mean[:2]) / 2
        self._recent: deque[Floats] = deque(maxlen=_REMEMBERED)

    def feel(self, stride: Stride, measured: Floats, noise: Floats) -> Rival:
        self._way += stride.length
        field = turned(measured - self._centre, stride.pose.yaw)
        self._recent.append(np.array([*stride.pose, self._way, *field, *noise]))
        recent = np.array(self._recent)
        covariances = self._covariances(recent[:, :3], recent[:, 3], recent[:, 7:])
        roots = np.linalg.cholesky(covariances)
        squares = np.linalg.solve(roots, recent[:, 4:7].reshape(1, -1, 1))[..., 0] ** 2
        volumes = np.log(np.einsum("nii->ni", roots))

        before = -(squares[:, :-3] / 2 + volumes[:, :-3]).sum(axis=1)
        weights = np.exp(before - before.max())
        weights = (1 - _SWITCH) * weights / weights.sum() + _SWITCH / len(weights)
        volume = volumes[:, -3:].sum(axis=1)
        now = log_density(squares[:, -3:].sum(axis=1), volume, 3)
        alone = covariances[0, -3:, -3:]
        afresh = log_density(field @ np.linalg.solve(alone, field), np.log(np.linalg.det(alone)) / 2, 3)
        likelihood = now.max() + np.log(weights @ np.exp(now - now.max()))
        return Rival(float(likelihood), float(afresh), float(weights @ volume))

    def _covariances(self, poses: Floats, way: Floats, noises: Floats) -> Floats:
        """Of the readings in the dead-reckoned frame, the newest last, for each kind of building."""
        prior, count = self._prior, len(way)
        blocks = {
            fineness: prior.between(poses[:, :2] * fineness, poses[:, :2] * fineness).reshape(
                3, count, 3, count
            )
            for fineness in set(_FINENESS.tolist())
        }
        anomalies = np.array([blocks[fineness] for fineness in _FINENESS.tolist()]).transpose(0, 2, 1, 4, 3)
        shared = np.exp(-np.abs(np.subtract.outer(way, way)) / prior.pass_length)
        rest = shared[:, None, :, None] * np.diag(prior.pass_error**2)[:, None] + self._unknown_north[:, None]
        axes = turned(np.eye(3), poses[:, 2, None]).swapaxes(1, 2).reshape(-1, 3)
        common = rest.reshape(3 * count, -1) + np.diag(noises.ravel()) + BIAS_SIGMA**2 * axes @ axes.T
        covariances: Floats = _AMPLITUDES[:, None, None] ** 2 * anomalies.reshape(-1, *common.shape) + common
        return covariances
