"""Reads the walls of a map_server map: a YAML file beside a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.fusion.walls import WallMap

MOST_CELLS = 64_000_000


class _Description(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image: str
    resolution: float = Field(ge=0.002, le=0.2)
    origin: tuple[float, float, float]
    negate: bool = False
    occupied_thresh: float = Field(0.65, ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def read_wall_map(path: Path) -> WallMap:
    from PIL import Image as Pillow

    description = _describe(path)
    picture_path = path.parent / description.image
    try:
        with Pillow.open(picture_path, formats=("PPM", "PNG", "BMP", "JPEG")) as picture:
            if picture.width * picture.height > MOST_CELLS:
                raise InputError(f"{picture_path} has more than {MOST_CELLS // 10**6} million cells")
            grey, opacity = np.asarray(picture.convert("LA"))[::-1].transpose(2, 0, 1)
    except (OSError, ValueError, Pillow.DecompressionBombError) as error:
        raise InputError(f"{path}: its image cannot be read: {error}") from error
    if description.mode == "raw":
        occupied = (grey > 100 * description.occupied_thresh) & (grey <= 100)
    else:
        occupied = (grey if description.negate else 255 - grey) > 255 * description.occupied_thresh
    occupied &= opacity == 255
    if not occupied.any():
        raise InputError(f"{path} shows no walls: check its negate and occupied_thresh")
    return WallMap(occupied, description.resolution, Pose2D(*description.origin))


def _describe(path: Path) -> _Description:
    try:
        return _Description.model_validate(yaml.safe_load(path.read_bytes()))
    except yaml.YAMLError:
        raise InputError(f"{path} is no YAML: name a map_server map's .yaml file, not its picture") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"][:1])
        raise InputError(f"{path} is no map_server map: {where}{first['msg']}") from None
