"""How a replayed run went, and why."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from roomfix.core.readings import Reading, Restart
from roomfix.core.results import UNKNOWN, Estimate, Status
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.excerpt import KINDS, Excerpt
from roomfix.diagnosis.sources import EXCERPT_S, magnetometer_mount
from roomfix.maps.maps import Maps

_GOOD = 0.9
"""The share of the time since the first pose, for which a good run has one."""
_MOSTLY = 0.5


class RunSummary:
    def __init__(self, maps: Maps) -> None:
        self._maps = maps
        self.statuses: Counter[Status] = Counter()
        self._causes: Counter[str] = Counter()
        self._opening: list[Estimate] = []
        self._readings: list[Reading] = []
        self._began = self._first_pose = math.nan
        self._in_rooms = 0

    def tap(self, readings: Iterator[Reading]) -> Iterator[Reading]:
        """Passes all on, and keeps the opening ones, so that a cross-check need not read the bag again."""
        kept = self._readings
        for reading in readings:
            yield reading
            if kept and (isinstance(reading, Restart) or reading.stamp - kept[0].stamp > EXCERPT_S):
                break
            if isinstance(reading, KINDS):
                kept.append(reading)
        yield from readings

    def add(self, estimate: Estimate) -> None:
        if not self.statuses:
            self._began = estimate.stamp
        self.statuses[estimate.status] += 1
        self._in_rooms += estimate.room != UNKNOWN
        if estimate.cause:
            self._causes[estimate.cause] += 1
        if estimate.fix and math.isnan(self._first_pose):
            self._first_pose = estimate.stamp
        if estimate.stamp - self._began < EXCERPT_S:
            self._opening.append(estimate)

    @property
    def is_good(self) -> bool:
        if not self._maps.floors:
            return self._in_rooms >= _MOSTLY * self.statuses.total()
        return self._kept_share >= _GOOD and self._placed >= _MOSTLY / 2 * self.statuses.total()

    @property
    def verdict(self) -> str:
        if not self._maps.floors:
            quality, share = "good" if self.is_good else "poor", self._in_rooms / self.statuses.total()
            return f"{quality}: a known room for {100 * share:.0f} % of the time; the site has no positions"
        waited = self._first_pose - self._began
        since = f"a pose after {waited:.0f} s, and for {100 * self._kept_share:.0f} % of the time since"
        if self.is_good:
            return f"good: {since}"
        cause = f", because {self._causes.most_common(1)[0][0]}" if self._causes else ""
        return (
            f"poor: {since}. For the rest there is none{cause}" if self._placed else f"not localized{cause}"
        )

    def problems(self, bag: Path, robot: RobotSettings) -> list[str]:
        """What the sensors' cross-check finds, unless this run has shown that they are sound."""
        field, tracked = self._maps.field, self.statuses[Status.TRACKING] >= _MOSTLY * self.statuses.total()
        # A camera, or a start pose on a rough map, can keep a pose beside a faulty magnetometer.
        if not self._maps.floors or (tracked and not (field and (self._maps.views or field.passes))):
            return []
        from roomfix.diagnosis.crosscheck import cross_check, problems_among

        excerpt = Excerpt.of(self._readings, magnetometer_mount(bag, robot))
        return problems_among(cross_check(excerpt, robot, self._maps, self._opening))

    @property
    def _placed(self) -> int:
        return self.statuses[Status.TRACKING] + self.statuses[Status.COASTING]

    @property
    def _kept_share(self) -> float:
        return self._placed / max(self._placed + self.statuses[Status.LOST], 1)
