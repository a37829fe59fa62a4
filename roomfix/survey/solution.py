"""The result of graph SLAM: the drives with their paths, and the quality of each solved path."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.report.page import Section, Table
from roomfix.survey.drive import Drive

_TRUSTED_WITHIN_M = 1.0


@dataclass(frozen=True)
class Outcome:
    name: str
    metres: float
    field_loops: int
    camera_loops: int
    crossings: int
    """Places where it meets another pass outside any loop, and both read the same field."""
    conflicting: bool
    """In some part of the map, it reads another field than the passes that it meets there."""
    refused: int
    """Loops that were suggested and not closed."""
    contradicted: bool
    """The field shows a loop that the odometry cannot be bent to."""
    drift: float
    """Radians a metre that the odometry turned too far left."""
    uncertainty: float | None
    """Metres, as the root mean square over the drive. None where it was not placed."""

    @property
    def doubt(self) -> str | None:
        if self.uncertainty is None:
            return None
        if self.contradicted:
            return (
                f"{self.name} contradicts its odometry, so the map cannot be trusted: "
                "if the robot was carried or slipped, record each unbroken part as a bag of its own"
            )
        if self.conflicting:
            return (
                f"{self.name} reads another field than the passes that it crosses, so the map cannot be "
                "trusted: if the robot was carried or slipped, record each unbroken part as a bag of its "
                "own; if furniture was moved between the drives, give the later ones to --update"
            )
        if not self.field_loops + self.camera_loops + self.crossings:
            return (
                f"{self.name} closed no loop, so the map cannot be trusted: "
                "drive part of the way twice, or across it"
            )
        if self.uncertainty > _TRUSTED_WITHIN_M:
            return (
                f"{self.name} closed too few loops, so the map cannot be trusted: "
                f"it may be off by {self.uncertainty:.1f} m"
            )
        return None


@dataclass(frozen=True)
class Solution:
    drives: Sequence[Drive]
    outcomes: Sequence[Outcome] = ()
    loops: Floats = field(default_factory=lambda: np.zeros((0, 2, 3)))
    """Match x 2 x (x, y, height)."""
    loops_by_field: Bools = field(default_factory=lambda: np.zeros(0, bool))
    uncertainty: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    """Rows of x, y, height and the metres by which that point may be off."""
    frames: int = 1
    """More than one where floors are not tied to each other."""

    @property
    def doubts(self) -> list[str]:
        return [outcome.doubt for outcome in self.outcomes if outcome.doubt]

    @property
    def unplaced(self) -> list[str]:
        return [outcome.name for outcome in self.outcomes if outcome.uncertainty is None]

    @property
    def error(self) -> float:
        """Metres by which a typical point of the solved paths may be off."""
        return math.sqrt(np.mean(self.uncertainty[:, 3] ** 2)) if len(self.uncertainty) else 0.0

    @property
    def warnings(self) -> list[str]:
        if not (names := self.unplaced):
            return self.doubts
        who = names[0] if len(names) == 1 else f"each of {', '.join(names)}"
        return [
            *self.doubts,
            f"{who} touches no drive on the map beyond doubt, so it is left off: "
            f"record a drive that overlaps both, or give it a floor of its own, as in --floor {names[0]}=3",
        ]

    @property
    def summary(self) -> list[str]:
        placed = [outcome.name for outcome in self.outcomes if outcome.uncertainty is not None]
        lines = [f"Solved without a reference: {', '.join(placed)}, to about {self.error:.2f} m"] * bool(
            placed
        )
        lines += [f"Not placed: {', '.join(self.unplaced)}"] * bool(self.unplaced)
        lines += ["Each floor has a frame of its own; known points would line them up"] * (self.frames > 1)
        return lines + ["The map cannot be trusted"] * bool(self.doubts)

    def section(self) -> Section:
        header = (
            "Drive",
            "Metres",
            "Loops by field",
            "By camera",
            "Crossings",
            "Refused",
            "Drift (°/m)",
            "Uncertainty (m)",
        )
        rows = [
            (
                each.name,
                f"{each.metres:.0f}",
                each.field_loops,
                each.camera_loops,
                each.crossings,
                each.refused,
                f"{math.degrees(each.drift):+.2f}",
                "not placed" if each.uncertainty is None else f"{each.uncertainty:.2f}",
            )
            for each in self.outcomes
        ]
        text = (
            "A loop is a stretch of up to 20 m that was recognised on a second pass. One is refused where "
            "the odometry or stronger loops rule it out, as in rooms that look alike. A crossing is a "
            "place where the drive meets another pass and both read the same field. The drift is the "
            "odometry's, to the left. The uncertainty is that of the map's shape, apart from its scale."
        )
        return Section("Loops", "\n\n".join([*self.warnings, text]), tables=[Table(header, rows)])
