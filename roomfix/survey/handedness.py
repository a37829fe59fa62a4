"""Finds a magnetometer with mirrored axes: its field turns with the robot, and should turn against it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.evidence import is_decisive
from roomfix.magnetic.field_map import MIRROR
from roomfix.magnetic.turns import Turns
from roomfix.survey.drive import Drive


def is_mirrored(drives: Sequence[Drive]) -> bool:
    """Whether the axes are clearly mirrored. In doubt it is False, since a mistake would spoil the map."""
    as_sent: list[Floats] = [np.zeros(0)]
    as_mirrored: list[Floats] = [np.zeros(0)]
    for drive in drives:
        log = drive.log
        track = drive.path.track if drive.path else log.reckoned
        if len(log.fields) and len(track.stamps) and (turns := Turns(track.at(log.field_stamps))).are_enough:
            as_sent.append(turns.fit(log.fields[turns.ends]).log_likelihoods)
            as_mirrored.append(turns.fit(log.fields[turns.ends] * MIRROR).log_likelihoods)
    return is_decisive(np.concatenate(as_mirrored), np.concatenate(as_sent))


def mirrored(drive: Drive) -> Drive:
    return replace(drive, log=replace(drive.log, fields=drive.log.fields * MIRROR))
