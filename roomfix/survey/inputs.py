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
from roomfix.core.readings import MagneticField, PendingFrame, ReferencePose, RoomLabel
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bag import bag_name, is_bag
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
) -> list[Drive]:
    """`heights` puts a bag, by its name, on the floor of that height, whatever its reference says."""
    heights = heights or {}
    _check_heights(heights, [bag_name(bag) for bag in bags])
    return on_floors(
        [_read(bag, robot, heights.get(bag_name(bag))) for bag in progress(bags, "Reading bags")]
    )


def _check_heights(heights: Mapping[str, float], names: Sequence[str]) -> None:
    for name in heights.keys() - set(names):
        raise InputError(f"--floor names {name!r}, but the bags are called {', '.join(names)}")
    if (np.diff(sorted(set(heights.values()))) < FLOOR_SPACING_M).any():
        raise InputError(
            f"--floor takes heights in metres, and floors lie at least {FLOOR_SPACING_M} m apart"
        )


def _read(bag: Path, robot: RobotSettings, height: float | None) -> Drive:
    kinds = kinds_in(bag, robot)
    if kinds.isdisjoint((PendingFrame, MagneticField)):
        raise InputError(f"{bag} has neither a camera nor a magnetometer; {describe_topics(bag)}")
    if ReferencePose not in kinds and not kinds >= {PendingFrame, RoomLabel}:
        raise InputError(
            f"{bag} has no reference pose: name it with --reference-topic or --reference-frame; "
            f"{describe_topics(bag)}"
        )
    readings = partial(read_readings, bag, robot)
    log = Log.of(str(bag), readings(LOGGED_KINDS))
    if height is not None:
        log = replace(log, heights=np.full_like(log.heights, height))
    path = path_from_reference(log)
    if path is None:
        logger.warning("%s has no reference path, so it adds rooms but no positions", bag)
    return Drive(bag_name(bag), readings, PendingFrame in kinds, log, path)
