"""The maps of a site that the Localizer uses. Any that the survey could not build is None."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from roomfix.core.arrays import Floats
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.trajectory import PathPriorMap, SurveyTrajectory
from roomfix.maps.walls import WallMap
from roomfix.motion.noise import MotionModel


@dataclass(frozen=True)
class ViewModel:
    """How far place matches can be trusted, as measured on views left out of the survey."""

    PART: ClassVar[str] = "view_model"

    sigmas: Floats
    """The error of a right match: along the view, across it, and in yaw."""
    volume: float
    """Square metres times radians that the survey's views cover."""


@dataclass(frozen=True)
class Maps:
    rooms: tuple[str, ...] = ()
    floors: tuple[float, ...] = ()
    trajectory: SurveyTrajectory | None = None
    path_prior: PathPriorMap | None = None
    motion: MotionModel = dataclasses.field(default_factory=MotionModel)
    field: FieldMap | None = None
    views: ViewModel | None = None
    walls: tuple[WallMap, ...] = ()
    """One for each floor, or none."""
    field_samples: Callable[[], FieldSamples | None] = lambda: None
    """Loaded on demand, since only the baselines match against them."""
