"""Solves a drive that is still under way, as `roomfix survey` will, in a process of its own.

On a thread, its seconds of Python would starve the subscriptions, and lose readings.
"""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from roomfix.core.readings import PendingFrame, Reading

if TYPE_CHECKING:
    from roomfix.core.track import Track
    from roomfix.site.review import Review

_readings: list[Reading] = []
"""All of the drive's, in the solving process."""


class Solved(NamedTuple):
    track: Track
    review: Review
    uncertainty: float
    """Metres."""


class SurveySolver:
    def __init__(self) -> None:
        self._pool = multiprocessing.get_context("spawn").Pool(1, _prepare)

    def solve(
        self,
        more: Sequence[Reading],
        done: Callable[[Solved | None], None],
        failed: Callable[[BaseException], None],
    ) -> None:
        """Adds readings to the drive. The result is None until the robot has moved."""
        self._pool.apply_async(_solve, (more,), callback=done, error_callback=failed)

    def close(self) -> None:
        self._pool.terminate()


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
    logging.disable(logging.WARNING)  # Each solution would warn of what the drive still lacks.
    os.nice(10)  # The robot's drivers and the recorder come first.


def _solve(more: Sequence[Reading]) -> Solved | None:
    from roomfix.survey.drive import Drive
    from roomfix.survey.review import review
    from roomfix.survey.slam.build import Hints, solve_paths

    _readings.extend(more)
    _readings.sort(key=lambda reading: reading.stamp)
    drive = Drive.of("The drive", _of_kinds, any(_of_kinds([PendingFrame])))
    if not drive.is_solvable:
        return None
    solution = solve_paths([drive], Hints())
    (drive,) = solution.drives
    if not drive.path:
        return None
    return Solved(drive.path.track, review(solution, drive.floor_heights), solution.error)


def _of_kinds(kinds: Collection[type]) -> Iterator[Reading]:
    return (reading for reading in _readings if type(reading) in kinds)
