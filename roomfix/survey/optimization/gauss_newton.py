"""Robust Gauss-Newton for a factor graph, with a sparse direct solver."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from roomfix.core.arrays import Floats, Ints

_NUDGE = 1e-6
_OUTLIER_SIGMAS = 2.5
_SETTLED = 5e-3
_MOST_NEIGHBOURS = 150


class Unknowns:
    def __init__(self) -> None:
        self.values: Floats = np.zeros(0)

    def add(self, start: Floats) -> Ints:
        """The columns of new unknowns, in the shape of their starting values."""
        columns = len(self.values) + np.arange(start.size).reshape(start.shape)
        self.values = np.append(self.values, start)
        return columns


class Linearizable(Protocol):
    @property
    def columns(self) -> Ints: ...

    def linearized(self, values: Floats) -> tuple[sparse.csr_matrix, Floats]:
        """The whitened Jacobian and residuals."""


@dataclass(frozen=True)
class Factor:
    """Many measurements of one kind."""

    columns: Ints
    """Measurement x k: the unknowns that each depends on."""
    residuals: Callable[[Floats], Sequence[Floats]]
    """From those unknowns' values, k x measurement, to each component's error in standard deviations."""
    robust: bool = False
    """A measurement may be an outlier, so it has the Cauchy loss."""
    loss_scale: float = _OUTLIER_SIGMAS
    """The residual, in standard deviations, at which that loss halves its weight."""

    def squared_residuals(self, values: Floats) -> Floats:
        squares: Floats = np.square(self.residuals(values[self.columns.T])).sum(axis=0)
        return squares

    def linearized(self, values: Floats) -> tuple[sparse.csr_matrix, Floats]:
        own = values[self.columns.T]
        residuals = np.array(self.residuals(own))
        slopes = [
            (self.residuals(own + nudge[:, None]) - residuals) / _NUDGE for nudge in np.eye(len(own)) * _NUDGE
        ]
        weights = robust_weights(self.robust * residuals, self.loss_scale)
        entries = np.stack(slopes, axis=-1) * weights[:, None]
        columns = np.broadcast_to(self.columns, entries.shape)
        starts = np.arange(residuals.size + 1) * len(own)
        design = sparse.csr_matrix((entries.ravel(), columns.ravel(), starts), (residuals.size, len(values)))
        return design, (residuals * weights).ravel()


def robust_weights(residuals: Floats, scale: float = _OUTLIER_SIGMAS) -> Floats:
    """For each measurement, from its components' errors in standard deviations, under Cauchy's loss."""
    weights: Floats = (1 + np.square(residuals).sum(axis=0) / scale**2) ** -0.5
    return weights


def prior(columns: Ints, means: Floats | float, sigmas: Floats | float) -> Factor:
    return Factor(columns.reshape(-1, 1), lambda values: [(values[0] - np.ravel(means)) / np.ravel(sigmas)])


def minimize(factors: Sequence[Linearizable], values: Floats, most_steps: int) -> Floats:
    order, last = None, np.zeros_like(values)
    for _ in range(most_steps):
        design, residuals = _linearized(factors, values)
        step, order = _solve(design, residuals, order)
        # A step that undoes the last one shows a Hessian that is too small, and would oscillate.
        last = step / 2 if step @ last < 0 else step
        values = values - last
        if np.abs(step).max() < _SETTLED:
            break
    return values


def sample_errors(factors: Sequence[Linearizable], values: Floats, count: int) -> Floats:
    """Unknown x draw, from the solution's distribution. They stand in for a covariance too large to hold."""
    design, residuals = _linearized(factors, values)
    return _solve(design, np.random.default_rng(0).standard_normal((len(residuals), count), np.float32))[0]


def _linearized(factors: Sequence[Linearizable], values: Floats) -> tuple[sparse.csr_matrix, Floats]:
    designs, residuals = zip(*(each.linearized(values) for each in factors if len(each.columns)), strict=True)
    design = sparse.vstack(designs, format="csr")
    design.eliminate_zeros()
    return design, np.concatenate(residuals)


def _solve(design: sparse.csr_matrix, residuals: Floats, order: Ints | None = None) -> tuple[Floats, Ints]:
    """The least-squares solution, and an order of elimination that suits designs like this one."""
    factorise = partial(splu, diag_pivot_thresh=0, options={"SymmetricMode": True})
    # The ridge term keeps unknowns fixed that no measurement constrains.
    normal = (design.T @ design + 1e-8 * sparse.identity(design.shape[1])).tocsc()
    if order is None:
        # Unknowns that touch a whole drive go last: among the rest, they would stall the ordering.
        everywhere = np.diff(normal.indptr) > _MOST_NEIGHBOURS
        local = np.flatnonzero(~everywhere)
        ranks = factorise(normal[local][:, local], "MMD_AT_PLUS_A").perm_c
        order = np.append(local[ranks.argsort()], np.flatnonzero(everywhere))
    solution = factorise(normal[order][:, order], "NATURAL").solve((design.T @ residuals)[order])
    return solution[order.argsort()], order
