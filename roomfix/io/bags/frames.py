"""A bag's camera frames by their stamps, without reading what lies between them."""

from __future__ import annotations

from bisect import bisect_right
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.readings import PendingFrame
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag, as_cdr, deserialize
from roomfix.io.bags.storage import OpenFile, open_file
from roomfix.io.messages.fields import Message, stamp_of
from roomfix.io.messages.images import decode_image
from roomfix.io.recording import intake_for, replay, topics_for
from roomfix.io.roles import Role

_REACH_S = 1.5
"""A frame stands for the moments this near to it. Surveys are recorded at 0.5 Hz or more."""
_CLOSE_S = 0.1
_MOST_SEEKS = 5


class _Found(NamedTuple):
    recorded: float
    """On the recorder's clock, by which a bag is indexed."""
    message: Message


class FrameReader:
    """It keeps the files open that it has looked into. One thread may use it at a time."""

    def __init__(self, bag: Bag, settings: RobotSettings) -> None:
        topics = topics_for(bag, settings, {PendingFrame})
        intake = intake_for(bag, settings, topics)
        if Role.IMAGE not in topics or not (first := next(replay(bag, topics, intake, {Role.IMAGE}), None)):
            raise InputError(f"{bag.name} has no camera frames")
        self._topic = topics[Role.IMAGE]
        self._paths = bag.files_with(self._topic.name)
        self._files: dict[Path, OpenFile] = {}
        self._closing = ExitStack()
        # One frame whose stamp the input validation has put on the readings' clock ties the clocks together.
        self._first_stamp, self._first = first.stamp, self._nearest(intake.finding_log.now)

    def at(self, stamp: float, short_side: int | None = None) -> Image:
        """The picture nearest to a stamp of the bag's readings, as the camera sent it."""
        found, rate = self._first, 1.0
        # The secant method, since a simulator's stamps may run slower than the recorder's clock.
        for _ in range(_MOST_SEEKS):
            if not (found and self._first) or abs(miss := stamp - self._stamp_of(found)) < _CLOSE_S:
                break
            if (elapsed := self._stamp_of(found) - self._first_stamp) > _REACH_S:
                rate = (found.recorded - self._first.recorded) / elapsed
            before, found = found, self._nearest(found.recorded + miss * rate)
            if found and found.recorded == before.recorded:
                break
        if not found or abs(self._stamp_of(found) - stamp) > _REACH_S:
            raise InputError("the recording has no frame at this moment")
        return decode_image(found.message, short_side)

    def close(self) -> None:
        self._closing.close()

    def _stamp_of(self, found: _Found) -> float:
        assert self._first
        if sent := stamp_of(self._first.message):
            return self._first_stamp + stamp_of(found.message) - sent
        return self._first_stamp + found.recorded - self._first.recorded

    def _nearest(self, recorded: float) -> _Found | None:
        wanted, since = round(recorded * 1e9), max(0, round((recorded - _REACH_S) * 1e9))
        file = self._open(self._paths[bisect_right(self._paths, wanted, lo=1, key=self._start_of) - 1])
        around: list[tuple[int, bytes]] = []
        for _, _, time, data in file.storage.records({self._topic.name}, since):
            around = [*around[-1:], (time, data)]
            if time >= wanted:
                break
        if not around:
            return None
        time, data = min(around, key=lambda record: abs(record[0] - wanted))
        message = deserialize(as_cdr(data, self._topic.type, file.ros1), self._topic.type)
        return _Found(time * 1e-9, message) if message else None

    def _start_of(self, path: Path) -> int:
        return next((record[2] for record in self._open(path).storage.records({self._topic.name})), 0)

    def _open(self, path: Path) -> OpenFile:
        if path not in self._files:
            self._files[path] = self._closing.enter_context(open_file(path))
        return self._files[path]
