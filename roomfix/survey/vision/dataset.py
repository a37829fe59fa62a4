"""Key frame selection and blocked folds: the photos and frames that a survey learns from."""

from __future__ import annotations

import dataclasses
import heapq
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Camera, Frame, Imu, MagneticField, PendingFrame
from roomfix.io.photos import as_name, photos_by_room, read_photo
from roomfix.motion.compass import Compass
from roomfix.survey.drive import Drive
from roomfix.vision.encoder import halved
from roomfix.vision.quality import flaw

log = logging.getLogger(__name__)

KEY_DISTANCE_M = 0.2
KEY_TURN = math.radians(10)
KEY_INTERVAL_S = 0.45
"""Between key frames where the drive has no poses."""
_FOLDS = 4
_LONGEST_BLOCK = 12


class ViewInfo(NamedTuple):
    """What is known about a picture before it is decoded."""

    name: str
    room: str | None
    drive: int = -1
    stamp: float = math.nan
    pose: Pose2D | None = None
    floor: int = 0
    camera: Camera = Camera()
    heading: float | None = None
    fold: int = 0


Load = Callable[[int], Frame]
"""Decodes a view, perhaps shrunk as far as the given short side."""
Sample = list[tuple[ViewInfo, Frame]]


def usable(view: ViewInfo, load: Load, short_side: int) -> Frame:
    """The view's picture, under twice as large as asked, or an InputError that names the view."""
    try:
        frame = load(short_side)
    except InputError as error:
        raise error if view.drive < 0 else InputError(f"{view.name}: {error}") from None
    image = halved(frame.image, short_side, short_side)
    if cause := flaw(image):
        raise InputError(f"{view.name} is {cause}")
    return dataclasses.replace(frame, image=image)


class Dataset:
    """Each pass streams the recordings anew, so that no more than a few pictures are ever held."""

    def __init__(self, drives: Sequence[Drive], photo_folders: Sequence[Path], most: int) -> None:
        self._drives = [(index, drive) for index, drive in enumerate(drives) if drive.has_camera]
        self._photos: list[tuple[ViewInfo, Load]] = [
            (ViewInfo(as_name(path.relative_to(folder)), room), partial(read_photo, path))
            for folder in photo_folders
            for room, paths in photos_by_room(folder).items()
            for path in paths
        ]
        every = [view for view, _ in self._every(with_headings=True)]
        self._kept = _thinned(every, most)
        self.listed = _folded([every[at] for at in sorted(self._kept)])
        if len(self.listed) < len(every):
            log.warning("of %d views, %d are kept: --most-views allows more", len(every), len(self.listed))

    def __len__(self) -> int:
        return len(self.listed)

    def __iter__(self) -> Iterator[tuple[ViewInfo, Load]]:
        loads = (load for at, (_, load) in enumerate(self._every()) if at in self._kept)
        return zip(self.listed, loads, strict=False)

    def sample(
        self, count: int, short_side: int, wanted: Callable[[ViewInfo], bool] = lambda _: True
    ) -> Sample:
        """Up to `count` usable pictures from all over the survey, no larger than needed."""
        chosen = set(evenly([at for at, view in enumerate(self.listed) if wanted(view)], count))
        sample, trouble = [], ""
        for view, load in (item for at, item in enumerate(self) if at in chosen):
            try:
                sample.append((view, usable(view, load, short_side)))
            except InputError as error:
                trouble = str(error)
        if chosen and not sample:
            raise InputError(f"the survey has no usable pictures: {trouble}")
        return sample

    def _every(self, with_headings: bool = False) -> Iterator[tuple[ViewInfo, Load]]:
        yield from self._photos
        for index, drive in self._drives:
            last = None
            for view, load in _frames(index, drive, with_headings):
                if last is None or _differs(last, view):
                    last = view
                    yield view, load


def _frames(index: int, drive: Drive, with_headings: bool) -> Iterator[tuple[ViewInfo, Load]]:
    """The compass's many messages are read only if needed, and apart, so all passes have the same frames."""
    compass, felt = Compass(), drive.readings((Imu, MagneticField)) if with_headings else ()
    for reading in heapq.merge(felt, drive.readings((PendingFrame,)), key=attrgetter("stamp")):
        if isinstance(reading, Imu | MagneticField):
            compass.feed(reading)
        elif isinstance(reading, PendingFrame):
            stamp, camera = reading.stamp, reading.camera
            room, pose = drive.room_at(stamp), drive.pose_at(stamp)
            if room or pose:
                heading = compass.heading(stamp, camera.mount.yaw)
                name = f"{drive.name} at {stamp:.2f} s"
                yield (
                    ViewInfo(name, room, index, stamp, pose, drive.floor_at(stamp), camera, heading),
                    reading.decode,
                )


def _differs(last: ViewInfo, view: ViewInfo) -> bool:
    if view.room != last.room:
        return True
    if view.pose is None or last.pose is None:
        return abs(view.stamp - last.stamp) >= KEY_INTERVAL_S
    before, now = last.pose.compose(last.camera.mount), view.pose.compose(view.camera.mount)
    return before.distance_to(now) >= KEY_DISTANCE_M or abs(wrap(now.yaw - before.yaw)) >= KEY_TURN


def _thinned(views: Sequence[ViewInfo], most: int) -> set[int]:
    """About `most` indices, spread evenly over each room's views. No room loses all of them."""
    share = most / max(len(views), most)
    by_room = _by_room(view.room for view in views)
    return {index for indices in by_room for index in evenly(indices, math.ceil(share * len(indices)))}


def _folded(views: list[ViewInfo]) -> list[ViewInfo]:
    folds = folds_of([view.room for view in views])
    return [view._replace(fold=fold) for view, fold in zip(views, folds, strict=True)]


def folds_of(rooms: Sequence[object]) -> list[int]:
    """Cuts each room's views into blocks of neighbours, and deals the blocks out to the folds."""
    folds = [0] * len(rooms)
    for indices in _by_room(rooms):
        blocks = min(len(indices), max(2 * _FOLDS, len(indices) // _LONGEST_BLOCK))
        for rank, index in enumerate(indices):
            folds[index] = rank * blocks // len(indices) % _FOLDS
    return folds


def _by_room(rooms: Iterable[object]) -> Iterable[list[int]]:
    indices: dict[object, list[int]] = {}
    for index, room in enumerate(rooms):
        indices.setdefault(room, []).append(index)
    return indices.values()


def evenly(items: Sequence[int], count: int) -> Iterable[int]:
    """At most `count` of `items`, at equal steps."""
    count = min(count, len(items))
    return (items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count))
