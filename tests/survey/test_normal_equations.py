"""The iterative solver, against dense generalised least squares."""

import numpy as np
import pytest

from roomfix.survey.optimization.conjugate_gradients import Block, solve_normal_equations


@pytest.mark.parametrize("width", [5, 40], ids=["few unknowns in a block", "more than measurements"])
def test_the_solution_is_the_exact_one(width):
    random, rows, count = np.random.default_rng(0), 12, 60
    sigmas = np.geomspace(1e-3, 100, count)
    normal, blocks, gradient = np.diag(sigmas**-2), [], random.normal(size=count)
    for _ in range(10):
        unknowns, jacobian = random.choice(count, width, replace=False), random.normal(size=(rows, width))
        covariance = np.cov(random.normal(size=(rows, 3 * rows)))
        normal[np.ix_(unknowns, unknowns)] += jacobian.T @ np.linalg.solve(covariance, jacobian)
        blocks.append(Block(unknowns, np.linalg.cholesky(covariance), jacobian, np.zeros(rows)).normal())
    exact = np.linalg.solve(normal, gradient)
    assert solve_normal_equations(blocks, sigmas, gradient) == pytest.approx(exact, abs=1e-4)
