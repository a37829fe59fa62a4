"""Rooms as CSV, over time or for photos. Names stay text when a spreadsheet opens it."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from roomfix.core.names import room_name
from roomfix.core.readings import RoomLabel
from roomfix.io.tables.reader import SECONDS, read_table

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
AT_LINE_START = (*_FORMULA, "# ")
"""For the first column, where a name could also make its row a comment."""


def as_text(name: str, marks: tuple[str, ...] = _FORMULA) -> str:
    """With an apostrophe before it, if a spreadsheet would run it."""
    return f"'{name}" if name.lstrip("' ").startswith(marks) else name


def from_text(cell: str, marks: tuple[str, ...] = _FORMULA) -> str:
    return cell.removeprefix("'") if cell.lstrip("' ").startswith(marks) else cell


def room_writer(file: IO[str]) -> Callable[[float, str, float], object]:
    """Writes the header, and returns what writes a row of stamp, room and confidence."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("stamp", "room", "confidence"))
    return lambda stamp, room, confidence: writer.writerow(
        (f"{stamp:.6f}", as_text(room), f"{confidence:.3f}")
    )


def write_photo_rooms(file: IO[str], rows: Iterable[tuple[str | Path, str, float]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("file", "room", "confidence"))
    writer.writerows(
        (as_text(str(photo)), as_text(room), f"{confidence:.3f}") for photo, room, confidence in rows
    )


def read_rooms(path: Path) -> list[RoomLabel]:
    """In the order of their stamps."""
    rows = read_table(
        path, {"stamp": ("time", "timestamp"), "room": ("room name", "label")}, ("stamp", "room")
    )
    names = {cell: room_name(from_text(cell)) for cell in {row.text("room") for row in rows}}
    labels = [RoomLabel(row.number("stamp", SECONDS), names[row.text("room")]) for row in rows]
    return sorted(labels, key=lambda label: label.stamp)
