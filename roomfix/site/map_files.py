"""Occupancy maps in map_server's format: a YAML file beside a picture. The `walls` setting names them."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roomfix.core.arrays import Floats, Ints
from roomfix.core.errors import InputError, SettingsError
from roomfix.core.geometry import Pose2D, turned
from roomfix.maps.walls import WallMap
from roomfix.site.folder import SiteFolder

FREE, OCCUPIED, UNMAPPED = 0, 100, -1
MOST_CELLS = 64_000_000
_GREYS = {FREE: 254, OCCUPIED: 0, UNMAPPED: 205}


@dataclass(frozen=True)
class FloorMap:
    cells: Ints
    """Rows along y, columns along x."""
    resolution: float
    origin: Pose2D
    """The outer corner of the first cell."""

    def at(self, positions: Floats, layer: Ints | None = None) -> Ints:
        """The cells at n x 2 positions, or those of another `layer` on this grid. UNMAPPED outside."""
        local = turned(positions - self.origin[:2], -self.origin.yaw)
        columns, rows = np.floor(local / self.resolution).astype(int).T
        height, width = self.cells.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        values = (self.cells if layer is None else layer).take(rows * width + columns, mode="clip")
        return np.where(inside, values, UNMAPPED)


class _Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image: str
    resolution: float = Field(ge=0.002, le=0.2)
    origin: tuple[float, float, float]
    negate: bool = False
    occupied_thresh: float = Field(0.65, ge=0, le=1)
    free_thresh: float = Field(0.196, ge=0, le=1)
    """Just below the usual grey of unknown cells."""
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_map(path: Path) -> FloorMap:
    """Cells between the two thresholds are UNMAPPED, in every mode."""
    from PIL import Image as Pillow

    description, picture_path = _describe(path), picture_of(path)
    try:
        with Pillow.open(picture_path, formats=("PPM", "PNG", "BMP", "JPEG")) as picture:
            if picture.width * picture.height > MOST_CELLS:
                raise InputError(f"{picture_path} has more than {MOST_CELLS // 10**6} million cells")
            grey, opacity = np.asarray(picture.convert("LA"))[::-1].transpose(2, 0, 1)
    except (OSError, ValueError, Pillow.DecompressionBombError) as error:
        raise InputError(f"{path}: its image cannot be read: {error}") from error
    greys = np.arange(256)
    if description.mode == "raw":
        chances = np.where(greys <= 100, greys / 100, np.nan)
    else:
        chances = (greys if description.negate else 255 - greys) / 255
    limits = [chances > description.occupied_thresh, chances < description.free_thresh]
    cells = np.select(limits, [OCCUPIED, FREE], UNMAPPED).astype(np.int8)[grey]
    cells[opacity < 255] = UNMAPPED
    return FloorMap(cells, description.resolution, Pose2D(*description.origin))


def picture_of(path: Path) -> Path:
    """The picture that a map's YAML file names."""
    return path.parent / _describe(path).image


def map_files(name: str, floor: FloorMap) -> dict[str, bytes]:
    """The picture and the YAML file, by their names."""
    from PIL import Image as Pillow

    greys, picture = np.empty(floor.cells.shape, np.uint8), io.BytesIO()
    for cell, grey in _GREYS.items():
        greys[floor.cells == cell] = grey
    Pillow.fromarray(greys[::-1]).save(picture, "PPM")
    origin = [round(float(value), 6) for value in floor.origin]
    # Unchecked, since the cells of a very large site are coarser than a map of walls may be.
    fields = _Description.model_construct(image=f"{name}.pgm", resolution=floor.resolution)
    description = fields.model_dump() | {"origin": origin, "negate": 0}
    text = yaml.safe_dump(description, sort_keys=False, default_flow_style=None)
    return {f"{name}.pgm": picture.getvalue(), f"{name}.yaml": text.encode()}


def _describe(path: Path) -> _Description:
    try:
        with path.open("rb") as file:
            return _Description.model_validate(yaml.safe_load(file))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is no YAML: name a map_server map's .yaml file, not its picture") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"][:1])
        raise InputError(f"{path} is no map_server map: {where}{first['msg']}") from None


def wall_files(site: SiteFolder, walls: Sequence[str]) -> list[Path]:
    """One for each floor, or none."""
    if walls and len(walls) != len(site.floors):
        raise SettingsError(f"walls names {len(walls)} maps, and {site.path} has {len(site.floors)} floors")
    return [Path(path).expanduser() for path in walls]


def read_wall_map(path: Path) -> WallMap:
    floor = read_map(path)
    occupied = floor.cells == OCCUPIED
    if not occupied.any():
        raise InputError(f"{path} shows no walls: check its negate and occupied_thresh")
    return WallMap(occupied, floor.resolution, floor.origin)
