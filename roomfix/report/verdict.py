"""A run's metrics as text and as JSON, and the limits that they breach."""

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
_MOST_RENAMED = 3
_LEAST_INSIDE = 80.0
"""Percent of true positions in the 95 % ellipse. Errors are correlated, so a short run may fall this low."""


class Metric(NamedTuple):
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


def metrics(score: Score) -> list[Metric]:
    found = []
    if poses := score.poses:
        found += [
            Metric("mean error", poses.mean, "m", "max_mean_error"),
            Metric("median error", poses.percentile(50), "m"),
            Metric("95th percentile error", poses.percentile(95), "m", "max_p95_error"),
            Metric("largest error", poses.percentile(100), "m"),
            Metric("median heading error", poses.heading, "deg", "max_heading_error"),
            Metric("lost", poses.lost, "%", "max_lost"),
            Metric("wrong floor", poses.wrong_floor, "%", "max_wrong_floor"),
        ]
        if not math.isnan(inside := poses.inside_ellipse):
            found.append(Metric("truth inside the 95 % ellipse", inside, "%"))
    if score.rooms:
        found.append(Metric("wrong rooms", score.rooms.wrong, "%", "max_wrong_rooms"))
    return found


def run_metrics(run: Run) -> list[Metric]:
    """What can be said of a run without a reference."""
    table = run.table()
    posed = table[~np.isnan(table.x)]
    steps = np.hypot(np.diff(posed.x), np.diff(posed.y))[np.diff(posed.stamp) <= STALE]
    radii = ellipse_radii(np.column_stack([posed.xx, posed.xy, posed.yy])[~np.isnan(posed.xx)])
    found = [Metric("duration", float(np.ptp(table.stamp)) if len(table) else 0.0, "s")]
    if len(table) and run.poses is not None:
        found += [
            Metric("first pose after", posed.stamp[0] - table.stamp[0] if len(posed) else math.nan, "s"),
            Metric("lost", 100 * (1 - len(posed) / len(table)), "%"),
            Metric("path length", steps.sum(), "m"),
            Metric("median uncertainty", float(np.median(radii)) if len(radii) else math.nan, "m"),
        ]
    if run.rooms:
        found.append(Metric("room unknown", 100 * np.mean(table.room == UNKNOWN), "%"))
    return found


def advice(score: Score) -> list[str]:
    """What is wrong whatever accuracy is needed, or else that nothing is."""
    lines = [
        f"The run says {answer} where the reference says {true}, which counts as wrong. "
        "If that room was renamed, rename it in the reference too."
        for true, answer in (score.rooms.renamed if score.rooms else {}).items()
    ][:_MOST_RENAMED]
    if not (poses := score.poses):
        return lines
    if poses.lost > _IMPLIED["max_lost"]:
        lines.append(
            "Much of the run has no pose. If that is at its start, give localize a --start-pose, "
            "or leave it out with --skip-metres. The report shows where."
        )
    if poses.wrong_floor > _IMPLIED["max_wrong_floor"]:
        lines.append("The floor is often wrong. Check that the site and the reference give it one height.")
    if poses.inside_ellipse < _LEAST_INSIDE:
        lines.append(
            "The error is larger than the localizer claims. Check the reference, and the bag with "
            "`roomfix doctor`."
        )
    if not lines and not math.isnan(poses.inside_ellipse):
        lines.append("Good: it mostly has a pose, and that is as accurate as the localizer claims.")
    return lines


def as_lines(found: Sequence[Metric]) -> str:
    return "\n".join(f"{metric.name:<31}{metric.text}" for metric in found)


def as_json_values(found: Sequence[Metric]) -> dict[str, float | None]:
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
    limited = {metric.limit: metric for metric in metrics(score)}
    broken = []
    for name, limit in limits.items():
        option, metric = f"--{name.replace('_', '-')} {limit:g}", limited.get(name)
        if metric is None or math.isnan(metric.value):
            broken.append(f"nothing could be measured for {option}")
        elif metric.value > limit:
            broken.append(f"{metric.name} {metric.text} is beyond {option}")
    return broken
