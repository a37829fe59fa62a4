"""Sorts a survey's inputs into drives and folders of photos."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import MagneticField, PendingFrame, ReferencePose
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bag import bag_name, is_bag
from roomfix.io.drive_tables import Span, read_room_times
from roomfix.io.recording import describe_topics, kinds_in, read_readings
from roomfix.survey.drive import FLOOR_SPACING_M, Drive, on_floors
from roomfix.survey.log import LOGGED_KINDS, Log
from roomfix.survey.path import path_from_reference

logger = logging.getLogger(__name__)


def split_inputs(inputs: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The bags and the photo folders. A folder of bags stands for its bags."""
    bags, folders = [], []
    for path in dict.fromkeys(inputs):
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if path.is_file() or is_bag(path):
            bags.append(path)
        elif inner := sorted(filter(is_bag, path.iterdir())):
            bags += inner
        else:
            folders.append(path)
    return bags, folders


def read_drives(
    bags: Sequence[Path],
    robot: RobotSettings,
    heights: Mapping[str, float] | None = None,
    progress: Progress = silently,
    ignore_reference: bool = False,
    room_table: Path | None = None,
) -> list[Drive]:
    """`heights` puts a bag, by its name, on the floor of that height, whatever its reference says.

    The rooms of `room_table` take the place of the labels in the bags that it names.
    """
    heights = heights or {}
    _check_heights(heights, [bag_name(bag) for bag in bags])
    drives = [
        _read(bag, robot, heights.get(bag_name(bag)), ignore_reference)
        for bag in progress(bags, "Reading bags")
    ]
    if drives and robot.reference_frame and not (ignore_reference or any(drive.path for drive in drives)):
        raise InputError(
            f"no bag has the robot's pose in {robot.reference_frame}: "
            "mend --reference-frame, or give --ignore-reference to solve the path in a frame of its own"
        )
    for number, labels in (read_room_times(room_table, spans(drives)) if room_table else {}).items():
        drives[number] = replace(drives[number], log=replace(drives[number].log, labels=labels))
    for bag, drive in zip(bags, drives, strict=True):
        if not (drive.path or drive.is_solvable):
            lack = f"{bag} has no reference pose, and no odometry or steps that move"
            if not (drive.has_camera and drive.log.labels):
                raise InputError(
                    f"{lack}: name a topic with --odom-topic or --reference-topic; {describe_topics(bag)}"
                )
            logger.warning("%s, so it adds rooms but no positions", lack)
    return on_floors(drives)


def spans(drives: Sequence[Drive]) -> list[Span]:
    if not drives:
        raise InputError("a table of times needs a bag among the inputs")
    return [Span(drive.name, *drive.span) for drive in drives]


def _check_heights(heights: Mapping[str, float], names: Sequence[str]) -> None:
    for name in heights.keys() - set(names):
        raise InputError(f"--floor names {name!r}, but the bags are called {', '.join(names)}")
    if (np.diff(sorted(set(heights.values()))) < FLOOR_SPACING_M).any():
        raise InputError(
            f"--floor takes heights in metres, and floors lie at least {FLOOR_SPACING_M} m apart"
        )


def _read(bag: Path, robot: RobotSettings, height: float | None, ignore_reference: bool) -> Drive:
    kinds = kinds_in(bag, robot)
    if kinds.isdisjoint((PendingFrame, MagneticField)):
        raise InputError(f"{bag} has neither a camera nor a magnetometer; {describe_topics(bag)}")
    readings = partial(read_readings, bag, robot)
    log = Log.of(str(bag), readings(set(LOGGED_KINDS) - ({ReferencePose} if ignore_reference else set())))
    if height is not None:
        log = replace(log, heights=np.full_like(log.heights, height))
    return Drive(bag_name(bag), readings, PendingFrame in kinds, log, path_from_reference(log))
