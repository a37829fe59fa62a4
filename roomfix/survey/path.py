"""A survey's path from its reference: dense poses are interpolated, waypoints joined by dead reckoning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.track import Track, as_complex, travelled
from roomfix.survey.log import DriveLog

WAYPOINT_WORTH_M = 8.0
"""A waypoint is taken to be as far off as dead reckoning gets in this distance."""

_DENSE_S = 1.0
_DENSE_M = 1.0
_FASTEST_M_S = 5.0
_TICK_S = 0.05
_HEADING_REACH_M = 25.0


@dataclass(frozen=True)
class SurveyPath:
    track: Track
    heights: Floats
    known: Bools
    """Whether the motion from each pose to the next is known. It is not where the robot was carried."""
    rough: bool
    """It runs through waypoints, so the field may still correct it."""

    def covers(self, stamps: Floats) -> Bools:
        leg = np.searchsorted(self.track.stamps, stamps + 1e-6, side="right") - 1
        within = (leg >= 0) & (stamps <= self.track.stamps[-1] + 1e-6)
        covered: Bools = within & self.known[np.clip(leg, 0, len(self.known) - 1)]
        return covered


def path_from_reference(log: DriveLog) -> SurveyPath | None:
    reference = log.reference
    if len(reference.stamps) < 2:
        return None
    durations, lengths = np.diff(reference.stamps), np.diff(travelled(reference.poses))
    possible = (lengths < _DENSE_M / 2 + _FASTEST_M_S * durations) & (np.abs(np.diff(log.heights)) < 1.0)
    close = lengths < _DENSE_M
    rough = bool(np.median(durations) > _DENSE_S)
    if not len(log.reckoned.stamps) or (possible & (durations > _DENSE_S)).sum() == 0:
        return SurveyPath(reference, log.heights, possible & (close | (durations <= _DENSE_S)), False)

    reckoned = log.reckoned.at(reference.stamps)
    legs, reckoned_legs = np.diff(as_complex(reference.poses)), np.diff(as_complex(reckoned))
    reckoned_way = np.interp(reference.stamps, log.reckoned.stamps, travelled(log.reckoned.poses))
    # The robot was carried if its sensors reported too little motion for the distance.
    possible &= close | (lengths < 3 * np.diff(reckoned_way) + _DENSE_M)
    offsets: Floats = np.unwrap(reference.poses[:, 2] - reckoned[:, 2])
    if rough:
        offsets = _heading_offsets(legs * possible, reckoned_legs, reckoned_way, offsets)

    gaps = np.flatnonzero(durations > _DENSE_S)
    ticks = [np.arange(reference.stamps[gap], reference.stamps[gap + 1], _TICK_S)[1:] for gap in gaps]
    stamps = np.unique(np.concatenate([reference.stamps, *ticks]))
    between, offset = log.reckoned.at(stamps), np.interp(stamps, reference.stamps, offsets)
    strides = np.diff(as_complex(between)) * np.exp(1j * offset[:-1])
    anchors = np.searchsorted(stamps, reference.stamps)
    shape = np.concatenate([[0], strides.cumsum()])
    shape *= np.abs(legs[possible]).sum() / max(np.abs(np.diff(shape[anchors])[possible]).sum(), 1e-6)
    # A leg's error at its waypoint is spread along the distance covered, so that standing stays standing.
    progress = travelled(between) + 1e-6 * (stamps - stamps[0])
    residuals = as_complex(reference.poses) - shape[anchors]
    if rough:
        residuals = _smoothed(residuals, possible / (np.diff(progress[anchors]) + 0.1))
    positions = shape + np.interp(progress, progress[anchors], residuals)
    leg = np.searchsorted(reference.stamps, stamps[:-1], side="right") - 1
    track = Track(stamps, np.column_stack([positions.real, positions.imag, between[:, 2] + offset]))
    return SurveyPath(track, np.interp(stamps, reference.stamps, log.heights), possible[leg], rough)


def _smoothed(residuals: np.ndarray, stiffness: Floats) -> np.ndarray:
    """Least squares between waypoints that each err a little and dead reckoning that errs with distance."""
    # A live robot's cross-check loads this module, and has no waypoints.
    from scipy.linalg import solveh_banded

    ties = np.append(stiffness, 0) * WAYPOINT_WORTH_M
    bands = np.array([1 + ties + np.roll(ties, 1), -ties])
    smooth: np.ndarray = solveh_banded(bands, residuals, lower=True)
    return smooth


def _heading_offsets(
    legs: np.ndarray, reckoned_legs: np.ndarray, arc_length: Floats, stated: Floats
) -> Floats:
    """The turn from the reckoned frame to the map at each waypoint, from the direction of the legs near it.

    A waypoint's own yaw is seldom measured, so it counts only where the robot hardly moved.
    """
    middles = (arc_length[1:] + arc_length[:-1]) / 2
    agreement = legs * reckoned_legs.conj()
    pooled = np.array([agreement @ np.exp(-(((middles - at) / _HEADING_REACH_M) ** 2)) for at in arc_length])
    offsets: Floats = np.unwrap(np.angle(pooled + 1e-3 * np.exp(1j * stated)))
    return offsets
