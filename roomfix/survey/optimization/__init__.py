"""Nonlinear least squares: Gauss-Newton, and an iterative linear solver for correlated measurements."""
