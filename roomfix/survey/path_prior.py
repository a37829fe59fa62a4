"""Kernel density estimation of the path prior: where the building is driven, and in which directions."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from roomfix.core.arrays import Floats
from roomfix.core.grid import TileGrid
from roomfix.maps.trajectory import DIRECTIONS, SPACING_M, PathPriorMap, SurveyTrajectory

_WIDTH_RANGE_M = (0.5, 2.5)
_OFF_PATH, _OFF_DIRECTION = 0.05, 0.15
_CHORD_POINTS = 10
_NEIGHBOURHOOD_M = 12.0
_DIRECTION_SIGMA = np.radians(4)


def fit_path_prior(trajectory: SurveyTrajectory) -> PathPriorMap | None:
    """None for a path too short to learn from."""
    chords = trajectory.positions[_CHORD_POINTS:] - trajectory.positions[:-_CHORD_POINTS]
    straight = np.abs(np.hypot(*chords.T) / (_CHORD_POINTS * SPACING_M) - 0.8) < 0.25
    points = np.flatnonzero(straight)[:: _CHORD_POINTS // 2]
    if len(points) < 40:
        return None
    bearings = np.arctan2(chords[points, 1], chords[points, 0])
    middles = points + _CHORD_POINTS // 2
    return PathPriorMap(
        _nearness(trajectory),
        _directions(trajectory.positions[middles], trajectory.floors[middles], bearings),
    )


def _nearness(trajectory: SurveyTrajectory) -> TileGrid:
    # How far a stretch of the survey lies from the rest of it is how far the next drive will.
    fold = np.arange(len(trajectory.floors)) * SPACING_M // 30 % 2 == 0
    apart = np.array([np.inf])
    if not fold.all():
        rest = SurveyTrajectory(
            trajectory.positions[~fold], trajectory.floors[~fold], trajectory.rooms[~fold]
        )
        apart = rest.nearest(trajectory.positions[fold], trajectory.floors[fold])[0]
    width = float(np.clip(2 * np.median(apart) if len(apart) > 1 else np.inf, *_WIDTH_RANGE_M))

    def values_at(nodes: Floats, floor: int) -> Floats:
        distances, _ = trajectory.nearest(nodes, floor)
        logs: Floats = np.log(_OFF_PATH + np.exp(-((distances / width) ** 2) / 2))
        return logs[:, None]

    return TileGrid.around(
        trajectory.positions, trajectory.floors, width / 2, 4 * width, np.log([_OFF_PATH]), values_at
    )


def _directions(positions: Floats, floors: np.ndarray, bearings: Floats) -> TileGrid:
    bins = np.round(bearings / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
    votes = gaussian_filter1d(np.eye(DIRECTIONS)[bins], _DIRECTION_SIGMA / np.pi * DIRECTIONS, mode="wrap")
    everywhere = 10 * votes.mean(axis=0)
    tree = KDTree(positions)

    def logs(counts: Floats) -> Floats:
        values: Floats = np.log(
            _OFF_DIRECTION + (1 - _OFF_DIRECTION) * counts / counts.mean(axis=-1, keepdims=True)
        )
        return values

    def values_at(nodes: Floats, floor: int) -> Floats:
        near = np.array(tree.query_ball_point(nodes.mean(axis=0), 7 * _NEIGHBOURHOOD_M), int)
        near = near[floors[near] == floor]
        squares = ((nodes[:, None] - positions[near]) ** 2).sum(axis=-1)
        return logs(np.exp(-squares / (2 * _NEIGHBOURHOOD_M**2)) @ votes[near] + everywhere)

    grid = TileGrid.around(
        positions, floors, _NEIGHBOURHOOD_M / 3, _NEIGHBOURHOOD_M, logs(everywhere), values_at
    )
    own = grid.nearest(positions[:, 0], positions[:, 1], floors)[np.arange(len(bins)), bins].mean()
    return replace(grid, tiles=grid.tiles - own)
