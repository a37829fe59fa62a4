"""Angles and planar poses. Yaw runs counter-clockwise from x, in radians (REP-103)."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeVar

import numpy as np

from roomfix.core.arrays import Floats

Angle = TypeVar("Angle", float, Floats)

OPTICAL_AXES = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""Turns an optical frame (z ahead, y down) into a body frame (x ahead, z up)."""


def wrap(angle: Angle) -> Angle:
    """The same direction within [-pi, pi]."""
    return (angle + math.pi) % math.tau - math.pi


class Pose2D(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    @classmethod
    def of_matrix(cls, pose: Floats) -> Pose2D:
        """The position and heading of a 4 x 4 pose, seen from above."""
        return cls(float(pose[0, 3]), float(pose[1, 3]), math.atan2(pose[1, 0], pose[0, 0]))

    def compose(self, step: Pose2D) -> Pose2D:
        """Where `step`, given in this pose's own frame, leads."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose2D(
            self.x + cos * step.x - sin * step.y,
            self.y + sin * step.x + cos * step.y,
            wrap(self.yaw + step.yaw),
        )

    def step_to(self, other: Pose2D) -> Pose2D:
        """`other` as seen from this pose."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        east, north = other.x - self.x, other.y - self.y
        return Pose2D(cos * east + sin * north, cos * north - sin * east, wrap(other.yaw - self.yaw))

    def inverse(self) -> Pose2D:
        return self.step_to(Pose2D())

    def distance_to(self, other: Pose2D) -> float:
        return math.hypot(other.x - self.x, other.y - self.y)


ORIGIN = Pose2D()


class Quaternion(NamedTuple):
    """A unit quaternion in ROS's order."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    w: float = 1.0

    @classmethod
    def from_yaw(cls, yaw: float) -> Quaternion:
        return cls(0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))

    @property
    def yaw(self) -> float:
        x, y, z, w = self
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    def matrix(self) -> Floats:
        x, y, z, w = self
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
                [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
                [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
            ]
        )


def turned(vectors: Floats, yaw: float | Floats) -> Floats:
    """Vectors of two or more components, turned about z. `yaw` broadcasts over the leading axes."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    x = cos * vectors[..., 0] - sin * vectors[..., 1]
    result = np.empty((*x.shape, vectors.shape[-1]))
    result[..., 0] = x
    result[..., 1] = sin * vectors[..., 0] + cos * vectors[..., 1]
    result[..., 2:] = vectors[..., 2:]
    return result
