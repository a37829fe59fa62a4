"""Nearest-neighbour search among places on several floors, and among the views that a camera had there."""

import numpy as np
from scipy.spatial import KDTree

from roomfix.core.arrays import Bools, Floats, Ints

_BETWEEN_FLOORS_M = 1e4
"""More than any building is long, so that the nearest point is on the same floor if that has any."""
_METRES_A_RADIAN = 2.0
"""A turn changes a view about as much as a step of this length: the usual distance to what is seen."""
_SAME_VIEW_M = 0.8
"""Within this distance, or 23°, two views share most of what they show."""


def place_points(positions: Floats, floors: Ints | int) -> Floats:
    """Points for a k-d tree, which have the floor as one more coordinate."""
    points = np.empty((*positions.shape[:-1], positions.shape[-1] + 1))
    points[..., :-1], points[..., -1] = positions, _BETWEEN_FLOORS_M * floors
    return points


def view_points(poses: Floats, floors: Ints | int) -> Floats:
    """Camera poses as points whose distance in metres says how much two views differ."""
    yaw = poses[..., 2:]
    ahead = _METRES_A_RADIAN * np.cos(yaw), _METRES_A_RADIAN * np.sin(yaw)
    return place_points(np.concatenate([poses[..., :2], *ahead], axis=-1), floors)


def revisited(earlier: Floats, new: Floats) -> Bools:
    """Which of the earlier `view_points` a new one repeats, and so replaces."""
    return np.asarray(KDTree(new).query(earlier)[0] < _SAME_VIEW_M)
