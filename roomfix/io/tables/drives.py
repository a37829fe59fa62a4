"""Tables that say something about moments of a survey's drives: the room, or a known point."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from pathlib import Path
from typing import NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.names import name_key, room_name
from roomfix.core.readings import RoomLabel
from roomfix.io.tables.reader import METRES, Row, read_table
from roomfix.io.tables.rooms import from_text

_WHEN = {
    "time": ("t", "stamp", "timestamp", "start", "start time", "from", "seconds", "elapsed", "when"),
    "bag": ("drive", "recording", "file"),
}
_SECONDS = {"s": 1.0, "sec": 1.0, "secs": 1.0, "seconds": 1.0, "min": 60.0, "mins": 60.0, "minutes": 60.0}
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
_SPELT = re.compile(r"(\d{1,4}) ?m(?:in)? ?(\d{1,2}(?:[.,]\d+)?) ?(?:s|sec)?")
_EARLIEST_STAMP = 1e8
_SLACK_S = 2.0


class Span(NamedTuple):
    """A drive's name, and its first and last stamps."""

    name: str
    start: float
    end: float

    def holds(self, stamp: float) -> bool:
        return self.start - _SLACK_S <= stamp <= self.end + _SLACK_S


class KnownPoint(NamedTuple):
    drive: int
    stamp: float
    x: float
    y: float
    where: str


def read_room_times(path: Path, spans: Sequence[Span]) -> dict[int, list[RoomLabel]]:
    """The labels of each drive that the table names. A room lasts until its `end`, or else the next row."""
    columns = {**_WHEN, "room": ("name", "room name", "label"), "end": ("end time", "to", "until", "stop")}
    spellings: dict[str, str] = {}
    stays: dict[int, list[tuple[float, float | None, str, Row]]] = {}
    for row, drive, start in _moments(read_table(path, columns, ("time", "room")), spans, path):
        typed = room_name(from_text(row.text("room")))
        room = spellings.setdefault(name_key(typed), typed)
        end = _moment(row, "end", spans, [drive])[1] if row.text("end") else None
        if end is not None and end <= start:
            raise InputError(f"{row.where}: it ends before it starts")
        stays.setdefault(drive, []).append((start, end, room, row))
    if not any(spellings):
        raise InputError(f"{path} names no room: its column for them is empty")
    labels: dict[int, list[RoomLabel]] = {}
    for drive, some in stays.items():
        some.sort(key=lambda stay: stay[0])
        found = labels[drive] = []
        for (start, end, room, _), after in zip(some, [*some[1:], None], strict=True):
            if after and after[2] != room and (after[0] == start or after[0] < (end or start) - _SLACK_S):
                raise InputError(f"{after[3].where}: the robot is in {room!r} at that time already")
            found.append(RoomLabel(start, room))
            if end is not None and not (after and after[0] <= end):
                found.append(RoomLabel(end, ""))
    return labels


def read_known_points(path: Path, spans: Sequence[Span]) -> list[KnownPoint]:
    rows = read_table(path, {**_WHEN, "x": (), "y": ()}, ("time", "x", "y"))
    return [
        KnownPoint(drive, stamp, row.number("x", METRES), row.number("y", METRES), row.where)
        for row, drive, stamp in _moments(rows, spans, path)
    ]


def _moments(rows: Sequence[Row], spans: Sequence[Span], path: Path) -> Iterator[tuple[Row, int, float]]:
    """A blank in the bag column means the bag of the row above."""
    if not rows:
        raise InputError(f"{path} has no rows under its header")
    drives = list(range(len(spans)))
    for row in rows:
        if name := Path(row.text("bag")).name.casefold():
            drives = [at for at, span in enumerate(spans) if span.name.casefold() in (name, Path(name).stem)]
            if not drives:
                names = ", ".join(span.name for span in spans)
                raise InputError(f"{row.where}: there is no bag {row.text('bag')!r}, only {names}")
        yield row, *_moment(row, "time", spans, drives)


def _moment(row: Row, column: str, spans: Sequence[Span], drives: Sequence[int]) -> tuple[int, float]:
    text = row.text(column)
    fitting = [
        (drive, min(max(stamp, spans[drive].start), spans[drive].end))
        for drive in drives
        for stamp in _meanings(row, column, spans[drive].start)
        if spans[drive].holds(stamp)
    ]
    # Time since the start may happen to fit one bag only, and yet be meant for another.
    if len(drives) > 1 and (len(fitting) > 1 or any(_is_elapsed(row, column, spans[at]) for at in drives)):
        raise InputError(f"{row.where}: {text} could be in several bags: add a column 'bag' that names one")
    if not fitting:
        lengths = ", ".join(
            f"{spans[at].name} lasts {spans[at].end - spans[at].start:.0f} s" for at in drives
        )
        raise InputError(f"{row.where}: {text} is outside the drive ({lengths})")
    if len(fitting) > 1:
        raise InputError(f"{row.where}: {text} fits as minutes and as a time of day: write it in seconds")
    return fitting[0]


def _is_elapsed(row: Row, column: str, span: Span) -> bool:
    stamp = _meanings(row, column, span.start)[0]
    return span.holds(stamp) and stamp != _meanings(row, column, span.start + 1)[0]


def _meanings(row: Row, column: str, start: float) -> list[float]:
    """The stamps that a cell may stand for, in a drive that began at `start`."""
    text = row.text(column).lower()
    if spelt := _SPELT.fullmatch(text):
        return [start + 60 * int(spelt[1]) + float(spelt[2].replace(",", "."))]
    if clock := _CLOCK.fullmatch(text):
        parts = [float(part.replace(",", ".")) for part in clock.groups() if part]
        stamps = [start + sum(part * 60**power for power, part in enumerate(parts[::-1]))]
        if 1 <= parts[0] < 24:
            midnight = datetime.combine(datetime.fromtimestamp(start), time()).timestamp()
            stamps.append(midnight + sum(part * 60 ** (2 - place) for place, part in enumerate(parts)))
        return stamps
    seconds = row.number(column, _SECONDS)
    return [seconds if seconds >= _EARLIEST_STAMP else start + seconds]
