"""What the Localizer asks of a way to find the pose.

A method's own pose stands at the last stride; `since` is the dead-reckoned step between that and the reading.
"""

from typing import Protocol

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.results import Fix, Sighting
from roomfix.fusion.maps import Maps
from roomfix.fusion.strides import Stride
from roomfix.fusion.tracker import Tracker


class Method(Protocol):
    stride_length: float

    @property
    def coasting(self) -> bool: ...

    def fix(self, since: Pose2D) -> Fix | None: ...

    def hypotheses(self, since: Pose2D) -> list[Fix]: ...

    def start_at(self, pose: Pose2D, covariance: Floats, floor_chances: Floats) -> None: ...

    def advance(self, stride: Stride) -> None: ...

    def see(self, sighting: Sighting, taken_at: Pose2D, since: Pose2D) -> None: ...

    def measure(self, reading: RangeReading, since: Pose2D, blur: Pose2D) -> None: ...


def new_method(name: str, maps: Maps) -> Method:
    if name == "tracker":
        return Tracker(maps)
    # filterpy takes most of a second to import.
    from roomfix.fusion.baselines import Knn, Paper

    return Paper(maps) if name == "paper" else Knn(maps)
