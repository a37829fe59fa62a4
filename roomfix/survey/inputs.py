"""Sorts a survey's inputs into drives and folders of photos."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.names import check_rooms, name_key
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import MagneticField, PendingFrame, ReferencePose
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag, bag_name, is_bag
from roomfix.io.bags.files import bag_files
from roomfix.io.photos import find_pictures, room_folders
from roomfix.io.recording import describe_topics, kinds_in, read_readings, topics_for
from roomfix.io.tables.drives import Span, read_room_times
from roomfix.io.videos import is_video
from roomfix.survey.drive import FLOOR_SPACING_M, Drive, on_floors
from roomfix.survey.log import LOGGED_KINDS, DriveLog
from roomfix.survey.path import path_from_reference

logger = logging.getLogger(__name__)


def split_inputs(inputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The bags, and the videos and folders of pictures. A folder of bags stands for its bags."""
    bags, folders = [], []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if is_video(path):
            folders.append(path)
        elif path.is_file() or is_bag(path):
            bags.append(path)
        elif inner := sorted(filter(is_bag, path.iterdir())):
            bags += inner
        else:
            folders.append(path)
    return _each_once(bags, lambda bag: bag_files(bag)[0]), _each_once(folders, find_pictures)


def _each_once(paths: Sequence[Path], files_of: Callable[[Path], list[Path]]) -> list[Path]:
    """Drops inputs that others contain. A duplicate would close false loops and flatter the tests."""
    files = {path: {file.resolve() for file in files_of(path)} for path in paths}
    holders: dict[Path, Path] = {}
    for path, own in sorted(files.items(), key=lambda item: -len(item[1])):
        if own and own <= holders.keys():
            logger.warning("%s is given twice, also in %s: it is surveyed once", path, holders[min(own)])
            del files[path]
        else:
            holders |= dict.fromkeys(own, path)
    return list(files)


def check_room_names(drives: Sequence[Drive], photo_folders: Sequence[Path], known: Sequence[str]) -> None:
    names = {label.room for drive in drives for label in drive.log.labels}
    check_rooms(names.union(known, *map(room_folders, photo_folders)) - {""})


def read_drives(
    bags: Sequence[Path],
    robot: RobotSettings,
    heights: Mapping[str, float] | None = None,
    progress: Progress = silently,
    ignore_reference: bool = False,
    room_table: Path | None = None,
    videos: Sequence[Drive] = (),
) -> list[Drive]:
    """`heights` puts a bag, by its name, on the floor of that height, whatever its reference says.

    The rooms of `room_table` take the place of the labels in the bags and `videos` that it names.
    """
    heights = heights or {}
    _check_heights(heights, [bag_name(bag) for bag in bags])
    logged = set(LOGGED_KINDS) - ({ReferencePose} if ignore_reference else set())
    for bag in bags:
        _check_topics(bag, robot, logged)
    drives = [_read(bag, robot, heights.get(bag_name(bag)), logged) for bag in progress(bags, "Reading bags")]
    if drives and robot.reference_frame and not (ignore_reference or any(drive.path for drive in drives)):
        raise InputError(
            f"no bag has the robot's pose in {robot.reference_frame}: "
            "mend --reference-frame, or give --ignore-reference to solve the path in a frame of its own"
        )
    drives += videos
    for number, labels in (read_room_times(room_table, spans(drives)) if room_table else {}).items():
        drives[number] = replace(drives[number], log=replace(drives[number].log, labels=labels))
    for video in drives[len(bags) :]:
        if not video.log.labels:
            raise InputError(f"{room_table} names no room for the video {video.name}")
    for bag, drive in zip(bags, drives, strict=False):
        if not (drive.path or drive.is_solvable):
            lack = f"{bag} has no reference pose, and no odometry or steps that move"
            if not (drive.has_camera and drive.log.labels):
                raise InputError(
                    f"{lack}: name a topic with --odom-topic or --reference-topic; {describe_topics(bag)}"
                )
            logger.warning("%s, so it adds rooms but no positions", lack)
    return on_floors(with_one_spelling(drives))


def with_one_spelling(drives: Sequence[Drive]) -> list[Drive]:
    """Labels are typed anew at each door, so those that differ only in case or underscores are one room."""
    labels = [label for drive in drives for label in drive.log.labels]
    first = {name_key(label.room): label.room for label in reversed(labels)}

    def respelt(log: DriveLog) -> DriveLog:
        return replace(log, labels=[replace(label, room=first[name_key(label.room)]) for label in log.labels])

    return [replace(drive, log=respelt(drive.log)) for drive in drives]


def spans(drives: Sequence[Drive]) -> list[Span]:
    if not drives:
        raise InputError("a table of times needs a bag or a video among the inputs")
    return [Span(drive.name, *drive.span) for drive in drives]


def _check_heights(heights: Mapping[str, float], names: Sequence[str]) -> None:
    for name in heights.keys() - set(names):
        raise InputError(f"--floor names {name!r}, but the bags are called {', '.join(names)}")
    if (np.diff(sorted(set(heights.values()))) < FLOOR_SPACING_M).any():
        raise InputError(
            f"--floor takes heights in metres, and floors lie at least {FLOOR_SPACING_M} m apart"
        )


def _check_topics(bag: Path, robot: RobotSettings, logged: set[type]) -> None:
    if kinds_in(bag, robot).isdisjoint((PendingFrame, MagneticField)):
        raise InputError(f"{bag} has neither a camera nor a magnetometer; {describe_topics(bag)}")
    topics_for(Bag(bag), robot, {*logged, PendingFrame})


def _read(bag: Path, robot: RobotSettings, height: float | None, logged: set[type]) -> Drive:
    readings = partial(read_readings, bag, robot)
    log = DriveLog.of(str(bag), readings(logged))
    if height is not None:
        log = replace(log, heights=np.full_like(log.heights, height))
    return Drive(bag_name(bag), readings, PendingFrame in kinds_in(bag, robot), log, path_from_reference(log))
