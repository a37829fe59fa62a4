"""What the tracker asks of a way to use the field."""

from typing import NamedTuple, Protocol

from roomfix.core.arrays import Floats
from roomfix.fusion.bank import Bank
from roomfix.fusion.strides import Stride
from roomfix.motion.noise import MotionNoise

SUREST = 27.0
"""Log odds are capped, because the robot may be carried off at any time."""


class Felt(NamedTuple):
    bank: Bank
    odds_before: Floats
    jumped: bool
    """The reading is nothing like the ones before it."""


class Sense(Protocol):
    least_odds: float
    """Log odds below which a newly found pose is not published."""
    surest: float

    def feel(self, bank: Bank, stride: Stride, measured: Floats) -> Felt: ...

    def skip(self, stride: Stride) -> None:
        """A stride whose way is known, but not its field."""

    def find(self, noise: MotionNoise) -> Bank:
        """New hypotheses from the recent trail, where a search is due."""

    def forget(self, but: int = 0) -> None:
        """Drops the trail but for its last strides."""
