"""Nearest-neighbour search among places on several floors, and among the views that a camera had there."""

import cv2
import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints

_BETWEEN_FLOORS_M = 1e4
"""More than any building is long, so that the nearest point is on the same floor if that has any."""
_METRES_A_RADIAN = 2.0
"""A turn changes a view about as much as a step of this length: the usual distance to what is seen."""
_SAME_VIEW_M = 0.8
"""Within this distance, or 23°, two views share most of what they show."""
_SINGLE_KD_TREE = 4
"""FLANN's number for its exact index."""


class PointIndex:
    """A k-d tree from OpenCV, since SciPy would cost a robot 30 MB, and a quarter second at each start."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        self._tree = cv2.flann.Index()
        if len(points):
            self._tree.build(self._in_single_precision(points), {"algorithm": _SINGLE_KD_TREE})

    def nearest(self, queries: Floats, count: int = 1) -> tuple[Floats, Ints]:
        """The distances and indices of up to `count` points, along the last axis. With none, infinity."""
        shape = (*queries.shape[:-1], max(min(count, len(self.points)), 1))
        if not (len(self.points) and queries.size):
            return np.full(shape, np.inf), np.zeros(shape, int)
        found = self._tree.knnSearch(self._in_single_precision(queries), shape[-1], params={})[0]
        indices = found.astype(int).reshape(shape)
        return np.linalg.norm(self.points[indices] - queries[..., None, :], axis=-1), indices

    def _in_single_precision(self, points: Floats) -> Floats:
        """From the first point, since a map's origin may be far away."""
        return np.asarray(points - self.points[0], np.float32).reshape(-1, points.shape[-1])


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
    return np.asarray(PointIndex(new).nearest(earlier)[0][:, 0] < _SAME_VIEW_M)
