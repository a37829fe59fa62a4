"""The poses and rooms of one drive, estimated or true, and the files that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.readings import ReferencePose, RoomLabel
from roomfix.core.results import Estimate, Fix
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.files import bag_name, is_bag
from roomfix.io.output import Result, replacing
from roomfix.io.tables.reader import read_table
from roomfix.io.tables.rooms import read_rooms, room_writer
from roomfix.io.tables.tum import read_tum, tum_line

POSES, ROOMS, COVARIANCES = ".tum", ".rooms.csv", ".covariance.csv"


class Spread(NamedTuple):
    """A pose's covariance: of the position in m², and of the yaw in rad²."""

    stamp: float
    xx: float
    xy: float
    yy: float
    yaw: float

    @classmethod
    def of(cls, stamp: float, fix: Fix) -> Spread:
        (xx, xy, _), (_, yy, _), (_, _, yaw) = fix.covariance.tolist()
        return cls(stamp, xx, xy, yy, yaw)


@dataclass(frozen=True)
class Run:
    """Each part is in the order of its stamps. None is a part that was not given; a lost run has no poses."""

    poses: Sequence[ReferencePose] | None = None
    rooms: Sequence[RoomLabel] | None = None
    spreads: Sequence[Spread] = ()

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> Run:
        ordered = sorted(estimates, key=lambda estimate: estimate.stamp)
        fixes = [(estimate.stamp, estimate.fix) for estimate in ordered if estimate.fix]
        return cls(
            [ReferencePose(stamp, fix.pose, fix.height) for stamp, fix in fixes],
            [RoomLabel(estimate.stamp, estimate.room) for estimate in ordered],
            [Spread.of(stamp, fix) for stamp, fix in fixes],
        )

    def table(self) -> np.recarray:
        """A row for each stamp, which `pandas.DataFrame` takes as it is. Without a pose, the numbers are NaN.

        The columns are stamp, x, y, yaw, height, room, and the covariance's xx, xy, yy and yaw_variance.
        """
        poses = np.array([(one.stamp, *one.pose, one.height) for one in self.poses or ()], float).reshape(
            -1, 5
        )
        spreads = np.array(self.spreads, float).reshape(-1, 5)
        labelled = np.array([label.stamp for label in self.rooms or ()], float)
        stamps = np.union1d(poses[:, 0], labelled)

        def at_stamps(rows: np.ndarray) -> np.ndarray:
            newest = np.vstack([rows, np.full(5, np.nan)])[np.searchsorted(rows[:, 0], stamps, "right") - 1]
            return np.where(newest[:, 0] == stamps, newest[:, 1:].T, np.nan)

        names = np.array([*(label.room for label in self.rooms or ()), ""])
        rooms = names[np.searchsorted(labelled, stamps, "right") - 1]
        columns = [stamps, *at_stamps(poses), rooms, *at_stamps(spreads)]
        titles = ("stamp", "x", "y", "yaw", "height", "room", "xx", "xy", "yy", "yaw_variance")
        return np.rec.fromarrays(columns, [(t, c.dtype) for t, c in zip(titles, columns, strict=True)])


def run_files(folder: Path, name: str) -> list[Path]:
    """The files of a run's poses, rooms and covariances."""
    return [folder / f"{name}{ending}" for ending in (POSES, ROOMS, COVARIANCES)]


def write_run(folder: Path, name: str, estimates: Iterable[Estimate]) -> None:
    """Streams into <name>.tum, <name>.rooms.csv and <name>.covariance.csv."""
    with ExitStack() as files:
        poses, rooms, spreads = (
            files.enter_context(replacing(path, Result.RUN)) for path in run_files(folder, name)
        )
        write_room = room_writer(rooms)
        spreads.write(",".join(Spread._fields) + "\n")
        for estimate in estimates:
            write_room(estimate.stamp, estimate.room, estimate.confidence)
            if fix := estimate.fix:
                poses.write(tum_line(estimate.stamp, fix.pose, fix.height))
                spreads.write("{:.6f},{:.6g},{:.6g},{:.6g},{:.6g}\n".format(*Spread.of(estimate.stamp, fix)))


def read_run(path: str | Path, settings: RobotSettings | None = None) -> Run:
    """A bag's reference and room labels, or a TUM or CSV file together with the others of its name."""
    if not (path := Path(path)).exists():
        raise InputError(f"{path} does not exist")
    if is_bag(path) or path.is_dir():
        return _recorded(path, settings or RobotSettings())
    name = run_name(path)
    tables = [path.with_name(name + ending) for ending in (ROOMS, ".csv")]
    is_table = path.suffix.lower() == ".csv"
    poses = path.with_name(name + POSES) if is_table else path
    rooms = next(
        filter(Path.is_file, [path] if is_table and not path.name.endswith(COVARIANCES) else tables), None
    )
    spreads = path.with_name(name + COVARIANCES)
    return Run(
        read_tum(poses) if poses.is_file() else None,
        read_rooms(rooms) if rooms else None,
        _read_spreads(spreads) if spreads.is_file() else (),
    )


def run_name(path: Path) -> str:
    if is_bag(path) or path.is_dir():
        return bag_name(path)
    ending = next((ending for ending in (ROOMS, COVARIANCES) if path.name.endswith(ending)), path.suffix)
    return path.name.removesuffix(ending)


def runs_in(estimate: Path) -> dict[str, Path]:
    """By name, a file of each run in a folder of results, or the one file given."""
    if not estimate.exists():
        raise InputError(f"{estimate} does not exist")
    if is_bag(estimate):
        raise InputError(f"{estimate} is a bag: the estimate comes first, then the reference")
    files = [*estimate.glob(f"*{ROOMS}"), *estimate.glob(f"*{POSES}")] if estimate.is_dir() else [estimate]
    if not files:
        raise InputError(f"{estimate} holds no run: make one with `roomfix localize`")
    return {run_name(file): file for file in sorted(files)}


def pair_runs(estimate: Path, references: Sequence[Path]) -> dict[str, tuple[Path, Path]]:
    """By name, the estimate's file for each reference. One of each make a pair whatever their names."""
    answers = runs_in(estimate)
    for path in references:
        if not path.exists():
            raise InputError(f"{path} does not exist")
    truths: dict[str, Path] = {}
    for reference in references:
        first = truths.setdefault(run_name(reference), reference)
        if first.parent != reference.parent:
            raise InputError(f"{first} and {reference} have the same name: score them one at a time")
    if len(answers) == len(truths) == 1:
        truths = dict(zip(answers, truths.values(), strict=True))
    if missing := ", ".join(name for name in truths if name not in answers):
        raise InputError(f"{estimate} has no run named {missing}; it has {', '.join(answers)}")
    return {name: (answers[name], reference) for name, reference in truths.items()}


def _recorded(path: Path, settings: RobotSettings) -> Run:
    from roomfix.io.recording import describe_topics, read_readings

    truth = sorted(read_readings(path, settings, {ReferencePose, RoomLabel}), key=lambda one: one.stamp)
    poses = [reading for reading in truth if isinstance(reading, ReferencePose)]
    rooms = [reading for reading in truth if isinstance(reading, RoomLabel)]
    if not (poses or rooms):
        raise InputError(
            f"{path} has no reference pose and no room labels "
            f"(see --reference-topic and --reference-frame); {describe_topics(path)}"
        )
    return Run(poses or None, rooms or None)


def _read_spreads(path: Path) -> list[Spread]:
    rows = read_table(path, dict.fromkeys(Spread._fields, ()), Spread._fields)
    return sorted(Spread(*map(row.number, Spread._fields)) for row in rows)
