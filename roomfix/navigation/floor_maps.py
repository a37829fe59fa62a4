"""The map that Nav2 plans on: the user's own, or else the area that the survey drove through."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import SiteError
from roomfix.core.geometry import Pose2D, turned
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.site.map_files import FREE, UNMAPPED, FloorMap, read_map, wall_files
from roomfix.site.site import Site

_FINEST_CELL = 0.05
_MOST_CELLS = 16e6
_MARGIN = 1.0
_START_CLEARANCE = 0.1
"""Metres. Nav2 blocks the cell at the edge of free space, and the pose wavers by another."""
_ALIGNED_ABOVE = 0.99
"""The share of the survey's path that is free on a map in the site's frame."""

logger = logging.getLogger(__name__)


def trajectory_of(site: Site) -> SurveyTrajectory:
    if not (trajectory := site.part(SurveyTrajectory)):
        raise SiteError(f"{site.path} knows no positions: survey it from a drive, not from photos alone")
    return trajectory


class FloorMaps:
    def __init__(self, site: Site, walls: Sequence[str], driven_width: float) -> None:
        self._trajectory, self._files, self._width = (
            trajectory_of(site),
            wall_files(site, walls),
            driven_width,
        )

    def __getitem__(self, floor: int) -> FloorMap:
        path = self._trajectory.positions[self._trajectory.floors == floor]
        return _own(self._files[floor], path) if self._files else driven_space(path, self._width)

    def joined(self, plain: FloorMap, floor: int, robot: Pose2D) -> FloorMap | None:
        """`plain` with a way onto the driven strip for a robot beside it: Nav2 plans only from free cells.

        None for the user's own map, and where a wall could lie between. One cannot within the strip's
        width of the path: the survey kept half of that from any wall, and the robot's body takes the rest.
        """
        path = self._trajectory.positions[self._trajectory.floors == floor]
        distances = np.hypot(*(path - robot[:2]).T)
        if self._files or distances.min(initial=math.inf) > self._width:
            return None
        ends = (np.array([robot[:2], path[distances.argmin()]]) - plain.origin[:2]) / plain.resolution
        cells, thickness = plain.cells.copy(), math.ceil(2 * _START_CLEARANCE / plain.resolution) + 2
        start, end = ends.astype(int).tolist()
        cv2.line(cells, start, end, (FREE,), thickness)
        return FloorMap(cells, plain.resolution, plain.origin)


def has_clearance(floor: FloorMap, robot: Pose2D) -> bool:
    """Whether the cells around the robot are free, so that a plan can start there."""
    around = _START_CLEARANCE * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    return bool((floor.at(around + robot[:2]) == FREE).all())


def driven_space(path: Floats, width: float) -> FloorMap:
    """Free along the path, and unknown elsewhere."""
    if not len(path):
        return FloorMap(np.full((1, 1), UNMAPPED, np.int8), _FINEST_CELL, Pose2D())
    corner = (path.min(axis=0) - _MARGIN - width / 2).round(2)
    extent = path.max(axis=0) + _MARGIN + width / 2 - corner
    cell = max(_FINEST_CELL, round(math.sqrt(extent.prod() / _MOST_CELLS), 2))
    undriven = np.ones(np.ceil(extent[::-1] / cell).astype(int), np.uint8)
    columns, rows = ((path - corner) / cell).astype(int).T
    undriven[rows, columns] = 0
    distances = cv2.distanceTransform(undriven, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # At least a cell to each side, or a diagonal way would fall apart.
    free = distances <= max(width / 2 / cell, SPACING_M / cell, 1)
    return FloorMap(np.where(free, np.int8(FREE), np.int8(UNMAPPED)), cell, Pose2D(*corner.tolist()))


def connects(floor: FloorMap, start: Pose2D, end: Pose2D) -> bool:
    """Whether free cells lead from one to the other."""
    from scipy.ndimage import label

    first, second = floor.at(np.array([start[:2], end[:2]]), label(floor.cells == FREE)[0])
    return bool(first == second > 0)


def _own(file: Path, path: Floats) -> FloorMap:
    floor = read_map(file)
    if len(path) and (share := np.mean(floor.at(path) == FREE)) < _ALIGNED_ABOVE:
        problem = f"{100 * (1 - share):.0f} % of the survey's path is not free on {file}"
        logger.warning("%s: is that map of this floor, and in the site's frame?", problem)
    return _upright(floor) if floor.origin.yaw else floor


def _upright(floor: FloorMap) -> FloorMap:
    """Nav2's static layer ignores the yaw of a map's origin."""
    height, width = floor.cells.shape
    corners = turned(np.array([[0, 0], [width, 0], [0, height], [width, height]], float), floor.origin.yaw)
    low, size = corners.min(axis=0), np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    turn = turned(np.eye(2), floor.origin.yaw).T
    # OpenCV counts from the middle of the first cell.
    transform = np.column_stack([turn, turn @ [0.5, 0.5] - low - 0.5])
    cells = cv2.warpAffine(floor.cells, transform, size, flags=cv2.INTER_NEAREST, borderValue=(UNMAPPED,))
    x, y = (floor.origin[:2] + low * floor.resolution).tolist()
    return FloorMap(np.asarray(cells, np.int8), floor.resolution, Pose2D(x, y))
