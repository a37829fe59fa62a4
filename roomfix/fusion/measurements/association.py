"""Probabilistic data association: the EKF update by candidate poses, of which at most one is right."""

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.fusion.ekf import POSE, SIZE, VIEW_ERROR, Innovation
from roomfix.fusion.gaussian_sum import GaussianSum


def associate(
    hypotheses: GaussianSum,
    poses: Floats,
    floors: Ints,
    priors: Floats,
    shared: Floats,
    noises: Floats,
    share: float,
) -> Floats:
    """Updates each EKF in place, and returns for each its odds that each candidate is right.

    `priors` are the candidates' odds, divided by the density of a wrong one. `shared` maps `VIEW_ERROR`
    to the pose. `noises` broadcast to hypotheses x candidates.
    `share` is the part of an observation that this one is.
    """
    means, covariances, count, candidates = (
        hypotheses.means,
        hypotheses.covariances,
        len(hypotheses),
        len(poses),
    )
    jacobians = np.zeros((count, 3, SIZE))
    jacobians[:, :, POSE], jacobians[:, :, VIEW_ERROR] = np.eye(3), shared
    residuals = poses - np.einsum("nij,nj->ni", jacobians, means)[:, None]
    residuals[..., 2] = wrap(residuals[..., 2])
    noises = np.broadcast_to(noises, (count, candidates, 3, 3))
    each = Innovation(
        covariances.repeat(candidates, axis=0),
        residuals.reshape(-1, 3),
        jacobians.repeat(candidates, axis=0),
        noises.reshape(-1, 3, 3),
    )
    support = priors * np.exp(each.log_likelihoods).reshape(count, candidates)
    support *= np.equal.outer(hypotheses.floors, floors)
    total = support.sum(axis=1)
    if share:
        weights = (support + 1e-300) / (total[:, None] + candidates * 1e-300)
        residual, noise = (
            np.einsum("nk,nki->ni", weights, residuals),
            np.einsum("nk,nkij->nij", weights, noises),
        )
        Innovation(covariances, residual, jacobians, noise / share).apply(
            means, covariances, total / (total + 1)
        )
    return np.asarray(support)
