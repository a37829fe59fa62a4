"""Builds the survey trajectory from the drives' paths and room labels."""

from collections.abc import Sequence

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.core.track import travelled
from roomfix.io.tables.tum import tum_line
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.report.site import Mark
from roomfix.site.timeline import Timeline
from roomfix.survey.drive import Drive
from roomfix.survey.path import SurveyPath

MOST_EXTENT_M = 2000.0
_MOST_MARKS = 40


def collect_trajectory(drives: Sequence[Drive], rooms: Sequence[str]) -> SurveyTrajectory | None:
    numbers = {room: number for number, room in enumerate(rooms)}
    positions, floors, named = [], [], []
    for drive in drives:
        if drive.path is None:
            continue
        track = drive.path.track
        _check_extent(np.ptp(track.poses[:, :2], axis=0).max())
        stamps = stamps_along(drive.path, SPACING_M)
        positions += track.at(stamps)[:, :2].tolist()
        floors += drive.floors_at(stamps).tolist()
        named += [numbers.get(drive.room_at(stamp) or "", -1) for stamp in stamps.tolist()]
    if not positions:
        return None
    _check_extent(np.ptp(positions, axis=0).max())
    return SurveyTrajectory(np.array(positions), np.array(floors), np.array(named))


def collect_timeline(drives: Sequence[Drive]) -> Timeline:
    """The stamps and recordings of the points that `collect_trajectory` makes of the same drives."""
    stamps = [stamps_along(drive.path, SPACING_M) if drive.path else np.zeros(0) for drive in drives]
    starts, ends = np.array([drive.span for drive in drives]).reshape(-1, 2).T
    recordings = np.repeat(np.arange(len(drives)), np.array([len(some) for some in stamps], int))
    names = tuple(drive.name for drive in drives)
    return Timeline(names, starts, ends, recordings, np.concatenate([np.zeros(0), *stamps]))


def stamps_along(path: SurveyPath, spacing: float) -> Floats:
    """When the robot had gone each further `spacing` metres of its known path."""
    arc_length = np.concatenate([[0], (np.diff(travelled(path.track.poses)) * path.known + 1e-9).cumsum()])
    stamps: Floats = np.interp(np.arange(0, arc_length[-1], spacing), arc_length, path.track.stamps)
    return stamps[path.covers(stamps)]


def time_marks(drives: Sequence[Drive]) -> list[Mark]:
    """A few dozen marks, for finding a place's time in its bag. With many drives, only their starts."""
    placed = [drive for drive in drives if drive.path]
    seconds = sum(drive.span[1] - drive.span[0] for drive in placed)
    every = 30 * (int(seconds / 30 / _MOST_MARKS) + 1)
    marks = []
    for drive in placed[:_MOST_MARKS]:
        start, end = drive.span
        for since in range(0, int(end - start) + 1, every):
            # A reference may begin a moment after the other sensors.
            if pose := drive.pose_at(start + since) or drive.pose_at(start + since + 1):
                text = f"{since // 60}:{since % 60:02}" if since else drive.name
                marks.append(Mark(pose.x, pose.y, drive.floor_at(start + since), text))
    return marks


def path_as_tum(drives: Sequence[Drive]) -> bytes:
    """Drive after drive, in the order recorded."""
    lines = []
    for drive in sorted(drives, key=lambda drive: drive.span):
        if path := drive.path:
            rows = np.column_stack([path.track.stamps, path.track.poses, path.heights])
            known = np.append(path.known, False) | np.append(False, path.known)
            lines += [tum_line(stamp, Pose2D(*pose), height) for stamp, *pose, height in rows[known].tolist()]
    return "".join(lines).encode()


def _check_extent(metres: float) -> None:
    if metres > MOST_EXTENT_M:
        raise InputError(
            f"the poses span {metres:.0f} m, and a site may span {MOST_EXTENT_M:.0f} m: "
            "are they in metres, and all in one frame?"
        )
