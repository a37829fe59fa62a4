"""The table that says what a head's calibration frames show, and the frames themselves."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.progress import Item
from roomfix.core.readings import PendingFrame
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import is_bag
from roomfix.io.photos import find_photos, read_photo
from roomfix.io.recording import LaserFrame, kinds_in, read_readings
from roomfix.io.tables.reader import METRES, SECONDS, Row, read_table

_COLUMNS = {
    "file": ("photo", "image", "folder", "bag", "filename", "file name"),
    "distance": ("range",),
    "kind": ("label", "type"),
    "start": ("from",),
    "end": ("to",),
}
_NEAREST, _FARTHEST = 0.1, 10.0  # metres
_MOST_FRAMES = 40  # of a row; more of them add time and no accuracy


@dataclass(frozen=True)
class Shot:
    """One row: a photo, a folder of photos or a stretch of a bag."""

    where: str
    path: Path
    distance: float
    """NaN for an example that was not taped."""
    obstacle: bool
    start: float = 0.0
    end: float = math.inf
    """Both in seconds from the bag's first frame."""

    @property
    def is_station(self) -> bool:
        return not self.obstacle and math.isfinite(self.distance)


def read_shots(table: Path) -> list[Shot]:
    return [_shot(row, table.parent) for row in read_table(table, _COLUMNS, ("file", "distance"))]


def _shot(row: Row, folder: Path) -> Shot:
    path, kind = folder / row.text("file").replace("\\", "/"), row.text("kind").casefold()
    if not row.text("file") or not path.exists():
        raise InputError(f"{row.where}: there is no file {row.text('file')!r} in {folder}")
    if kind not in ("", "wall", "obstacle"):
        raise InputError(f"{row.where}: kind must be wall or obstacle, not {row.text('kind')!r}")
    distance = row.number("distance", METRES) if row.text("distance") or not kind else math.nan
    if distance < _NEAREST or distance > _FARTHEST:
        raise InputError(
            f"{row.where}: {distance:g} m is not within {_NEAREST:g} to {_FARTHEST:g} m: "
            "for another unit, head the column 'distance (cm)'"
        )
    span = {name: row.number(name, SECONDS) for name in ("start", "end") if row.text(name)}
    return Shot(row.where, path, distance, kind == "obstacle", **span)


def frames_of(shots: Sequence[Shot], robot: RobotSettings) -> Iterator[tuple[Shot, Image]]:
    for shot in shots:
        loaders = _in_bag(shot, robot) if is_bag(shot.path) else _photos(shot)
        if not loaders:
            raise InputError(f"{shot.where}: {shot.path} has no frames{' then' * (shot.start > 0)}")
        for load in loaders:
            yield shot, load()


def _photos(shot: Shot) -> list[Callable[[], Image]]:
    def load(path: Path) -> Image:
        return read_photo(path, short_side=2**16).image

    return [partial(load, path) for path in _some(find_photos(shot.path))]


def _in_bag(shot: Shot, robot: RobotSettings) -> list[Callable[[], Image]]:
    # A bag made for calibration may have the head's camera under any name.
    kind = LaserFrame if LaserFrame in kinds_in(shot.path, robot) or robot.laser_image_topic else PendingFrame
    frames = (one for one in read_readings(shot.path, robot, {kind}) if isinstance(one, PendingFrame))
    return [partial(frame.load, None) for frame in _some(_between(frames, shot.start, shot.end))]


def _between(frames: Iterator[PendingFrame], start: float, end: float) -> Iterator[PendingFrame]:
    first = None
    for frame in frames:
        first = frame.stamp if first is None else first
        if frame.stamp - first > end:
            return
        if frame.stamp - first >= start:
            yield frame


def _some(items: Iterable[Item]) -> list[Item]:
    """Evenly spread, and never more than `_MOST_FRAMES` in memory."""
    kept: list[Item] = []
    stride = 1
    for number, item in enumerate(items):
        if number % stride == 0:
            kept.append(item)
        if len(kept) > _MOST_FRAMES:
            kept, stride = kept[::2], 2 * stride
    return kept
