"""Measures dead reckoning against the reference: the step length, and how quickly each source goes wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import wrap
from roomfix.core.track import Track, as_complex, travelled
from roomfix.motion.noise import MotionModel, MotionNoise
from roomfix.motion.odometer import Source
from roomfix.survey.drive import Drive
from roomfix.survey.path import WAYPOINT_WORTH_M

_LEG_M = 2.0
_FEWEST_LEGS, _FEWEST_DRIVES = 8, 20
_SCALE_SIGMA = 0.1
_MARGIN = 1.2
"""The measured noise is widened by this, since another robot's odometry may be worse than the survey's."""
_DENSE_REFERENCE_ERROR_M = 0.005
_MOST_HEADING_ERROR_DEG = 20.0


def check_headings(drives: Sequence[Drive]) -> None:
    """Refuses a reference that does not face as the base does. It would turn every field and view with it."""
    for drive in drives:
        if (drive.log.sources == Source.ODOMETRY).any() and (legs := _Legs.of(drive, drive.log.reckoned)):
            error = np.median(np.abs(np.angle(legs.true / legs.reckoned, deg=True)))
            if error > _MOST_HEADING_ERROR_DEG and not legs.rough:
                raise InputError(
                    f"{drive.name}: its reference's heading is {error:.0f}° off the direction of driving: "
                    "record the pose of the robot's base, with its orientation, or give --ignore-reference"
                )


def fit_motion(drives: Sequence[Drive]) -> MotionModel:
    model = MotionModel()
    wheeled = [drive for drive in drives if (drive.log.sources == Source.ODOMETRY).any()]
    odometry = _fit([_Legs.of(drive, drive.log.reckoned) for drive in wheeled], model.odometry)
    return MotionModel(
        # The measured scale is the prior's mean. Its width also takes in a robot whose odometry is right.
        odometry=replace(odometry, scale_sigma=math.hypot(model.odometry.scale_sigma, odometry.scale - 1)),
        steps=_fit([_Legs.of(drive, drive.log.walked) for drive in drives], model.steps),
        reference_error=waypoint_error(drives),
    )


def waypoint_error(drives: Sequence[Drive]) -> float:
    """Metres, on each axis, by which the reference's poses are off."""
    rough = [_Legs.of(drive, drive.log.reckoned) for drive in drives if drive.path and drive.path.rough]
    residuals = [legs.residuals for legs in rough if legs]
    if not residuals:
        return 0.5 if rough else _DENSE_REFERENCE_ERROR_M
    return float(np.sqrt(np.mean(np.abs(np.concatenate(residuals)) ** 2) / 2 * WAYPOINT_WORTH_M))


@dataclass(frozen=True)
class _Legs:
    """One drive in pieces of a few metres. Displacements are complex, in the frame of the leg's start."""

    true: np.ndarray
    reckoned: np.ndarray
    turn_errors: Floats
    rough: bool

    @classmethod
    def of(cls, drive: Drive, reckoned: Track) -> _Legs | None:
        """None if this source reported too little of the motion to be measured."""
        path = drive.path
        if path is None or not len(reckoned.stamps):
            return None
        given = drive.log.reference if path.rough else path.track
        chosen = np.unique(travelled(given.poses) // _LEG_M, return_index=True)[1]
        ends = given.stamps[chosen]
        true, own = path.track.at(ends), reckoned.at(ends)
        true[:, :2] = given.poses[chosen, :2]
        true_legs, own_legs = (np.diff(as_complex(p)) * np.exp(-1j * p[:-1, 2]) for p in (true, own))
        breaks = np.interp(ends, path.track.stamps, np.concatenate([[0], (~path.known).cumsum()]))
        usable = (np.diff(breaks) == 0) & (np.abs(true_legs) > _LEG_M / 4)
        usable &= np.abs(own_legs) > np.abs(true_legs) / 20
        if usable.sum() < max(3, len(usable) / 2):
            return None
        return cls(
            true_legs[usable], own_legs[usable], wrap(np.diff(true[:, 2] - own[:, 2]))[usable], path.rough
        )

    @property
    def length(self) -> float:
        """Rough legs count along the reckoned direction: a waypoint's error across one would lengthen it."""
        along = (self.true * np.exp(-1j * np.angle(self.reckoned))).real
        return float((along if self.rough else np.abs(self.true)).sum())

    @property
    def residuals(self) -> np.ndarray:
        """Along and across each leg, for one metre of it, once the drive's own scale is taken out."""
        lengths = np.abs(self.true)
        residuals: np.ndarray = (self.true - _scale([self]) * self.reckoned) * self.true.conj() / lengths
        # The waypoints at both ends have their share in a residual.
        residuals /= np.sqrt(lengths + 2 * WAYPOINT_WORTH_M * self.rough)
        return residuals


def _scale(drives: Sequence[_Legs]) -> float:
    return sum(legs.length for legs in drives) / float(sum(np.abs(legs.reckoned).sum() for legs in drives))


def _scale_sigma(drives: Sequence[_Legs]) -> float:
    """The scale's relative standard deviation. Many drives show how much it differs between them."""
    if len(drives) < _FEWEST_DRIVES:
        return _SCALE_SIGMA
    scales = np.array([_scale([legs]) for legs in drives]) / _scale(drives)
    return max(1.48 * float(np.median(np.abs(scales - 1))), _SCALE_SIGMA / 2)


def _fit(measured: Sequence[_Legs | None], default: MotionNoise) -> MotionNoise:
    drives = [legs for legs in measured if legs]
    if sum(len(legs.true) for legs in drives) < _FEWEST_LEGS:
        return default
    residuals = np.concatenate([legs.residuals for legs in drives])
    turns = [
        error
        for legs in drives
        if not legs.rough
        for error in (legs.turn_errors - legs.turn_errors.mean()) / np.sqrt(np.abs(legs.true))
    ]
    return replace(
        default,
        scale=_scale(drives),
        scale_sigma=_scale_sigma(drives) * _scale(drives),
        along=_spread(residuals.real, default.along),
        across=_spread(residuals.imag, default.across),
        turn=_spread(np.array(turns), default.turn),
    )


def _spread(errors: Floats, default: float) -> float:
    if len(errors) < _FEWEST_LEGS:
        return default
    return max(_MARGIN * 1.48 * float(np.median(np.abs(errors))), default / 2)
