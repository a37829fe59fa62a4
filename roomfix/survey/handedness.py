"""Finds a magnetometer with mirrored axes: its field turns with the robot, and should turn against it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomfix.core.track import as_complex, travelled
from roomfix.magnetic.field_map import MIRROR
from roomfix.survey.drive import Drive

_LEG_TURN, _LEG_M = 0.5, 1.0
"""Readings are compared after this many radians, or metres, so that a turn outweighs the building's field."""
_NOISE = 1.0  # µT
_DECISIVE = 10.0
"""The log likelihood ratio. Being wrong would spoil the map, so doubt leaves the axes as they are."""


def is_mirrored(drives: Sequence[Drive]) -> bool:
    return sum(_log_likelihood(drive, -1) - _log_likelihood(drive, 1) for drive in drives) > _DECISIVE


def mirrored(drive: Drive) -> Drive:
    return replace(drive, log=replace(drive.log, fields=drive.log.fields * MIRROR))


def _log_likelihood(drive: Drive, sense: int) -> float:
    """That the horizontal field keeps its direction in the building, given the hard iron that fits best."""
    log = drive.log
    track = drive.path.track if drive.path else log.reckoned
    if len(log.fields) < 2 or not len(track.stamps):
        return 0.0
    poses = track.at(log.field_stamps)
    progress = (
        travelled(poses) / _LEG_M + np.abs(np.diff(poses[:, 2], prepend=poses[0, 2])).cumsum() / _LEG_TURN
    )
    ends = np.unique(progress // 1, return_index=True)[1]
    facing = np.exp(1j * sense * poses[ends, 2])
    changes, swings = np.diff(facing * as_complex(log.fields[ends])), np.diff(facing)
    turning = np.abs(swings) > _LEG_TURN / 2
    changes, swings = changes[turning], swings[turning]
    if len(swings) < 3:
        return 0.0
    residuals = changes - swings * (swings.conj() @ changes) / (swings.conj() @ swings)
    return -float(np.log(np.abs(residuals) ** 2 + _NOISE**2).sum())
