"""The magnetic map: the Gaussian process's mean and variance of the field, on a grid for each floor."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.grid import TileGrid
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples

if TYPE_CHECKING:
    from roomfix.magnetic.stretches import StretchMatcher

MIRROR = np.array([1.0, -1.0, 1.0])

_USUAL_CHANCE_LEVEL = 6.0
"""The `chance_level` of a map that has had no self-test."""


def step_length_for(correlation_length: float, reference_error: float) -> float:
    """Metres over which readings are averaged, in the survey and in the filter alike."""
    return correlation_length / 3 + reference_error / 4


@dataclass(frozen=True)
class FieldMap:
    PART: ClassVar[str] = "field_map"

    grid: TileGrid
    """The field's x, y and z in the map frame, in µT, then the share of `prior.variances` left in each."""
    prior: FieldPrior
    """The Gaussian process prior of the whole site."""
    correlation_length: float = field(metadata={"key": "grain"})
    """Metres over which the field changes markedly. The filter's own lengths scale with it."""
    bias: Floats
    """The mean hard iron of the survey's drives. The map is free of each one's."""
    lever: Floats
    """The lever arm: where that magnetometer seemed to sit on the base."""
    reference_error: float = field(metadata={"key": "blur"})
    """Metres by which the survey's reference put the same field at different places."""
    places: Floats
    """Where the map is good enough to search: x, y and the direction of the nearest pass."""
    place_floors: Ints
    passes: FieldSamples | None = None
    """The survey's samples, aligned and free of hard iron.

    Only a rough map keeps them, since its imprecise reference smears the pattern in the grid.
    """
    priors_by_floor: FieldPrior | None = None
    means_by_floor: Floats | None = None
    """Each floor has its own statistics, and its own north. Without these two, the site's serve all."""
    drive_biases: Floats | None = None
    """The hard iron of each drive."""
    mirrored: bool = False
    """The survey's magnetometer had mirrored axes. Readings are multiplied by `MIRROR`, its own included."""
    chance_level: float = _USUAL_CHANCE_LEVEL
    """The log odds that false matches reached in the survey's test. A proposal starts that much lower."""

    @cached_property
    def floor_priors(self) -> FieldPrior:
        return self.priors_by_floor or FieldPrior.stacked([self.prior] * len(self.grid.index))

    def priors(self, floors: int = 0) -> list[FieldPrior]:
        """One for each floor. Where more `floors` are asked for than it has, the site's serves the rest."""
        own = [self.floor_priors[floor] for floor in range(len(self.floor_means))]
        return own + [self.prior] * (floors - len(own))

    @cached_property
    def floor_means(self) -> Floats:
        site = np.tile(self.grid.tiles[0, 0, 0, :3], (len(self.grid.index), 1))
        return site if self.means_by_floor is None else self.means_by_floor

    @cached_property
    def spread(self) -> float:
        """µT by which a component of the field varies within a floor."""
        return float(np.sqrt(self.floor_priors.variances.mean()))

    @property
    def bias_variance(self) -> Floats | float:
        """The variance of the hard iron between the survey's drives."""
        return 0.0 if self.drive_biases is None else np.asarray(self.drive_biases.var(axis=0))

    @cached_property
    def stretches(self) -> StretchMatcher | None:
        if not self.passes:
            return None
        # Only a rough map needs SciPy.
        from roomfix.magnetic.stretches import StretchMatcher

        return StretchMatcher(self.passes, self.correlation_length)

    @property
    def step_length(self) -> float:
        return step_length_for(self.correlation_length, self.reference_error)

    @cached_property
    def usually_unknown(self) -> float:
        """The share of the field's variance that is left around the survey's path."""
        return self._unknown_share(0.5)

    @cached_property
    def unknown_on_path(self) -> float:
        """The same on the path itself, which is about the best third of the places."""
        return self._unknown_share(0.3)

    def _unknown_share(self, quantile: float) -> float:
        values = self.grid.nearest(self.places[:, 0], self.places[:, 1], self.place_floors)
        return float(np.quantile(values[:, 3:].mean(axis=1), quantile))

    @cached_property
    def persistence(self) -> Floats:
        """For each floor, the length of the Gauss-Markov process that changes in a step as its field does."""
        here, next_step = np.zeros((1, 2)), np.array([[self.step_length, 0.0]])
        kept = [prior.between(here, next_step).trace() / prior.variances.sum() for prior in self.priors()]
        lengths: Floats = -self.step_length / np.log(kept)
        return lengths

    def at(self, x: Floats, y: Floats, floors: Ints) -> Floats:
        """The grid's six values. Far from the survey, the field is the floor's mean."""
        values = self.grid.interpolate(x, y, floors)
        if (unmapped := values[..., 3:4] >= 1).any():
            values[..., :3] = np.where(
                unmapped, self.floor_means.take(floors, axis=0, mode="clip"), values[..., :3]
            )
        return values
