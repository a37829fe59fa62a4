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

_AMPLITUDES, _FINENESS, _MEMORY = np.array(
    # In times the map's own amplitude and fineness, and the strides remembered.
    [
        (1.0, 1, 10),
        (0.15, 1, 10),  # calm and wild parts
        (0.4, 1, 10),
        (2.5, 1, 10),
        (0.7, 4, 10),  # buildings of a finer grain
        (2.5, 4, 10),
        (1.0, 1, 2),  # just after being carried, or after a magnet
        (0.4, 1, 3),
    ]
).T
_SWITCH = 0.08
_STARTLING = -9.0
_FORGOTTEN = 1e4


class Rival(NamedTuple):
    likelihood: float
    """The reading's, as a logarithm, given those before it."""
    afresh: float
    """The same with none before it."""
    volume: float
    """Half the log determinant of its spread."""

    @property
    def startled(self) -> bool:
        """The field has jumped."""
        return self.likelihood + self.volume < _STARTLING


class Anywhere:
    """The map's own Gaussian process, given nothing but the last few strides."""

    def __init__(self, field: FieldMap) -> None:
        self._prior, self._way = field.prior, 0.0
        mean = field.mean
        self._centre = field.bias + np.array([0, 0, mean[2]])
        # Dead reckoning does not know where north is.
        self._unknown_north = np.diag([1, 1, 0]) * float(mean[:2] @ mean[:2]) / 2
        self._recent: deque[Floats] = deque(maxlen=int(_MEMORY.max()))
        self._weights = np.full(len(_MEMORY), 1 / len(_MEMORY))

    def feel(self, stride: Stride, measured: Floats, noise: Floats) -> Rival:
        self._way += stride.length
        field = turned(measured - self._centre, stride.pose.yaw)
        self._recent.append(np.array([*stride.pose, self._way, *field, *noise]))
        recent = np.array(self._recent)
        covariances = self._covariances(recent[:, :3], recent[:, 3], recent[:, 7:])
        roots = np.linalg.cholesky(covariances)
        squares = np.linalg.solve(roots, recent[:, 4:7].reshape(1, -1, 1))[..., 0] ** 2
        volumes = np.log(np.einsum("nii->ni", roots))

        volume = volumes[:, -3:].sum(axis=1)
        now = log_density(squares[:, -3:].sum(axis=1), volume, 3)
        alone = covariances[0, -3:, -3:]
        afresh = log_density(field @ np.linalg.solve(alone, field), np.log(np.linalg.det(alone)) / 2, 3)
        weights = self._weights * np.exp(now - now.max())
        rival = Rival(float(now.max() + np.log(weights.sum())), float(afresh), float(self._weights @ volume))
        self._weights = (1 - _SWITCH) * weights / weights.sum() + _SWITCH / len(weights)
        return rival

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
        ages = np.arange(count)[::-1].repeat(3)
        np.einsum("nii->ni", covariances)[:] += _FORGOTTEN * (ages >= _MEMORY[:, None])
        return covariances
