"""Selects the points of the survey trajectory that an edit applies to: by time, floor or area."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from roomfix.core.arrays import Bools
from roomfix.core.errors import InputError
from roomfix.core.geometry import wrap
from roomfix.core.track import as_complex
from roomfix.editing.draft import Draft
from roomfix.io.tables.drives import Span
from roomfix.maps.trajectory import SurveyTrajectory

_SAME_GROUND_M = 0.4
"""Passes this close are in one room: a small robot's width and a wall's thickness add up to more."""
_MARGIN_POINTS = 10
"""The path before and after a stretch. Other passes that lie nearer to that are beyond the stretch's ends."""
_TWISTED_SHARE = 0.05
"""Of an area. Less is a last corner that was meant to lie on the first. A design choice."""
Point: TypeAlias = tuple[float, float]


def points_during(draft: Draft, recording: Span, start: float, end: float) -> tuple[Bools, Bools]:
    """The points that a recording passed between two stamps, and its views that have no pose."""
    timeline, views = draft.timeline, draft.views
    # A recording is listed again for each update that it was given to.
    own = (np.array(timeline.names) == recording.name) & (np.abs(timeline.starts - recording.start) < 1)
    points = np.append(own, False)[timeline.recordings] & (timeline.stamps >= start) & (timeline.stamps < end)
    frames = (
        (views.points < 0)
        & (views.recordings == recording.name)
        & (views.stamps >= start)
        & (views.stamps < end)
    )
    return with_other_passes(draft.path, points) if points.any() else points, frames


def with_other_passes(trajectory: SurveyTrajectory, stretch: Bools) -> Bools:
    """A room is a place. If only one pass had its name, a robot's room would flicker between passes."""
    around = np.convolve(stretch, np.ones(2 * _MARGIN_POINTS + 1))[_MARGIN_POINTS:-_MARGIN_POINTS] > 0
    own = SurveyTrajectory(trajectory.positions[around], trajectory.floors[around], trajectory.rooms[around])
    distances, nearest = own.nearest(trajectory.positions, trajectory.floors)
    chosen: Bools = stretch | (stretch[around][nearest] & (distances < _SAME_GROUND_M))
    return chosen


def points_on_floor(draft: Draft, floor: int) -> Bools:
    on_floor: Bools = draft.path.floors == floor
    if floor not in (floors := range(len(draft.site.floors))):
        raise InputError(f"{draft.site.path} has no floor {floor}, only {', '.join(map(str, floors))}")
    return on_floor


def points_inside(draft: Draft, floor: int, polygon: tuple[Point, ...]) -> Bools:
    from matplotlib.path import Path as Polygon

    if len(polygon) < 3:
        raise InputError("an area needs three corners or more")
    if _is_twisted(polygon):
        raise InputError("the area's sides cross each other: give its corners in their order around it")
    inside: Bools = points_on_floor(draft, floor) & Polygon(polygon).contains_points(draft.path.positions)
    return inside


def _is_twisted(polygon: tuple[Point, ...]) -> bool:
    """Whether parts of it run opposite ways round, as in a figure of eight: winding numbers on a grid."""
    corners = np.array(polygon)
    x, y = np.linspace(corners.min(axis=0), corners.max(axis=0), 42)[1:-1].T
    bearings = np.angle(as_complex(corners) - np.add.outer(x, 1j * y).reshape(-1, 1))
    windings = np.round(wrap(np.diff(bearings, append=bearings[:, :1])).sum(axis=1) / (2 * np.pi))
    return bool(min((windings > 0).sum(), (windings < 0).sum()) > _TWISTED_SHARE * (windings != 0).sum())
