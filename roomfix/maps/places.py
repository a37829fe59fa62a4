"""The error of visual place recognition on a site."""

from dataclasses import dataclass
from typing import ClassVar

from roomfix.core.arrays import Floats


@dataclass(frozen=True)
class ViewModel:
    """How far place matches can be trusted, as measured on views left out of the survey."""

    PART: ClassVar[str] = "view_model"

    sigmas: Floats
    """The error of a right match: along the view, across it, and in yaw."""
    volume: float
    """Square metres times radians that the survey's views cover."""
