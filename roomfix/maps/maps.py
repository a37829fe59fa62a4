"""What a site knows, as far as the Localizer needs it. Whatever the survey could not build is None."""

import dataclasses
from collections.abc import Callable

from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.ground import SurveyTrajectory
from roomfix.maps.places import ViewModel
from roomfix.maps.walls import WallMap
from roomfix.maps.ways import PathPriorMap
from roomfix.motion.noise import MotionModel


@dataclasses.dataclass(frozen=True)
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
