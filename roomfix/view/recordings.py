"""The bags and results that the command was given. The page names them by number, never by path."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.files import is_bag
from roomfix.io.runs import POSES, ROOMS, run_name

if TYPE_CHECKING:
    from roomfix.io.bags.frames import FrameReader

_SHORT_SIDE = 480
"""Pixels. The page shows a frame no larger."""


@dataclass(frozen=True)
class GivenRecording:
    path: Path
    name: str
    is_bag: bool
    """Else it is a result: the files of `localize` or `run --out`."""


class Recordings:
    def __init__(self, paths: Sequence[Path], robot: RobotSettings) -> None:
        self.all = list(dict.fromkeys(found for path in paths for found in _found_in(path)))
        self.robot = robot
        self._readers: dict[GivenRecording, FrameReader] = {}
        self._reading = Lock()

    def numbered(self, number: int) -> GivenRecording:
        if not 0 <= number < len(self.all):
            raise InputError(f"there is no recording number {number}")
        return self.all[number]

    def label(self, recording: GivenRecording) -> str:
        """Its name, and its folder if it takes that to tell it from another."""
        alike = sum((one.name, one.is_bag) == (recording.name, recording.is_bag) for one in self.all)
        return str(recording.path.parent / recording.name) if alike > 1 else recording.name

    def bags_named(self, name: str) -> list[GivenRecording]:
        return [one for one in self.all if one.is_bag and one.name == name]

    def frame(self, bag: GivenRecording, stamp: float) -> Image:
        from roomfix.io.bags.bag import Bag
        from roomfix.io.bags.frames import FrameReader

        with self._reading:
            if bag not in self._readers:
                self._readers[bag] = FrameReader(Bag(bag.path), self.robot)
            return self._readers[bag].at(stamp, _SHORT_SIDE)

    def close(self) -> None:
        for reader in self._readers.values():
            reader.close()


def _found_in(path: Path) -> Iterator[GivenRecording]:
    """A folder stands for the bags and results directly in it."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    bags = [path] if is_bag(path) else sorted(filter(is_bag, path.iterdir())) if path.is_dir() else []
    files = [] if path in bags else sorted(path.iterdir()) if path.is_dir() else [path]
    results = {run_name(file): file for file in files if file.name.endswith((POSES, ROOMS))}
    if not (bags or results):
        raise InputError(f"{path} is no bag, and no result of roomfix localize")
    yield from (GivenRecording(bag, run_name(bag), True) for bag in bags)
    yield from (GivenRecording(file, name, False) for name, file in results.items())
