"""A score in words, and the limits that it breaks."""

from __future__ import annotations

import math
from typing import NamedTuple

from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.report.scoring import Score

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


def summary(score: Score) -> str:
    """A line for each measure."""
    return "\n".join(f"{measure.name:<31}{measure.text}" for measure in measures(score))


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
