"""Competing EKFs, held as arrays."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import turned, wrap
from roomfix.fusion.state import DRIFT, MOTION, POSE, POSITION, SCALE, SIZE, SLIP, YAW, X, Y
from roomfix.fusion.strides import Stride
from roomfix.motion.noise import MotionNoise
from roomfix.motion.odometer import Source

BLIND_M, BLIND_TURN = 0.6, 0.6
"""How far a robot that reports no motion may have gone in a second."""
_TURN_ERROR = 0.015
"""Radians after a turn of one radian."""
_CONFIRMING, _REFUTING = 0.2, -2.5
_CALIBRATION_M = 300.0
"""Over this distance scale, drift and slip wander by as much as they are unknown at the start."""


@dataclass
class Bank:
    means: Floats
    covariances: Floats
    floors: Ints
    odds: Floats
    """The logarithm of each one's odds against the robot being at none of them."""
    unconfirmed: Floats
    """Metres since a sensor last spoke for it."""
    refuted: Ints
    """How often one has flatly spoken against it since."""
    felt: Bools
    """Whether it has had a field reading."""

    @classmethod
    def of(cls, means: Floats, covariances: Floats, floors: Ints, odds: Floats) -> Bank:
        count = len(odds)
        return cls(
            means, covariances, floors, odds, np.zeros(count), np.zeros(count, int), np.zeros(count, bool)
        )

    @classmethod
    def empty(cls) -> Bank:
        return cls.of(np.empty((0, SIZE)), np.empty((0, SIZE, SIZE)), np.empty(0, int), np.empty(0))

    def __len__(self) -> int:
        return len(self.odds)

    def __getitem__(self, which: Ints | Bools) -> Bank:
        return Bank(*(getattr(self, field.name)[which] for field in fields(self)))

    def __add__(self, other: Bank) -> Bank:
        return Bank(*(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self)))

    def move(self, stride: Stride, noise: MotionNoise) -> None:
        means, length = self.means, stride.length
        course = means[:, YAW] + means[:, SLIP] + means[:, DRIFT] * length / 2
        way = turned(np.array(stride.step[:2]), course)
        moved = way * means[:, SCALE, None]
        jacobians = np.zeros((len(self), 3, SLIP + 1))
        jacobians[:, X, YAW] = jacobians[:, X, SLIP] = -moved[:, 1]
        jacobians[:, Y, YAW] = jacobians[:, Y, SLIP] = moved[:, 0]
        jacobians[:, POSITION, SCALE] = way
        jacobians[:, YAW, DRIFT] = length
        means[:, POSITION] += moved
        means[:, YAW] = wrap(means[:, YAW] + stride.step.yaw + means[:, DRIFT] * length)

        covariances = self.covariances
        covariances[:, POSE] += jacobians @ covariances[:, : SLIP + 1]
        covariances[:, :, POSE] += covariances[:, :, : SLIP + 1] @ jacobians.swapaxes(1, 2)
        if length:
            along = (noise.along**2 - noise.across**2) / length
            covariances[:, POSITION, POSITION] += along * way[:, :, None] * way[:, None]
        blind = stride.duration * max(stride.duration, 1) * (stride.source is Source.NONE)
        shift = noise.across**2 * length + BLIND_M**2 * blind
        turn = noise.turn**2 * length + _TURN_ERROR**2 * abs(stride.step.yaw) + BLIND_TURN**2 * blind
        wander = np.square([noise.scale_sigma, noise.drift_sigma, noise.slip_sigma]) * length / _CALIBRATION_M
        self.variances[:, POSE] += shift, shift, turn
        self.variances[:, MOTION] += wander
        self.unconfirmed += length + BLIND_M * blind

    @property
    def variances(self) -> Floats:
        """A view that writes through."""
        diagonals: Floats = np.einsum("nii->ni", self.covariances)
        return diagonals

    def fade(self, errors: slice, kept: Floats | float) -> None:
        """Ages errors of unit variance that persist for a while; `kept` is the share that still holds."""
        share = np.reshape(kept, (-1, 1))
        self.means[:, errors] *= share
        self.covariances[:, errors] *= share[:, :, None]
        self.covariances[:, :, errors] *= share[:, :, None]
        self.variances[:, errors] += 1 - share**2

    def weigh(self, evidence: Floats) -> None:
        self.odds += evidence
        self.refuted += evidence < _REFUTING
        self.unconfirmed[evidence > _CONFIRMING] = self.refuted[evidence > _CONFIRMING] = 0

    def probabilities(self) -> Floats:
        """They sum to less than one, by the chance that none is right."""
        top = self.odds.max(initial=0.0)
        weights: Floats = np.exp(self.odds - top)
        weights /= weights.sum() + math.exp(-top)
        return weights
