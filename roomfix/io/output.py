"""Writes result files atomically, and records them so that a later run can tell them from a user's files."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from typing import IO, Any

RECORD_FILE = ".roomfix-results"
"""One in each folder of results. A line holds a file's name, its kind and its SHA-256, as JSON."""


class Result(Enum):
    """The kinds of result file. A file is overwritten unasked only by a result of its own kind."""

    RUN = "localize or run"
    PHOTO_ROOMS = "classify"
    EVALUATION = "evaluate"
    FLOOR_MAP = "map"
    ROBOT_FILE = "calibrate magnetometer"
    CHECKED_ROBOT_FILE = "doctor"
    SURVEY_REPORT = "survey"


@contextmanager
def replacing(path: Path, kind: Result | None = None, binary: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` once it is complete. With a `kind`, it is recorded as such."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") if binary else draft.open("w", encoding="utf-8", newline="") as file:
            yield file
        # The record comes first and only grows, so it covers the old file and the new one if the process is
        # killed here, and commands that share a folder need no lock.
        if kind and (line := _record_line(path.name, kind, draft)) not in _recorded_lines(path):
            with path.with_name(RECORD_FILE).open("a", encoding="ascii") as record:
                record.write(f"{line}\n")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def is_unchanged_result(path: Path, kind: Result) -> bool:
    """Whether roomfix wrote exactly this file here, as a result of that kind."""
    return was_recorded(path) and _record_line(path.name, kind, path) in _recorded_lines(path)


def was_recorded(path: Path) -> bool:
    """Whether roomfix ever wrote a result of this name here, whatever the file holds now."""
    start = f"[{json.dumps(path.name)},"
    return any(line.startswith(start) for line in _recorded_lines(path))


def file_checksum(path: Path) -> str:
    """The SHA-256 of a file of any size."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _record_line(name: str, kind: Result, content: Path) -> str:
    return json.dumps([name, kind.name.lower(), file_checksum(content)])


def _recorded_lines(path: Path) -> list[str]:
    record = path.with_name(RECORD_FILE)
    return record.read_text(encoding="ascii", errors="replace").splitlines() if record.is_file() else []
