"""Learns the Gaussian process's hyperparameters by cross-validation, on stretches of the survey left out."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize

from roomfix.core.arrays import Floats, Ints
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples

CORRELATION_LENGTH_RANGE_M = (0.2, 4.0)
_PATCHES = 48
_PATCH_SAMPLES = 80
_LEFT_OUT_SHARE = 0.4
_FLOORS_DIFFER = 0.5
"""The standard deviation of the logarithm of a floor's hyperparameter over the site's."""


def measure_correlation_length(samples: FieldSamples) -> float:
    """The distance along a pass at which the field has made 60 % of the change that it makes at length."""
    vertical, lags = samples.fields[:, 2], np.geomspace(0.1, 12.0, 22)
    along = samples.arc_length + samples.passes * (samples.arc_length.max() + 2 * lags[-1])
    changes = []
    for lag in lags:
        later = np.minimum(np.searchsorted(along, along + lag), len(along) - 1)
        paired = np.abs(along[later] - along - lag) < lag
        changes.append(np.abs(vertical[later] - vertical)[paired].mean() if paired.sum() > 20 else 0.0)
    rising = np.maximum.accumulate(changes)
    return float(np.clip(np.interp(0.6 * rising[-1], rising, lags), *CORRELATION_LENGTH_RANGE_M))


def patches(samples: FieldSamples, most: int) -> Iterator[Ints]:
    """Splits the samples into compact groups, each on one floor."""
    pending = [np.flatnonzero(samples.floors == floor) for floor in np.unique(samples.floors)]
    while pending:
        members = pending.pop()
        if len(members) <= most:
            yield members
            continue
        positions = samples.positions[members]
        order = members[positions[:, np.ptp(positions, axis=0).argmax()].argsort()]
        groups = -(-len(members) // most)
        pending += np.split(order, [len(members) * (groups // 2) // groups])


def first_guess(samples: FieldSamples, correlation_length: float) -> FieldPrior:
    spread = max(_vertical_spread(samples), 0.5)
    return FieldPrior(
        lengths=np.array([1.5, 4.0]) * correlation_length,
        amplitudes=np.array([0.4, 0.5]) * spread,
        vertical=1.0,
        below=0.0,
        trend=0.4 * spread,
        pass_error=np.full(3, 0.15 * spread),
        pass_length=2 * correlation_length,
        noise=np.full(3, 0.05 * spread),
    )


def floor_means(samples: FieldSamples) -> Floats:
    """The mean field of each floor up to the highest. One without samples has that of all."""
    fields = samples.map_fields
    on_floors = (fields[samples.floors == floor] for floor in range(samples.floors.max() + 1))
    return np.array([(own if len(own) else fields).mean(axis=0) for own in on_floors])


def learn_prior(
    samples: FieldSamples, start: FieldPrior, correlation_length: float, rounds: int, shrink: bool = False
) -> FieldPrior:
    """With `shrink`, `start` is also a hyperprior, which keeps a floor with few samples from overfitting."""
    random = np.random.default_rng(0)
    means, groups = floor_means(samples), list(patches(samples, _PATCH_SAMPLES))
    trials = []
    for chosen in random.permutation(len(groups))[:_PATCHES]:
        patch = samples[groups[chosen]]
        _, stretch = np.unique(
            patch.passes * 1e6 + patch.arc_length // (8 * correlation_length), return_inverse=True
        )
        draws = random.random(stretch.max() + 1)
        left_out = np.tile((draws <= max(_LEFT_OUT_SHARE, draws.min()))[stretch], 3)
        # With the kept samples first, the rest of a Cholesky factor predicts the others from them.
        order = left_out.argsort(kind="stable")
        trials.append(
            (patch, order, (patch.map_fields - means[patch.floors]).T.ravel()[order], left_out[order])
        )
    count = max(sum(left_out.sum() for *_, left_out in trials), 1)

    def negative_log_likelihood(values: Floats) -> float:
        prior, total = _from_values(values), 0.0
        for patch, order, measured, left_out in trials:
            factor = cholesky(prior.of_samples(patch)[order][:, order], lower=True, check_finite=False)
            residuals = solve_triangular(factor, measured, lower=True, check_finite=False)
            total += _student_loss(residuals, factor.diagonal())[left_out].sum()
            # The same again, for each left-out sample from the kept ones alone.
            rest = factor[left_out][:, left_out]
            spreads = np.linalg.norm(rest, axis=1)
            total += _student_loss(rest @ residuals[left_out] / spreads, spreads).sum()
        return float((total + shrink * np.square((values - begin) / _FLOORS_DIFFER).sum()) / count)

    # A single pass cannot tell its own error from the field, so that error has a floor.
    least_error = max(0.04 * _vertical_spread(samples), 0.2)
    limits = [
        (0.8 * correlation_length, 4 * correlation_length),
        (2 * correlation_length, 20 * correlation_length),
        (0.01, 200),
        (0.01, 200),
        (0.4, 2.5),
    ]
    limits += [
        (0.1, 50),
        (least_error, 50),
        (least_error, 50),
        (0.5 * correlation_length, 1.5 * correlation_length),
        (0.05, 20),
        (0.05, 20),
    ]
    bounds = [*np.log(limits), (-0.95, 0.95)]
    begin = np.clip(_to_values(start), *np.transpose(bounds))
    options = {"maxiter": rounds, "maxfun": 20 * rounds, "ftol": 2e-4, "eps": 1e-5}
    return _from_values(
        minimize(negative_log_likelihood, begin, method="L-BFGS-B", bounds=bounds, options=options).x
    )


def _vertical_spread(samples: FieldSamples) -> float:
    """The spread of the vertical field within a floor."""
    return float((samples.fields[:, 2] - floor_means(samples)[samples.floors, 2]).std())


def _student_loss(residuals: Floats, spreads: Floats) -> Floats:
    """The loss under Student's t, so that a door or a passer-by does not set the site's noise."""
    values: Floats = 4.5 * np.log1p(residuals**2 / 6) + np.log(spreads)
    return values


def _to_values(prior: FieldPrior) -> Floats:
    positive = [*prior.lengths, *prior.amplitudes, prior.vertical, prior.trend]
    positive += [*prior.pass_error[1:], prior.pass_length, *prior.noise[1:]]
    return np.append(np.log(positive), prior.below)


def _from_values(values: Floats) -> FieldPrior:
    positive = np.exp(values)
    return FieldPrior(
        lengths=positive[0:2],
        amplitudes=positive[2:4],
        vertical=float(positive[4]),
        trend=float(positive[5]),
        pass_error=positive[[6, 6, 7]],
        pass_length=float(positive[8]),
        noise=positive[[9, 9, 10]],
        below=float(values[11]),
    )
