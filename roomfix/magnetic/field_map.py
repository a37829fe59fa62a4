"""A smooth map of the field vector, with its uncertainty, for each floor."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.grid import TileGrid
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.magnetic.stretches import Stretches

_LEAST_DISTURBED = 0.01


def stride_for(grain: float, blur: float) -> float:
    """Metres over which readings are averaged, in the survey and in the filter alike."""
    return grain / 3 + blur / 4


@dataclass(frozen=True)
class FieldMap:
    PART: ClassVar[str] = "field_map"

    grid: TileGrid
    """The field's x, y and z in the map frame, in µT, then the share of `prior.variances` left in each."""
    prior: FieldPrior
    grain: float
    """Metres over which the field changes markedly. Every length in the filter is a multiple of it."""
    bias: Floats
    """The hard iron of the survey's magnetometer, which the map is free of."""
    lever: Floats
    """Where that magnetometer seemed to sit on the base."""
    blur: float
    """Metres by which the survey's reference put the same field at different places."""
    places: Floats
    """Where the map is good enough to search: x, y and the direction of the nearest pass."""
    place_floors: Ints
    passes: FieldSamples | None = None
    """Aligned and free of hard iron. Only a rough map has them: one whose blur smears the field's pattern."""

    @property
    def mean(self) -> Floats:
        mean: Floats = self.grid.tiles[0, 0, 0, :3]
        return mean

    @cached_property
    def stretches(self) -> Stretches | None:
        return Stretches(self.passes, self.grain) if self.passes else None

    @property
    def stride(self) -> float:
        return stride_for(self.grain, self.blur)

    @cached_property
    def disturbed(self) -> float:
        """The chance that a reading has nothing to do with the map: the worse passes agree, the higher."""
        return float(np.clip(np.mean(self.prior.pass_error**2 / self.prior.variances), _LEAST_DISTURBED, 0.1))

    @cached_property
    def usually_unknown(self) -> float:
        """The share of the field's variance that is left where the survey went."""
        values = self.grid.nearest(self.places[:, 0], self.places[:, 1], self.place_floors)
        return float(np.median(values[:, 3:].mean(axis=1)))

    @property
    def handicap(self) -> float:
        """Log odds a stride by which even the right pose trails a mapless forecast, where passes disagree.

        The filter takes the map's error for a random walk, and the real one is smooth.
        """
        return 5 * (self.disturbed - _LEAST_DISTURBED)

    @property
    def trust(self) -> float:
        """The share of a stride's evidence that is new. Where passes disagree, they do so for long."""
        return 1 / (1 + 5 * self.disturbed)

    @cached_property
    def persistence(self) -> float:
        """Metres in which a random walk forgets its past, if it changes in a stride as the field does."""
        prior = self.prior
        kept = prior.between(np.zeros((1, 2)), np.array([[self.stride, 0.0]])).trace() / prior.variances.sum()
        return float(-self.stride / np.log(kept))
