"""Uses a site's magnetic map to find the magnetometer's axes and hard iron where turning alone cannot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.evidence import is_decisive
from roomfix.core.geometry import turned
from roomfix.core.readings import Imu, MagneticField, Odometry
from roomfix.core.results import Estimate, Status
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.track import travelled
from roomfix.diagnosis.axes import Axes
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.fusion.localizer import Localizer
from roomfix.magnetic.field_map import MIRROR, FieldMap
from roomfix.magnetic.turns import levellings
from roomfix.maps.maps import Maps

PLACED = 0.25
"""The share of a run with a pose, from which it counts as localized. Chance matches reach a tenth."""
TRIAL_M = 80.0
"""Twice the way that a search takes on the roughest maps."""
_CONFIRMED = 0.5
"""The same for other settings than the robot's own. Many are tried, so chance gets further."""
_MOST_TRIALS = 8
_RATE = 4.0
"""Hz. Estimates are only needed `_STEP_M` apart."""
_SCALES = (0.8, 1.25, 0.64, 1.56, 0.5, 2.0)
"""Of the odometry, up to a wheel's radius that was taken for its diameter. The Localizer bridges the gaps."""
_STEP_M, _FEWEST_STEPS = 0.5, 10
_NOISE = 1.0  # µT


@dataclass(frozen=True)
class Match:
    axes: Axes
    offset: Floats
    """The hard iron in µT, with those axes."""
    estimates: Sequence[Estimate]
    """Those that the match rests on."""
    scale: float = 1.0
    """The factor on the odometry with which they were found."""


class _Trial(NamedTuple):
    axes: Axes
    scale: float
    estimates: Sequence[Estimate]
    share: float


def placed_share(estimates: Sequence[Estimate], excerpt: Excerpt) -> float:
    """Of the way and not of the time, unless the robot stood still."""
    if not estimates:
        return 0.0
    placed = np.array([estimate.fix is not None for estimate in estimates])
    if excerpt.length < _STEP_M:
        return float(placed.mean())
    arc_length = travelled(excerpt.path.at(np.array([estimate.stamp for estimate in estimates])))
    return float(np.average(placed, weights=np.diff(arc_length, prepend=0) + 1e-9))


def match_site(
    maps: Maps,
    excerpt: Excerpt,
    estimates: Sequence[Estimate],
    every: list[Axes],
    likely: list[Axes],
    delay: float,
) -> Match | None:
    """By `estimates` if they place the robot. If not, it tries the `likely` axes, then other scales."""
    if maps.field is None:
        return None
    trial = _Trial(next(axes for axes in every if axes.is_present), 1.0, estimates, 0.0)
    if placed_share(estimates, excerpt) < PLACED:

        def tried(axes: Axes, scale: float) -> _Trial:
            found = list(_localized(replace(maps, views=None), excerpt, axes, delay, scale))
            return _Trial(axes, scale, found, placed_share(found, excerpt))

        by_axes = (tried(axes, 1.0) for axes in likely[:_MOST_TRIALS] if delay or not axes.is_present)
        by_scale = (tried(likely[0], scale) for scale in _SCALES if excerpt.has_odometry)
        # The Localizer gets by with a scale that is still far off, so all are tried.
        trial = next((one for one in by_axes if one.share >= _CONFIRMED), None) or max(
            by_scale, key=attrgetter("share"), default=trial
        )
        if trial.share < _CONFIRMED:
            return None
    match = _against_map(maps.field, excerpt, trial.estimates, every, trial.axes, delay)
    # Axes that the motion has refuted fit best only where the poses are wrong.
    if match is None or not any(match.axes is axes for axes in (trial.axes, *likely)):
        return None
    return replace(match, scale=trial.scale)


def _localized(maps: Maps, excerpt: Excerpt, axes: Axes, delay: float, scale: float) -> Iterator[Estimate]:
    def corrected(one: Imu | MagneticField | Odometry) -> Imu | MagneticField | Odometry:
        if isinstance(one, MagneticField):
            return replace(one, stamp=one.stamp - delay, field=axes.change @ one.field)
        return replace(one, scale=one.scale * scale) if isinstance(one, Odometry) else one

    end = excerpt.stamp_after(TRIAL_M)
    hopeless = excerpt.stamp_after((1 - _CONFIRMED) * min(excerpt.length, TRIAL_M))
    sensed = (one for one in excerpt.readings if isinstance(one, Imu | MagneticField | Odometry))
    readings = sorted((corrected(one) for one in sensed if one.stamp <= end), key=attrgetter("stamp"))
    found = False
    for estimate in filter(None, map(Localizer(maps, LocalizerSettings(rate=_RATE)).feed, readings)):
        found |= estimate.fix is not None
        if estimate.stamp > hopeless and not found:
            return
        yield estimate


def _against_map(
    field: FieldMap,
    excerpt: Excerpt,
    estimates: Sequence[Estimate],
    every: list[Axes],
    used: Axes,
    delay: float,
) -> Match | None:
    """Compares the readings with the map along the poses. The camera may have found those with wrong axes."""
    first, last = excerpt.fields.stamps[[0, -1]]
    rows = np.array(
        [
            (*each.fix.pose, each.fix.floor, each.stamp)
            for each in estimates
            if each.fix and each.status is Status.TRACKING and first <= each.stamp <= last
        ]
    ).reshape(-1, 5)
    rows = rows[np.unique(travelled(rows) // _STEP_M, return_index=True)[1]]
    if len(rows) < _FEWEST_STEPS:
        return None
    x, y, yaws, floors, stamps = rows.T
    level = turned(field.at(x, y, floors.astype(int))[:, :3], -yaws) * (MIRROR if field.mirrored else 1)
    expected = (level[:, None] @ levellings(excerpt.ups_at(stamps)))[:, 0]
    readings = excerpt.fields.at(stamps + delay)

    def fit(axes: Axes) -> tuple[Floats, Floats]:
        misses = readings @ axes.change.T - expected
        offset = np.median(misses, axis=0)
        return offset, -1.5 * np.log(np.square(misses - offset).sum(axis=1) + _NOISE**2)

    best = max(every, key=lambda axes: fit(axes)[1].sum())
    axes = best if is_decisive(fit(best)[1], fit(used)[1]) else used
    return Match(axes, fit(axes)[0], estimates)
