"""Replaces the field near a new drive. Farther off, every stored value stays as it is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned
from roomfix.core.grid import TILE_CELLS, TileGrid
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.survey.field.fit import predictor, searchable_places
from roomfix.survey.field.hyperparameters import floor_means

_MAP_ERROR = 0.1  # of the field's spread
_SAME_PATH = 0.15
_REPLACED_WITHIN = 0.7
_REACH = 1.0
"""In correlation lengths from the new drive. Between the last two, the new map fades into the old."""


def field_residuals(field: FieldMap, poses: Floats, measured: Floats, floors: Ints) -> Floats:
    """By how much readings differ from the map, in the base frame."""
    sensor = poses[:, :2] + turned(field.lever, poses[:, 2])
    mapped = field.at(sensor[:, 0], sensor[:, 1], floors)
    return measured - field.bias - turned(mapped[:, :3], -poses[:, 2])


def error_variances(field: FieldMap, floors: Ints) -> Floats:
    """The variance, in µT², by which a reading on each of these floors differs from a correct map."""
    priors = field.floor_priors
    variances: Floats = (priors.pass_error**2 + priors.noise**2).take(floors, axis=0, mode="clip")
    return variances


def offset_of(field: FieldMap, residuals: Floats, floors: Ints) -> Floats:
    """A drive's hard iron beyond the site's: the modal residual, which comes from the unchanged parts."""
    sigmas = np.sqrt(error_variances(field, floors).mean(axis=0))
    some = residuals[:: len(residuals) // 500 + 1]
    offset = some[KDTree(some / sigmas).query_ball_point(some / sigmas, 2.0, return_length=True).argmax()]
    for _ in range(5):
        offset = np.average(residuals, 0, np.exp(-np.square((residuals - offset) / sigmas).sum(axis=1) / 8))
    return np.asarray(offset)


def updated_field(field: FieldMap, old: FieldSamples, new: FieldSamples) -> tuple[FieldSamples, FieldMap]:
    offsets = np.zeros_like(new.fields)
    residuals = field_residuals(field, new.poses, new.fields, new.floors)
    for drive in np.unique(new.drives):
        # Another magnetometer, or the same one months later, has another hard iron.
        own = new.drives == drive
        offsets[own] = offset_of(field, residuals[own], new.floors[own])
    new = replace(
        new,
        fields=new.fields - offsets,
        drives=new.drives + old.drives.max() + 1,
        passes=new.passes + old.passes.max() + 1,
    )
    driven, correlation_length = (
        SurveyTrajectory(new.positions, new.floors, new.drives),
        field.correlation_length,
    )
    samples = FieldSamples.joined([old[~_outdated(field, old, new, residuals - offsets)], new])
    even = samples.averaged(field.step_length)
    poses = even.poses + turned(np.append(field.lever, 0), even.poses[:, 2])
    # The new drives now have the site's mean hard iron, as have all of a map that stores no other.
    biases = np.tile(field.bias, (samples.drives.max() + 1, 1))
    if field.drive_biases is not None:
        biases[: len(field.drive_biases)] = field.drive_biases
    aligned = replace(even, poses=poses, fields=even.fields - biases[even.drives])
    means, known = floor_means(aligned), len(field.floor_means)
    means[:known] = field.floor_means[: len(means)]
    priors = field.priors(len(means))
    predict = predictor(aligned, priors, means, correlation_length)

    def blended(nodes: Floats, floor: int, values: Floats) -> Floats:
        shares = np.interp(
            driven.nearest(nodes, floor)[0] / correlation_length, (_REPLACED_WITHIN, _REACH), (1, 0)
        )
        return values + shares[:, None] * (predict(nodes, floor) - values) if shares.any() else values

    grid = _patched(field.grid, driven, _REACH * correlation_length, blended)
    places, floors = searchable_places(grid, aligned, correlation_length)
    fresh = driven.nearest(places[:, :2], floors)[0] <= _REACH * correlation_length
    kept = driven.nearest(field.places[:, :2], field.place_floors)[0] > _REACH * correlation_length
    return samples, replace(
        field,
        grid=grid,
        priors_by_floor=FieldPrior.stacked(priors),
        means_by_floor=means,
        drive_biases=biases,
        places=np.concatenate([field.places[kept], places[fresh]]),
        place_floors=np.concatenate([field.place_floors[kept], floors[fresh]]),
        # A pass that no longer holds merely fails to match.
        passes=field.passes
        and FieldSamples.joined([field.passes, aligned[aligned.passes > old.passes.max()]]),
    )


def _outdated(field: FieldMap, old: FieldSamples, new: FieldSamples, residuals: Floats) -> Bools:
    """Samples on the new path, and those beside it where the field has changed. The rest still add detail."""
    unknown = field.grid.interpolate(new.poses[:, 0], new.poses[:, 1], new.floors)[:, 3:] + _MAP_ERROR**2
    variances = unknown * field.floor_priors.variances.take(new.floors, axis=0, mode="clip")
    changed = (residuals**2 / (variances + error_variances(field, new.floors))).mean(axis=1) > 2
    outdated = np.zeros(len(old), bool)
    for some, reach in ((new, _SAME_PATH), (new[changed], _REPLACED_WITHIN)):
        path = SurveyTrajectory(some.positions, some.floors, some.drives)
        outdated |= path.nearest(old.positions, old.floors)[0] < reach * field.correlation_length
    return outdated


def _patched(
    grid: TileGrid, driven: SurveyTrajectory, reach: float, revise: Callable[[Floats, int, Floats], Floats]
) -> TileGrid:
    """Revises the tiles within reach. The grid grows by whole tiles, so that its nodes stay in place."""
    size = grid.cell * TILE_CELLS
    corners = driven.positions[:, None] + reach * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
    tiles = ((corners.reshape(-1, 2) - grid.origin) // size).astype(int)
    # The outermost tiles stay empty: they stand for everywhere else.
    before = np.maximum(1 - tiles.min(axis=0), 0)
    after = np.maximum(tiles.max(axis=0) + 2 - grid.index.shape[1:], 0)
    floors = (0, max(driven.floors.max() + 1 - len(grid.index), 0))
    index, origin = (
        np.pad(grid.index, [floors, *zip(before, after, strict=True)]),
        grid.origin - before * size,
    )
    within = np.moveaxis(np.indices((TILE_CELLS + 1,) * 2), 0, -1).reshape(-1, 2) * grid.cell
    stored = list(grid.tiles)
    for floor, column, row in np.unique(
        np.column_stack([driven.floors.repeat(4), tiles + before]), axis=0
    ).tolist():
        if not index[floor, column, row]:
            index[floor, column, row] = len(stored)
            stored.append(stored[0])
        number = index[floor, column, row]
        values = revise(
            origin + np.array([column, row]) * size + within, floor, stored[number].reshape(len(within), -1)
        )
        stored[number] = values.reshape(stored[0].shape)
    return TileGrid(grid.cell, origin, index, np.array(stored, np.float32))
