"""A floor's walls as a map for Nav2's map_server."""

from pathlib import Path

import cv2
import numpy as np
import yaml

from roomfix.core.arrays import Floats, Ints
from roomfix.sim.building import Building

_OCCUPIED, _UNKNOWN, _FREE = 0, 205, 254
_BORDER_CELLS = 10


def write_map(path: Path, building: Building, floor: int = 0, resolution: float = 0.05) -> None:
    """Writes the YAML file `path` and its picture. Walls are one cell thick; furniture is left out."""
    walls = building.walls(floor)
    # Half a cell more puts the walls of the layouts, which lie on whole decimetres, on the cells' centres.
    origin = walls.min((0, 1)) - (_BORDER_CELLS + 0.5) * resolution

    def cells(points: Floats) -> Ints:
        indices: Ints = np.floor((points - origin) / resolution).astype(np.int32)
        return indices

    grid = np.full(cells(walls.max((0, 1)))[::-1] + _BORDER_CELLS + 1, _UNKNOWN, np.uint8)
    for room in building.rooms_on(floor):
        cv2.fillConvexPoly(grid, cells(room.corners), _FREE)
    cv2.polylines(grid, list(cells(walls)), isClosed=False, color=_OCCUPIED)
    picture = path.with_suffix(".pgm")
    picture.write_bytes(cv2.imencode(".pgm", grid[::-1])[1].tobytes())
    description = {
        "image": picture.name,
        "resolution": resolution,
        "origin": [*origin.round(6).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    path.write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))
