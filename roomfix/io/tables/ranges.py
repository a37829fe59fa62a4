"""Laser heads' ranges: from a bag, and to and from CSV."""

from __future__ import annotations

import csv
import heapq
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import starmap
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.ranges import RangeReading
from roomfix.core.readings import Odometry, PendingFrame, Restart
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.output import Result, replacing
from roomfix.io.recording import LaserFrame, describe_topics, kinds_in, read_readings, topics_for
from roomfix.io.tables.reader import read_table
from roomfix.io.tables.rooms import as_text
from roomfix.laser.position import Positioner

if TYPE_CHECKING:
    from roomfix.laser.ranger import Ranger

RANGES, POSITIONS = ".ranges.csv", ".position.csv"


class RangeRow(NamedTuple):
    stamp: float
    head: str
    range: float
    sigma: float
    wall_angle: float
    obstacle_probability: float
    cause: str


def check_laser_topic(bag: Path, robot: RobotSettings, head: str) -> None:
    if LaserFrame not in kinds_in(bag, robot):
        raise InputError(
            f"{bag} has no images of the head {head} (see --{head}-image-topic); {describe_topics(bag)}"
        )
    topics_for(Bag(bag), robot, {LaserFrame})


def ranges_in(
    bag: Path, heads: Iterable[tuple[Ranger, RobotSettings]], record: Callable[[RangeReading], None]
) -> Iterator[RangeReading | Restart]:
    """What the heads read, in the order of the stamps. Each comes with the settings that name its camera."""

    def of_head(ranger: Ranger, robot: RobotSettings) -> Iterator[RangeReading | Restart]:
        ranger.reset()
        for reading in read_readings(bag, robot, _kinds_for_ranging(bag, robot)):
            if isinstance(reading, PendingFrame):
                yield ranger.see(reading)
            elif isinstance(reading, Odometry):
                ranger.feed(reading)
            elif isinstance(reading, Restart):
                ranger.reset()
                yield reading

    for reading in merged(*starmap(of_head, heads)):
        if isinstance(reading, RangeReading):
            record(reading)
        yield reading


def _kinds_for_ranging(bag: Path, robot: RobotSettings) -> set[type]:
    """The odometry only checks the head, so a bag in which its topic is in doubt is ranged without it."""
    try:
        topics_for(Bag(bag), robot, {Odometry})
    except InputError:
        return {LaserFrame}
    return {LaserFrame, Odometry}


def merged(*passes: Iterable[Any]) -> Iterator[Any]:
    """Several passes over one bag as one. Where time begins anew, they wait for each other."""
    restarts: list[Restart] = []

    def until_restart(readings: Iterator[Any]) -> Iterator[Any]:
        for reading in readings:
            if isinstance(reading, Restart):
                restarts.append(reading)
                return
            yield reading

    streams = list(map(iter, passes))
    while True:
        yield from heapq.merge(*map(until_restart, streams), key=attrgetter("stamp"))
        if not restarts:
            return
        yield restarts[0]
        restarts.clear()


def range_files(folder: Path, name: str, room_size: tuple[float, ...]) -> list[Path]:
    """The files that `range_log` writes."""
    endings = (RANGES, POSITIONS) if room_size else (RANGES,)
    return [folder / f"{name}{ending}" for ending in endings]


@contextmanager
def range_log(
    folder: Path, name: str, room_size: tuple[float, ...]
) -> Iterator[Callable[[RangeReading], None]]:
    """Yields what adds a reading to <name>.ranges.csv; in a room, also to .position.csv."""
    with ExitStack() as files:

        def table(ending: str, *header: str) -> Callable[..., object]:
            writer = csv.writer(
                files.enter_context(replacing(folder / f"{name}{ending}", Result.RUN)), lineterminator="\n"
            )
            writer.writerow(header)
            return lambda stamp, *cells: writer.writerow((f"{stamp:.6f}", *map(_cell, cells)))

        write_range = table(RANGES, *RangeRow._fields)
        if room_size:
            positioner = Positioner(room_size)
            write_position = table(POSITIONS, "stamp", "x", "y", "yaw", "x_sigma", "y_sigma", "cause")

        def add(one: RangeReading) -> None:
            sigma = math.sqrt(one.variance)
            write_range(
                one.stamp, one.head, one.range, sigma, one.wall_angle, one.obstacle_probability, one.cause
            )
            if room_size and (at := positioner.feed(one)):
                write_position(
                    at.stamp, at.x, at.y, at.yaw, math.sqrt(at.x_variance), math.sqrt(at.y_variance), at.cause
                )

        yield add


def _cell(value: float | str) -> str:
    """A spreadsheet would take -inf for a formula, so what is no finite number is left to the cause."""
    if isinstance(value, str):
        return as_text(value)
    return f"{value:.4f}" if math.isfinite(value) else ""


def read_ranges(path: Path) -> list[RangeRow]:
    rows = read_table(path, dict.fromkeys(RangeRow._fields, ()), RangeRow._fields)
    measures = "range", "sigma", "wall_angle", "obstacle_probability"
    return [
        RangeRow._make(
            [
                row.number("stamp"),
                row.text("head"),
                *(row.number(name) if row.text(name) else math.nan for name in measures),
                row.text("cause"),
            ]
        )
        for row in rows
    ]
