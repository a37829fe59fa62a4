"""One run as a series of estimates: a bag that is replayed in a thread, or the files of a result."""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from threading import Event, Thread

import numpy as np

from roomfix.core.errors import InputError, RoomfixError
from roomfix.core.readings import PendingFrame
from roomfix.core.results import UNKNOWN, Estimate, Fix, Status
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.io.runs import Run, read_run
from roomfix.report.scoring import STALE, PoseScore, aligned, frames_differ, score
from roomfix.site.site import Site
from roomfix.view.recordings import GivenRecording, Recordings
from roomfix.view.shapes import MOST_HYPOTHESES, nearest_floors

_HYPOTHESES_EVERY_S = 0.5
"""Keeping them for each estimate would take five times the memory, and double a magnetic replay's time."""
_STAMP = attrgetter("stamp")

logger = logging.getLogger(__name__)


class OpenRun:
    """Its lists only grow, so other threads may read them while it loads. It holds no frames."""

    def __init__(
        self,
        site: Site,
        recording: GivenRecording,
        recordings: Recordings,
        settings: LocalizerSettings,
        reference: Path | None,
    ) -> None:
        self.site, self.recording = site, recording
        self.bag = recording if recording.is_bag else next(iter(recordings.bags_named(recording.name)), None)
        self.has_frames = False
        self.estimates: list[Estimate] = []
        self.score: PoseScore | None = None
        self.notes: list[str] = []
        self.loading = True
        self._robot, self._settings, self._reference = recordings.robot, settings, reference
        self._hypotheses: list[tuple[float, list[Fix]]] = []
        self._closed = Event()
        self._thread = Thread(target=self._load, name="run")
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def estimate_at(self, stamp: float) -> Estimate:
        if not self.estimates:
            raise InputError(f"{self.recording.name} has given no estimate yet")
        return self.estimates[max(bisect_right(self.estimates, stamp, key=_STAMP) - 1, 0)]

    def hypotheses_at(self, stamp: float) -> list[Fix]:
        newest = bisect_right(self._hypotheses, stamp, key=lambda kept: kept[0]) - 1
        return self._hypotheses[newest][1] if newest >= 0 else []

    def _load(self) -> None:
        from roomfix.io.recording import kinds_in

        try:
            self.has_frames = self.bag is not None and PendingFrame in kinds_in(self.bag.path, self._robot)
            for estimate in self._replayed() if self.recording.is_bag else self._stored():
                if self._closed.is_set():
                    return
                if self.estimates and estimate.stamp < self.estimates[-1].stamp - STALE:
                    self.notes.append("Its time runs backwards, so only the part before that is shown.")
                    break
                self.estimates.append(estimate)
            if not self.estimates:
                raise InputError(f"{self.recording.name} holds no usable sensor reading")
            self._compare()
        except (RoomfixError, OSError) as error:
            self.notes.append(str(error))
        finally:
            self.loading = False

    def _replayed(self) -> Iterator[Estimate]:
        from roomfix.replay import Replay

        replay, kept = Replay(self.site, self._settings), self._hypotheses
        replay.check(self.recording.path, self._robot)
        for estimate in replay.of_bag(self.recording.path, self._robot):
            if not kept or estimate.stamp >= kept[-1][0] + _HYPOTHESES_EVERY_S:
                kept.append((estimate.stamp, replay.hypotheses()[:MOST_HYPOTHESES]))
            yield estimate

    def _stored(self) -> Iterator[Estimate]:
        """The files hold no status, so a pose counts as tracking."""
        run = read_run(self.recording.path)
        poses = {pose.stamp: pose for pose in run.poses or ()}
        rooms = {label.stamp: label.room for label in run.rooms or ()}
        spreads = {
            one.stamp: [[one.xx, one.xy, 0], [one.xy, one.yy, 0], [0, 0, one.yaw]] for one in run.spreads
        }
        floors = nearest_floors(np.array([pose.height for pose in poses.values()]), self.site.floors)
        floor_at, without_pose = dict(zip(poses, floors.tolist(), strict=True)), Status.SEARCHING
        for stamp in sorted(poses.keys() | rooms.keys()):
            room = rooms.get(stamp, UNKNOWN)
            if pose := poses.get(stamp):
                fix = Fix(
                    pose.pose, np.array(spreads.get(stamp, np.zeros((3, 3)))), floor_at[stamp], pose.height
                )
                yield Estimate(stamp, Status.TRACKING, room, np.nan, fix)
                without_pose = Status.LOST
            else:
                yield Estimate(stamp, without_pose, room, np.nan)

    def _compare(self) -> None:
        truth = read_run(self._reference, self._robot) if self._reference else None
        if self.bag and not truth:
            with suppress(InputError):  # Most bags have no reference.
                truth = read_run(self.bag.path, self._robot)
        if not (truth and truth.poses):
            return
        run, truth = Run.of(self.estimates), Run(truth.poses)
        if frames_differ(run, truth):
            self.notes.append(
                "The reference is in another frame than the site, so it was aligned to the run."
            )
            truth = aligned(truth, run)[0]
        self.score = score(run, truth).poses
