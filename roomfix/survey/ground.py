"""The driven ground, from the drives' paths and room labels."""

from collections.abc import Sequence

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.track import travelled
from roomfix.fusion.ground import SPACING_M, Ground
from roomfix.survey.drive import Drive

MOST_EXTENT_M = 2000.0


def collect_ground(drives: Sequence[Drive], rooms: Sequence[str]) -> Ground | None:
    numbers = {room: number for number, room in enumerate(rooms)}
    positions, floors, named = [], [], []
    for drive in drives:
        if drive.path is None:
            continue
        track = drive.path.track
        _check_extent(np.ptp(track.poses[:, :2], axis=0).max())
        way = np.concatenate([[0], (np.diff(travelled(track.poses)) * drive.path.known + 1e-9).cumsum()])
        stamps = np.interp(np.arange(0, way[-1], SPACING_M), way, track.stamps)
        stamps = stamps[drive.path.covers(stamps)]
        positions += track.at(stamps)[:, :2].tolist()
        floors += drive.floors_at(stamps).tolist()
        named += [numbers.get(drive.room_at(stamp) or "", -1) for stamp in stamps.tolist()]
    if not positions:
        return None
    _check_extent(np.ptp(positions, axis=0).max())
    return Ground(np.array(positions), np.array(floors), np.array(named))


def _check_extent(metres: float) -> None:
    if metres > MOST_EXTENT_M:
        raise InputError(
            f"the reference poses span {metres:.0f} m, and a site may span {MOST_EXTENT_M:.0f} m: "
            "are they in metres, and all in one frame?"
        )
