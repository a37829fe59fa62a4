"""Notices a robot that is carried off while its wheels stand still."""

import math

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.results import Fix, Sighting
from roomfix.fusion.strides import Stride
from roomfix.magnetic.field_map import FieldMap

_LEAST_CHANGE = 3.0  # µT; a motor that stops changes about this much
_PASSING_S = 6.0
_LIKELY = 0.5
_ELSEWHERE_M = 3.0


class Standstill:
    """A magnet or a person passes, and what the sensors saw at the stop comes back. Elsewhere it does not."""

    def __init__(self, field: FieldMap | None) -> None:
        spread = math.sqrt(field.prior.variances.mean()) if field else 0.0
        self._threshold = max(_LEAST_CHANGE, 0.6 * spread)
        self.reset()

    def reset(self) -> None:
        self._field: Floats | None = None
        self._views: set[int] | None = None
        self._field_changed_s = self._view_changed_s = 0.0
        self._view_held_at = math.inf

    @property
    def displaced(self) -> bool:
        return max(self._field_changed_s, self._view_changed_s) > _PASSING_S

    def feel(self, stride: Stride) -> None:
        if stride.field is None:
            return
        if self._field is None:
            self._field = stride.field
        changed = np.linalg.norm(stride.field - self._field) > self._threshold
        self._field_changed_s = self._field_changed_s + stride.duration if changed else 0.0

    def see(self, sighting: Sighting, fix: Fix) -> None:
        if self._views is None:
            self._views = {place.view for place in sighting.places}
        best = sighting.places[0]
        elsewhere = best.floor != fix.floor or best.pose.distance_to(fix.pose) > _ELSEWHERE_M
        if not (elsewhere and best.chance > _LIKELY and best.view not in self._views):
            self._view_held_at = sighting.stamp
        self._view_changed_s = sighting.stamp - self._view_held_at
