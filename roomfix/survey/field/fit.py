"""Gaussian process regression of the field map, tile by tile."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats, Ints
from roomfix.core.grid import TILE_CELLS, TileGrid
from roomfix.core.neighbours import place_points
from roomfix.core.progress import Progress, silently
from roomfix.magnetic.field_map import FieldMap, step_length_for
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.field.align import Alignment
from roomfix.survey.field.hyperparameters import (
    first_guess,
    floor_means,
    learn_prior,
    measure_correlation_length,
)
from roomfix.survey.field.rough_passes import align_rough_passes

_CELLS_PER_LENGTH = 5
_REACH = 2.0
"""Correlation lengths beside the path that are mapped. Beyond them a sample tells next to nothing."""
_ROUNDS = 8
_LARGE_BIAS = 10.0
"""µT. A smaller hard iron loses less than the noise between passes in a mean across a sharp turn."""
_TILE_SAMPLES = 200
"""A tile's time grows with the cube of this."""
_SEARCHED_BELOW = 0.15
"""The share of the field's variance that may be unknown at a place that global localization tries."""
_ROUGH_ERROR, _ROUGH_SHARE = 0.3, 0.05
"""A map is rough beyond this reference error in correlation lengths and this unexplained variance."""


def fit_field(
    samples: FieldSamples, waypoint_error: float, progress: Progress = silently
) -> tuple[FieldMap, FieldSamples]:
    """The map, and the samples that it rests on: aligned, free of hard iron, and one filter step apart."""
    samples, reference_error = align_rough_passes(samples)
    correlation_length = measure_correlation_length(samples)
    step = step_length_for(correlation_length, reference_error)
    # Large hard iron comes off first. A mean across a turn would shorten it, and it would pass for field.
    coarse = Alignment(samples.averaged(step, split_turns=True), waypoint_error)
    coarse.improve([first_guess(samples, correlation_length)] * (samples.floors.max() + 1))
    large = coarse.drive_biases * (np.abs(coarse.drive_biases) > _LARGE_BIAS).any(axis=1, keepdims=True)
    samples = replace(samples, fields=samples.fields - large[samples.drives])
    alignment = Alignment(samples.averaged(step), waypoint_error)
    prior = first_guess(samples, correlation_length)
    priors = [prior] * (samples.floors.max() + 1)
    for by_floor in progress((False, True), "Learning the field"):
        alignment.improve(priors)
        aligned = alignment.corrected()
        prior = learn_prior(aligned, prior, correlation_length, _ROUNDS)
        priors = _floor_priors(aligned, prior, correlation_length) if by_floor else [prior] * len(priors)
        alignment.improve(priors)
    aligned = alignment.corrected()
    means = floor_means(aligned)
    grid = predict_grid(aligned, priors, means, correlation_length)
    places, floors = searchable_places(grid, aligned, correlation_length)
    # Passes that lay far apart make a sharp map all the same, if aligning them made them agree.
    disagree = (
        np.mean(prior.pass_error**2)
        > _ROUGH_SHARE * (aligned.map_fields - means[aligned.floors]).var(axis=0).mean()
    )
    passes = aligned if disagree and reference_error > _ROUGH_ERROR * correlation_length else None
    biases = large + alignment.drive_biases
    bias = biases[aligned.drives].mean(axis=0)
    field = FieldMap(
        grid,
        prior,
        correlation_length,
        bias,
        alignment.lever,
        reference_error,
        places,
        floors,
        passes,
        FieldPrior.stacked(priors),
        means,
        biases,
    )
    return field, aligned


def _floor_priors(samples: FieldSamples, site: FieldPrior, correlation_length: float) -> list[FieldPrior]:
    floors = [samples[samples.floors == floor] for floor in range(samples.floors.max() + 1)]
    return [
        learn_prior(own, site, correlation_length, _ROUNDS, shrink=True)
        if 0 < len(own) < len(samples)
        else site
        for own in floors
    ]


def searchable_places(
    grid: TileGrid, samples: FieldSamples, correlation_length: float
) -> tuple[Floats, Ints]:
    positions, floors, values = grid.nodes(every=2)
    tree = KDTree(place_points(samples.positions, samples.floors))
    distances, nearest = tree.query(place_points(positions, floors))
    good = (distances < correlation_length / 2) | (values[:, 3:].mean(axis=1) < _SEARCHED_BELOW)
    return np.column_stack([positions, samples.poses[nearest, 2]])[good], floors[good]


def predict_grid(
    samples: FieldSamples, priors: Sequence[FieldPrior], means: Floats, correlation_length: float
) -> TileGrid:
    elsewhere = np.concatenate([samples.map_fields.mean(axis=0), np.ones(3)])
    cell, values_at = (
        correlation_length / _CELLS_PER_LENGTH,
        predictor(samples, priors, means, correlation_length),
    )
    return TileGrid.around(
        samples.positions, samples.floors, cell, _REACH * correlation_length, elsewhere, values_at
    )


def predictor(
    samples: FieldSamples, priors: Sequence[FieldPrior], means: Floats, correlation_length: float
) -> Callable[[Floats, int], Floats]:
    """Each tile is predicted from the samples near it, so the cost follows the survey's length."""
    cell = correlation_length / _CELLS_PER_LENGTH
    radius = 0.71 * TILE_CELLS * cell + 2 * _REACH * correlation_length
    tree = KDTree(place_points(samples.positions, samples.floors))
    random = np.random.default_rng(0)

    def values_at(nodes: Floats, floor: int) -> Floats:
        centre, prior, mean = nodes.mean(axis=0), priors[floor], means[floor]
        near = samples[np.array(tree.query_ball_point(place_points(centre, floor), radius), int)]
        # Where there are too many, those on the tile come first, and they thin out evenly.
        outside = np.maximum(np.abs(near.positions - centre).max(axis=1) - TILE_CELLS * cell / 2, 0)
        near = near[
            ((outside + correlation_length / 4) * random.uniform(0.3, 1, len(near))).argsort()[:_TILE_SAMPLES]
        ]
        factor = cholesky(prior.of_samples(near), lower=True, check_finite=False)
        residuals = solve_triangular(factor, (near.map_fields - mean).T.ravel(), lower=True)
        links = prior.between(near.positions, nodes).astype(np.float32)
        links = solve_triangular(factor.astype(np.float32), links, lower=True, check_finite=False)
        explained = np.einsum("ij,ij->j", links, links).reshape(3, -1).T / prior.variances
        return np.hstack([mean + (residuals @ links).reshape(3, -1).T, np.clip(1 - explained, 1e-5, 1)])

    return values_at
