"""Compass factors of the pose graph.

A building bends the field by tens of degrees, but on average it points north.
"""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter1d

from roomfix.core.arrays import Floats, Ints
from roomfix.core.track import as_complex
from roomfix.survey.optimization.gauss_newton import Factor, Unknowns, prior
from roomfix.survey.slam.nodes import SPACING_M

_FEWEST_NODES = 12
_STEADY_M = 12.0
"""Over this distance the bends cancel, while the odometry has not drifted far."""
_BENDS_LAST_M = 10.0
_LEAST_BEND = 2.0  # µT
_USUAL_IRON = 20.0  # µT


class CompassFactors:
    """One drive's factors, from the horizontal field at its nodes as complex numbers in the base frame."""

    def __init__(self, fields: np.ndarray, yaws: Floats, yaw_columns: Ints, unknowns: Unknowns) -> None:
        self._fields, self._yaw_columns = fields, yaw_columns
        facing = np.exp(1j * yaws)
        # Hard iron turns with the robot and the Earth's field does not, so turns tell them apart.
        turning, changing = facing - _smoothed(facing), fields * facing - _smoothed(fields * facing)
        doubt = (changing.var() + _LEAST_BEND**2) * _BENDS_LAST_M / SPACING_M / _USUAL_IRON**2 / 100
        iron = np.vdot(turning, changing) / (np.vdot(turning, turning).real + doubt)
        outside = (fields - iron) * facing
        self.north = _smoothed(outside)
        """The smoothed horizontal field at each node, which points north: µT, in the frame of `yaws`."""
        bend = max(float(np.std(outside - self.north)) / 2**0.5, _LEAST_BEND)
        self._sigma = bend * (_BENDS_LAST_M / SPACING_M) ** 0.5
        self.iron = unknowns.add(np.array([iron.real, iron.imag]))
        self._prior = prior(self.iron, unknowns.values[self.iron], _USUAL_IRON)
        self.is_steady = bool(np.quantile(np.abs(self.north), 0.1) > bend)
        """Whether north stands out from the bends, so that it can be followed along the drive."""

    def factors(self, north: Ints) -> list[Factor]:
        def residuals(values: Floats) -> list[Floats]:
            yaw, iron_x, iron_y, north_x, north_y = values
            residual = (north_x + 1j * north_y) * np.exp(-1j * yaw) + iron_x + 1j * iron_y - self._fields
            return [residual.real / self._sigma, residual.imag / self._sigma]

        shared = np.tile([*self.iron, *north], (len(self._fields), 1))
        return [Factor(np.column_stack([self._yaw_columns, shared]), residuals), self._prior]


def fields_at_nodes(node_stamps: Floats, stamps: Floats, fields: Floats) -> tuple[Ints, np.ndarray] | None:
    """The nodes at which the field was read, and its level part there. None where they are too few."""
    if not len(stamps):
        return None
    nearest = np.interp(node_stamps, stamps, np.arange(len(stamps))).round().astype(int)
    heard = np.flatnonzero(np.abs(stamps[nearest] - node_stamps) < 0.3)
    return (heard, as_complex(fields[nearest[heard]])) if len(heard) >= _FEWEST_NODES else None


def _smoothed(values: np.ndarray) -> np.ndarray:
    smoothed: np.ndarray = gaussian_filter1d(values, _STEADY_M / SPACING_M)
    return smoothed
