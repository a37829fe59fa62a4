"""A floor as an occupancy grid: free where the survey drove, and unknown elsewhere."""

import math
from array import array

import cv2
import numpy as np
from nav_msgs.msg import MapMetaData, OccupancyGrid
from std_msgs.msg import Header

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.ros.messages import pose_message

_FREE, _UNKNOWN = 0, -1
_FINEST_CELL = 0.05
_MOST_CELLS = 4e6
_HALF_WIDTH = 0.2
_MARGIN = 1.0


def driven_space(positions: Floats, header: Header) -> OccupancyGrid:
    corner = positions.min(axis=0) - _MARGIN
    extent = positions.max(axis=0) + _MARGIN - corner
    cell = max(_FINEST_CELL, math.sqrt(extent.prod() / _MOST_CELLS))
    width, height = np.ceil(extent / cell).astype(int).tolist()
    columns, rows = ((positions - corner) / cell).astype(int).T
    undriven = np.ones((height, width), np.uint8)
    undriven[rows, columns] = 0
    distances = cell * cv2.distanceTransform(undriven, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    cells = np.where(distances <= _HALF_WIDTH, _FREE, _UNKNOWN).astype(np.int8)
    info = MapMetaData(resolution=cell, width=width, height=height, origin=pose_message(Pose2D(*corner)))
    return OccupancyGrid(header=header, info=info, data=array("b", cells.tobytes()))
