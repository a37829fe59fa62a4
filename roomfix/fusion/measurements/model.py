"""The interface of a measurement model, which `Tracker._update` applies.

docs/architecture.md lists the steps that add a sensor.
"""

from typing import Protocol, TypeVar

from roomfix.core.arrays import Floats
from roomfix.fusion.gaussian_sum import GaussianSum
from roomfix.fusion.motion_model import OdometryModel
from roomfix.fusion.steps import FilterStep

Measurement = TypeVar("Measurement", contravariant=True)
FieldReading = TypeVar("FieldReading")

TOO_SHORT = "the field is matched along the path, so the robot must drive a few metres first"


class MeasurementModel(Protocol[Measurement]):
    def update(self, hypotheses: GaussianSum, measurement: Measurement, /) -> Floats:
        """Updates each EKF in place, and returns its log likelihood ratio against the null model."""


class FieldModel(MeasurementModel[FieldReading], Protocol[FieldReading]):
    """A model of the magnetic field also keeps the recent readings, and searches the map for them."""

    @property
    def why_unmatched(self) -> str:
        """What keeps the readings from being matched at all, if anything."""

    def measure(self, step: FilterStep) -> FieldReading | None:
        """The step's measurement, if it has a reading."""

    def propose(self, motion: OdometryModel) -> GaussianSum:
        """New hypotheses, where a search is due."""

    def widest(self, hypotheses: GaussianSum) -> Floats:
        """For each hypothesis, the metres of position error across which the update is still linear."""

    def confirm(self) -> None:
        """The readings so far fit a certain pose. Any kidnapping comes later, so no search needs them."""

    def forget(self) -> None:
        """Drops the readings so far, because no known motion connects them to the next."""
