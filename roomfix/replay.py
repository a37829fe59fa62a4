"""Runs the Recognizer and the Localizer on a recording, dropping no frame. `roomfix localize` uses it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.ranges import RangeReading
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry, PendingFrame, Reading, Restart
from roomfix.core.results import Estimate, Fix
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.recording import describe_topics, kinds_in, read_readings, topics_for
from roomfix.io.runs import Run
from roomfix.io.tables.ranges import merged
from roomfix.io.videos import is_video, read_video
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.maps import Maps
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer

logger = logging.getLogger(__name__)


class Replay:
    def __init__(
        self,
        site: Site,
        localizer: LocalizerSettings | None = None,
        recognizer: RecognizerSettings | None = None,
    ) -> None:
        self._localizer = site.localizer(localizer)
        self._recognizer = site.recognizer(recognizer) if has_recognizer(site) else None
        self._kinds: set[type] = {Imu, MagneticField, Odometry, InitialPose}
        self._finders: dict[type, str] = {MagneticField: "magnetometer"} if site.has(FieldMap) else {}
        if self._recognizer:
            self._kinds.add(PendingFrame)
            self._finders[PendingFrame] = "camera"

    def check(self, bag: Path, robot: RobotSettings) -> None:
        """Refuses a bag with nothing for this site or with topics in doubt, and warns of motion alone."""
        if is_video(bag):
            if not self._recognizer:
                raise InputError(f"{bag} is a video, but this site was surveyed without a camera")
            next(read_video(bag))
            return
        topics_for(Bag(bag), robot, self._kinds)
        kinds = kinds_in(bag, robot) & self._kinds
        if not kinds - {InitialPose}:
            raise InputError(f"{bag} has no sensor that this site can use; {describe_topics(bag)}")
        if kinds.isdisjoint((*self._finders, InitialPose)):
            sensors = " or ".join(self._finders.values())
            logger.warning("%s has no %s and no start pose, so this site cannot place it", bag, sensors)

    @property
    def maps(self) -> Maps:
        return self._localizer.maps

    def hypotheses(self) -> list[Fix]:
        """The competing poses behind the newest estimate, the likeliest first."""
        return self._localizer.hypotheses()

    def of_bag(
        self,
        bag: str | Path,
        robot: RobotSettings | None = None,
        ranges: Iterable[RangeReading | Restart] = (),
        tap: Callable[[Iterator[Reading]], Iterator[Reading]] = iter,
    ) -> Iterator[Estimate]:
        """`tap` passes the bag's readings on, and may keep some."""
        readings = (
            read_video(Path(bag))
            if is_video(Path(bag))
            else tap(read_readings(bag, robot or RobotSettings(), self._kinds))
        )
        return self.of_readings(merged(readings, ranges) if ranges else readings)

    def table(self, bag: str | Path, robot: RobotSettings | None = None) -> np.recarray:
        """The run on a bag or a video, as `Run.table` gives it."""
        return Run.of(self.of_bag(bag, robot)).table()

    def of_readings(self, readings: Iterable[Reading | RangeReading]) -> Iterator[Estimate]:
        """One run: nothing carries over from the one before."""
        localizer, recognizer = self._localizer, self._recognizer
        localizer.reset()
        if recognizer:
            recognizer.feed(Restart(0.0))
        for reading in readings:
            estimate = None
            if recognizer and isinstance(reading, Imu | MagneticField | Restart):
                recognizer.feed(reading)
            if isinstance(reading, Imu | MagneticField | Odometry | InitialPose | RangeReading | Restart):
                estimate = localizer.feed(reading)
            elif recognizer and isinstance(reading, PendingFrame) and not reading.laser:
                try:
                    frame = reading.decode(recognizer.short_side)
                except InputError:
                    continue  # The intake has counted it.
                estimate = localizer.feed(recognizer.see(frame))
            if estimate:
                yield estimate
        if localizer.fault:
            logger.warning("%s", localizer.fault)
