"""Generalised least squares by preconditioned conjugate gradients, without forming the normal matrix.

Where many passes cover the same ground, every pair of them shares an entry of that matrix, and its
factorisation fills in further. Here each block of measurements keeps at most its own covariance's factor,
so memory grows with the number of measurements alone.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from roomfix.core.arrays import Floats, Ints

_TOLERANCE = 1e-6
"""The share of the gradient that may remain. The solution is then within a millimetre of the exact one."""


@dataclass(frozen=True)
class NormalBlock:
    """The share of the normal matrix that one block of correlated measurements adds."""

    unknowns: Ints
    diagonal: Floats
    times: Callable[[Floats], Floats]
    """Multiplies it by values of `unknowns`."""


@dataclass(frozen=True)
class Block:
    """Linearised measurements whose errors are correlated with each other, and with no others."""

    unknowns: Ints
    factor: Floats
    """The lower Cholesky factor of their covariance."""
    jacobian: Floats
    residuals: Floats
    """Whitened by `factor`."""

    @cached_property
    def design(self) -> Floats:
        """The whitened Jacobian."""
        design: Floats = solve_triangular(self.factor, self.jacobian, lower=True, check_finite=False)
        return design

    def normal(self) -> NormalBlock:
        """The block's part of the normal matrix, stored whole or in factors, whichever is smaller."""
        diagonal = np.square(self.design).sum(axis=0)
        if len(self.unknowns) < len(self.factor):
            return NormalBlock(self.unknowns, diagonal, (self.design.T @ self.design).dot)
        factor, jacobian = (self.factor, True), sparse.csr_matrix(self.jacobian)
        return NormalBlock(
            self.unknowns,
            diagonal,
            lambda values: jacobian.T @ cho_solve(factor, jacobian @ values, check_finite=False),
        )


def solve_normal_equations(blocks: Sequence[NormalBlock], sigmas: Floats, gradient: Floats) -> Floats:
    """`sigmas` holds the standard deviation of each unknown's prior."""
    diagonal = sigmas**-2
    for block in blocks:
        diagonal[block.unknowns] += block.diagonal
    scales = diagonal**-0.5

    def scaled_product(scaled: Floats) -> Floats:
        values = scales * scaled
        product = values / sigmas**2
        for block in blocks:
            product[block.unknowns] += block.times(values[block.unknowns])
        result: Floats = scales * product
        return result

    normal = LinearOperator((len(sigmas),) * 2, scaled_product, dtype=float)
    solution: Floats = scales * cg(normal, scales * gradient, rtol=_TOLERANCE)[0]
    return solution
