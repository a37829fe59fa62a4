"""A score in words, and the limits that it breaks."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from roomfix.core.results import UNKNOWN
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.io.runs import Run
from roomfix.report.scoring import STALE, Score, ellipse_radii

_IMPLIED = {"max_lost": 25.0, "max_wrong_floor": 5.0}
"""Errors are taken over the poses given, so limits on them alone would pass a run that is mostly lost."""


class Measure(NamedTuple):
    name: str
    value: float
    """NaN if nothing supports it."""
    unit: str
    limit: str = ""
    """The setting that limits it."""

    @property
    def text(self) -> str:
        return (
            "none" if math.isnan(self.value) else f"{self.value:.{2 if self.unit == 'm' else 1}f} {self.unit}"
        )


def measures(score: Score) -> list[Measure]:
    found = []
    if poses := score.poses:
        found += [
            Measure("mean error", poses.mean, "m", "max_mean_error"),
            Measure("median error", poses.percentile(50), "m"),
            Measure("95th percentile error", poses.percentile(95), "m", "max_p95_error"),
            Measure("largest error", poses.percentile(100), "m"),
            Measure("median heading error", poses.heading, "deg", "max_heading_error"),
            Measure("lost", poses.lost, "%", "max_lost"),
            Measure("wrong floor", poses.wrong_floor, "%", "max_wrong_floor"),
        ]
        if not math.isnan(inside := poses.inside_ellipse):
            found.append(Measure("truth inside the 95 % ellipse", inside, "%"))
    if score.rooms:
        found.append(Measure("wrong rooms", score.rooms.wrong, "%", "max_wrong_rooms"))
    return found


def run_measures(run: Run) -> list[Measure]:
    """What can be said of a run without a reference."""
    table = run.table()
    posed = table[~np.isnan(table.x)]
    steps = np.hypot(np.diff(posed.x), np.diff(posed.y))[np.diff(posed.stamp) <= STALE]
    radii = ellipse_radii(np.column_stack([posed.xx, posed.xy, posed.yy])[~np.isnan(posed.xx)])
    found = [Measure("duration", float(np.ptp(table.stamp)) if len(table) else 0.0, "s")]
    if len(table) and run.poses is not None:
        found += [
            Measure("first pose after", posed.stamp[0] - table.stamp[0] if len(posed) else math.nan, "s"),
            Measure("lost", 100 * (1 - len(posed) / len(table)), "%"),
            Measure("path length", steps.sum(), "m"),
            Measure("median uncertainty", float(np.median(radii)) if len(radii) else math.nan, "m"),
        ]
    if run.rooms:
        found.append(Measure("room unknown", 100 * np.mean(table.room == UNKNOWN), "%"))
    return found


def as_lines(found: Sequence[Measure]) -> str:
    return "\n".join(f"{measure.name:<31}{measure.text}" for measure in found)


def as_figures(found: Sequence[Measure]) -> dict[str, float | None]:
    """For JSON, by keys that end in the unit, such as mean_error_m. None where nothing supports one."""
    keys = (re.sub(r"\W+", "_", f"{one.name} {one.unit}".replace("%", "percent")) for one in found)
    return {
        key: None if math.isnan(one.value) else float(one.value) for key, one in zip(keys, found, strict=True)
    }


def breaches(score: Score, settings: EvaluationSettings) -> list[str]:
    """A line for each limit that the score is beyond, or that it cannot be held to."""
    limits = {name: limit for name, limit in settings if name.startswith("max_") and limit is not None}
    if score.poses and any(name.endswith("_error") for name in limits):
        limits = _IMPLIED | limits
    limited = {measure.limit: measure for measure in measures(score)}
    broken = []
    for name, limit in limits.items():
        option, measure = f"--{name.replace('_', '-')} {limit:g}", limited.get(name)
        if measure is None or math.isnan(measure.value):
            broken.append(f"nothing could be measured for {option}")
        elif measure.value > limit:
            broken.append(f"{measure.name} {measure.text} is beyond {option}")
    return broken
