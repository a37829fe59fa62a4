"""Measures dead reckoning against the reference: the step length, and how quickly each source goes wrong."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import wrap
from roomfix.core.track import Track, as_complex, travelled
from roomfix.motion.noise import MotionModel, MotionNoise
from roomfix.motion.odometer import Source
from roomfix.survey.drive import Drive

_LEG_M = 2.0
_FEWEST_LEGS = 8
_MARGIN = 1.2
"""The robot that asks may be worse than the one that surveyed."""


def fit_motion(drives: Sequence[Drive]) -> MotionModel:
    model = MotionModel()
    wheeled = [
        _legs(drive, drive.log.reckoned) for drive in drives if (drive.log.sources == Source.ODOMETRY).any()
    ]
    walked = [_legs(drive, drive.log.walked) for drive in drives]
    return MotionModel(
        # Another robot's wheels owe nothing to this one's scale.
        odometry=replace(_fit(wheeled, model.odometry), scale=1.0, scale_sigma=model.odometry.scale_sigma),
        steps=_fit(walked, model.steps),
    )


def waypoint_error(drives: Sequence[Drive]) -> float:
    """Metres by which waypoints and the motion between them disagree."""
    legs = [_legs(drive, drive.log.reckoned) for drive in drives if drive.path and drive.path.rough]
    misses = [np.abs(_misses(some)) for some in legs if len(some) > 2]
    return float(np.median(np.concatenate(misses))) if misses else 0.5


def _legs(drive: Drive, reckoned: Track) -> np.ndarray:
    """For each leg: the true and the reckoned displacement in the robot's frame, and the error in the turn."""
    if drive.path is None or not len(reckoned.stamps):
        return np.empty((0, 3), complex)
    reference, path = drive.log.reference, drive.path
    ends = reference.stamps[np.unique(travelled(reference.poses) // _LEG_M, return_index=True)[1]]
    true, own = path.track.at(ends), reckoned.at(ends)
    legs = np.column_stack(
        [
            *(np.diff(as_complex(poses)) * np.exp(-1j * poses[:-1, 2]) for poses in (true, own)),
            wrap(np.diff(true[:, 2] - own[:, 2])) * (np.nan if path.rough else 1),
        ]
    )
    broken = np.interp(ends, path.track.stamps, np.concatenate([[0], (~path.known).cumsum()]))
    moved = (np.abs(legs[:, 1]) > np.abs(legs[:, 0]) / 10) & (np.abs(legs[:, 0]) > _LEG_M / 4)
    usable: np.ndarray = legs[(np.diff(broken) == 0) & moved]
    return usable if 2 * len(usable) > len(legs) else usable[:0]


def _scale(legs: np.ndarray) -> float:
    return float(np.abs(legs[:, 0]).sum() / np.abs(legs[:, 1]).sum())


def _misses(legs: np.ndarray) -> np.ndarray:
    """Along and across each leg, once the drive's own scale is taken out."""
    misses: np.ndarray = (legs[:, 0] - _scale(legs) * legs[:, 1]) * np.exp(-1j * np.angle(legs[:, 0]))
    return misses


def _fit(drives: Sequence[np.ndarray], default: MotionNoise) -> MotionNoise:
    if sum(map(len, drives)) < _FEWEST_LEGS:
        return default
    scale = _scale(np.concatenate(drives))
    noise = replace(default, scale=scale, scale_sigma=0.12 * scale)
    drives = [legs for legs in drives if len(legs) > 2]
    if not drives:
        return noise
    roots = np.sqrt(np.abs(np.concatenate(drives)[:, 0]))
    misses = np.concatenate([_misses(legs) for legs in drives]) / roots
    turns = np.concatenate([(legs[:, 2] - legs[:, 2].mean()).real for legs in drives]) / roots
    return replace(
        noise,
        along=_spread(misses.real, default.along),
        across=_spread(misses.imag, default.across),
        turn=_spread(turns[np.isfinite(turns)], default.turn),
    )


def _spread(errors: Floats, default: float) -> float:
    if len(errors) < _FEWEST_LEGS:
        return default
    return max(_MARGIN * 1.48 * float(np.median(np.abs(errors))), default / 2)
