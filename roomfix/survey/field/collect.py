"""Pairs each of the drives' field readings with its pose on the path."""

import logging
from collections.abc import Sequence

import numpy as np

from roomfix.core.track import travelled
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.drive import Drive

SPACING_M = 0.05
_LONGEST_GAP_M = 1.0
SHORTEST_SURVEY_M = 5.0
_LEAST_EXTENT_M = 1.0
"""A standing robot's reference jitters, and that adds up to metres of path."""

logger = logging.getLogger(__name__)


def collect_samples(drives: Sequence[Drive]) -> FieldSamples | None:
    parts: list[FieldSamples] = []
    for number, drive in enumerate(drives):
        if drive.path is None:
            continue
        placed = drive.path.covers(drive.log.field_stamps)
        stamps = drive.log.field_stamps[placed]
        if not len(stamps):
            continue
        poses, floors = drive.path.track.at(stamps), drive.floors_at(stamps)
        arc_length = travelled(poses)
        begins = (np.diff(arc_length, prepend=-np.inf) > _LONGEST_GAP_M) | (np.diff(floors, prepend=-1) != 0)
        passes = begins.cumsum() - 1
        samples = FieldSamples(
            poses,
            drive.log.fields[placed],
            floors,
            np.full(len(stamps), number),
            passes + (parts[-1].passes[-1] + 1 if parts else 0),
            arc_length - arc_length[begins][passes],
            np.full(len(stamps), drive.path.rough),
        )
        parts.append(samples.averaged(SPACING_M, split_turns=True))
    if not parts:
        return None
    joined = FieldSamples.joined(parts)
    stood = np.ptp(joined.positions, axis=0).max() < _LEAST_EXTENT_M
    if stood or len(joined.averaged(SPACING_M)) * SPACING_M < SHORTEST_SURVEY_M:
        logger.warning("the field is not mapped: it was measured along less than %.0f m", SHORTEST_SURVEY_M)
        return None
    return joined
