"""Which of the 48 signed permutations of a magnetometer's axes fit the robot's motion.

Level turns show which axis is vertical and whether the other two are mirrored, which leaves eight.
Tilting leaves two, which are each other's negative: a negated field is as possible as the true one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.axes import AXES, parse_axes
from roomfix.core.evidence import is_decisive
from roomfix.core.geometry import turned
from roomfix.core.track import as_complex, travelled
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.magnetic.turns import TurnFit, Turns, levellings

_LEAST_TILT = math.radians(1.5)
"""The spread of the vertical. Braking and cornering make a level robot's seem to vary by less."""
_TO_REFUTE, _TO_PREFER = 3.0, 2.0
"""Standard deviations of evidence against the present axes, and against others that need less hard iron."""
_STEP_M, _FEWEST_STEPS = 0.25, 40
_LEANS, _SHOWS = 1.5, 3.0
"""Standard errors by which the field's slope favours a forward axis: to prefer it, and to name it."""


@dataclass(frozen=True)
class Axes:
    name: str
    """As a value of `mag_axes`."""
    change: Floats
    """What it does to the present readings, in the base frame."""

    @property
    def is_present(self) -> bool:
        return bool(np.allclose(self.change, np.eye(3)))


def all_axes(present: str, mount: Floats) -> list[Axes]:
    back = (mount @ parse_axes(present)).T
    return [Axes(name, mount @ matrix @ back) for name, matrix in AXES.items()]


class AxesTest:
    def __init__(self, excerpt: Excerpt) -> None:
        self._fields, stamps = excerpt.fields, excerpt.fields.stamps
        self._poses, ups = excerpt.path.at(stamps), excerpt.ups_at(stamps)
        self.tilts = bool(np.sqrt(ups.var(axis=0).sum()) > _LEAST_TILT)
        self._ups = ups if self.tilts else np.tile(ups.mean(axis=0), (len(ups), 1))
        self.turns = Turns(self._poses, self._ups)

    def fields(self, axes: Axes, delay: float = 0.0) -> Floats:
        """At the ends of the turns' legs."""
        return self._fields.at(self._fields.stamps[self.turns.ends] + delay) @ axes.change.T

    def fitting(self, candidates: list[Axes], delay: float = 0.0) -> tuple[Axes, list[Axes]]:
        """The one that fits best, and all that fit not decisively worse."""
        if not self.turns.are_enough:
            return next(axes for axes in candidates if axes.is_present), candidates
        fits: dict[object, TurnFit] = {}
        for axes in candidates:
            if (kind := self._kind(axes)) not in fits:
                fits[kind] = self.turns.fit(self.fields(axes, delay))
        best = max(candidates, key=lambda axes: fits[self._kind(axes)].log_likelihoods.sum())
        winner = fits[self._kind(best)]
        present = self._kind(next(axes for axes in candidates if axes.is_present))

        def is_open(kind: object) -> bool:
            # A wrong vertical axis needs hard iron that cancels the Earth's vertical field by coincidence.
            simpler = math.hypot(*fits[kind].offset[:2]) < math.hypot(*winner.offset[:2])
            sigmas = _TO_REFUTE if kind == present else _TO_PREFER * simpler
            return not is_decisive(winner.log_likelihoods, fits[kind].log_likelihoods, sigmas)

        return best, [axes for axes in candidates if is_open(self._kind(axes))]

    def likeliest_first(self, candidates: list[Axes], vertical: float | None) -> list[Axes]:
        """`vertical` is the site's field. Without one it is taken to point down, as north of the equator."""
        mean = np.median(self._fields.values, axis=0)

        def rank(axes: Axes) -> tuple[float, ...]:
            up = float(axes.change[2] @ mean)
            return (
                up > 0 if vertical is None else round(abs(up - vertical)),
                self.sideways(axes) > _LEANS,
                not axes.is_present,
                axes.name.count("-"),
                int(np.count_nonzero(AXES[axes.name].diagonal() == 0)),
            )

        return sorted(candidates, key=rank)

    def looks_sideways(self, axes: Axes) -> bool:
        return self.sideways(axes) > _SHOWS

    def sideways(self, axes: Axes) -> float:
        """Standard errors by which the field favours these axes turned by a quarter turn about z.

        Where steel lies mostly on one side, below or above, Maxwell's equations tie each peak of the vertical
        component to a slope of the component along the way, and to none of that across it.
        """
        steps = np.unique(travelled(self._poses) // _STEP_M, return_index=True)[1]
        if self.tilts or len(steps) < _FEWEST_STEPS:
            return 0.0
        level = (levellings(self._ups[steps]) @ axes.change @ self._fields.values[steps, :, None])[..., 0]
        field, places = as_complex(turned(level, self._poses[steps, 2])), as_complex(self._poses[steps])
        slopes = (field[2:] - field[:-2]) * np.exp(-1j * np.angle(places[2:] - places[:-2]))
        products = slopes * np.diff(level[:, 2], 2)
        products /= np.sqrt(np.abs(products)) + 1e-9  # So that no single girder decides.
        mean, error = products.mean(), products.std() / math.sqrt(len(products)) + 1e-9
        return float((abs(mean.imag) - abs(mean.real)) / error)

    def _kind(self, axes: Axes) -> object:
        """Equal for axes that this motion cannot tell apart."""
        handedness = round(np.linalg.det(axes.change))
        return tuple((handedness * axes.change[slice(None) if self.tilts else 2]).round(3).ravel() + 0.0)
