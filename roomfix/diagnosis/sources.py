"""Recorded or buffered messages that can be validated again with other settings."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from pathlib import Path

from roomfix.core.arrays import Floats
from roomfix.core.readings import Reading, Restart
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.excerpt import KINDS, Excerpt
from roomfix.io.bags.bag import Bag, Topic
from roomfix.io.recording import intake_for, replay, topics_for
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake

EXCERPT_S = 600.0
"""The cross-checks read this much of a longer recording."""
_SETTLING_READINGS = 500
"""Some seconds, after which TF and gravity have told how the sensors are mounted."""

Source = Callable[[RobotSettings], tuple[Intake, Iterator[Reading]]]
"""One pass: an intake with those settings, and the readings that it gives."""


class _Part(Bag):
    """What a bag recorded from one time on, for `EXCERPT_S`, and the static transforms from before."""

    def __init__(self, path: Path, begin: float | None) -> None:
        super().__init__(path)
        self._begin = begin

    def raw(self, names: Collection[str]) -> Iterator[tuple[Topic, float, bytes]]:
        begin = self._begin
        for topic, time, data in super().raw(names):
            begin = time if begin is None else begin
            if time > begin + EXCERPT_S:
                return
            if time >= begin or topic.name.endswith((Role.TF_STATIC.value, "camera_info")):
                yield topic, max(time, begin), data


def whole_bag(bag: Bag, topics: Mapping[Role, Topic]) -> Source:
    def source(settings: RobotSettings) -> tuple[Intake, Iterator[Reading]]:
        intake = intake_for(bag, settings, topics)
        return intake, replay(bag, topics, intake, list(Role))

    return source


def part_of_bag(path: Path, topics: Mapping[Role, Topic], begin: float | None) -> Source:
    """`begin` is on the recorder's clock. None is the bag's start."""
    return whole_bag(_Part(path, begin), topics)


def magnetometer_mount(path: Path, robot: RobotSettings) -> Floats | None:
    """As an `Excerpt` of this bag has it."""
    intake, readings = part_of_bag(path, topics_for(Bag(path), robot, KINDS), None)(robot)
    deque(islice(readings, _SETTLING_READINGS), maxlen=0)
    return intake.magnetometer_mount


def read_excerpt(
    source: Source, robot: RobotSettings, listener: Callable[[Reading], None] = lambda reading: None
) -> Excerpt:
    """Up to where time runs backwards, as in a looped bag."""
    intake, readings = source(robot)
    kept: list[Reading] = []
    for reading in readings:
        if isinstance(reading, Restart) and kept:
            break
        listener(reading)
        if isinstance(reading, KINDS):
            kept.append(reading)
    return Excerpt.of(kept, intake.magnetometer_mount)
