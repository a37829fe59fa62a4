"""The user's own maps of the floors, which the `walls` setting names."""

from collections.abc import Sequence
from pathlib import Path

from roomfix.core.errors import InputError, SettingsError
from roomfix.maps.walls import WallMap
from roomfix.site.map_files import OCCUPIED, read_map
from roomfix.site.site import Site


def wall_files(site: Site, walls: Sequence[str]) -> list[Path]:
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
