"""The rival of every hypothesis: the field as it would be anywhere in such a building."""

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.fusion.kalman import Innovation
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap

BIAS_SIGMA = 10.0
"""µT of hard iron that a magnetometer may have beyond the survey's."""

_ROUGHNESS = np.array([0.1, 0.3, 1.0, 3.0])
"""Buildings have calm and wild parts. With one roughness, any calm place would explain any calm drive."""
_SWITCH = 0.05
_MEAN, _ANOMALY, _BIAS = slice(0, 3), slice(3, 6), slice(6, 9)


class Anywhere:
    """Linear filters for the mean field, its local anomaly and the bias, in the dead-reckoned frame."""

    def __init__(self, field: FieldMap) -> None:
        self._field = field
        mean = field.grid.tiles[0, 0, 0, :3]
        horizontal = float(mean[:2] @ mean[:2]) / 2
        self._start = np.concatenate([[0, 0, mean[2], 0, 0, 0], field.bias])
        self._start_variances = np.concatenate(
            [[horizontal, horizontal, 0], field.prior.variances, [BIAS_SIGMA**2] * 3]
        )
        self._means = np.tile(self._start, (len(_ROUGHNESS), 1))
        self._covariances = np.tile(np.diag(self._start_variances), (len(_ROUGHNESS), 1, 1))
        self._weights = np.full(len(_ROUGHNESS), 1 / len(_ROUGHNESS))

    def log_likelihood_afresh(self, measured: Floats) -> float:
        """Of a reading with none before it."""
        jacobian = np.tile(np.eye(3), 3)[None]
        residual = measured - jacobian @ self._start
        covariance = np.diag(self._start_variances)[None]
        return float(Innovation(covariance, residual, jacobian, np.zeros((1, 3, 3))).log_likelihoods[0])

    def feel(self, stride: Stride, measured: Floats, noise: Floats) -> float:
        """The log likelihood of the reading, given those before it."""
        means, covariances = self._means, self._covariances
        kept = np.exp(-stride.length / self._field.persistence)
        means[:, _ANOMALY] *= kept
        covariances[:, _ANOMALY] *= kept
        covariances[:, :, _ANOMALY] *= kept
        renewed = np.outer(_ROUGHNESS**2, self._field.prior.variances) * (1 - kept**2)
        np.einsum("nii->ni", covariances)[:, _ANOMALY] += renewed

        to_base = turned(np.eye(3), stride.pose.yaw)
        jacobian = np.hstack([to_base, to_base, np.eye(3)])
        innovation = Innovation(covariances, measured - means @ jacobian.T, jacobian[None], np.diag(noise))
        logs = innovation.log_likelihoods
        innovation.apply(means, covariances)
        weights = self._weights * np.exp(logs - logs.max())
        self._weights = (1 - _SWITCH) * weights / weights.sum() + _SWITCH / len(weights)
        return float(logs.max() + np.log(weights.sum()))
