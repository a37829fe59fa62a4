"""The interface of a pose filter, which `Tracker` and the baselines implement.

A method's state refers to the last filter step. `since` is dead-reckoned motion: from that step to now, but
in `update_by_camera` from the frame to that step.
"""

from typing import Protocol

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.results import Fix, Sighting, Status
from roomfix.fusion.measurements.wall import WallMeasurement
from roomfix.fusion.steps import FilterStep, Interval
from roomfix.fusion.tracker import Tracker, TrackerParameters
from roomfix.maps.maps import Maps


class Method(Protocol):
    step_length: float

    @property
    def status(self) -> Status: ...

    @property
    def cause(self) -> str:
        """Why there is no pose."""

    @property
    def fault(self) -> str:
        """A sensor fault that shows only against the map. Empty if there is none."""

    def fix(self, since: Pose2D) -> Fix | None: ...

    def hypotheses(self, since: Pose2D) -> list[Fix]: ...

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None: ...

    def advance(self, step: FilterStep) -> None: ...

    def detect_kidnapping(self, interval: Interval) -> None: ...

    def update_by_camera(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None: ...

    def update_by_wall(self, measurement: WallMeasurement) -> None: ...


def new_method(name: str, maps: Maps, parameters: TrackerParameters) -> Method:
    if name == "tracker":
        return Tracker(maps, parameters)
    # filterpy takes most of a second to import.
    from roomfix.fusion.baselines import Knn, Paper

    return Paper(maps) if name == "paper" else Knn(maps)
