"""The survey report's plans: where it drove, and the field that it found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.report.page import Section, new_figure
from roomfix.site.review import Review, Weakness

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PIXELS = 600
_SHOWN_BELOW = 0.5
_WEAKNESS_COLOURS = {
    Weakness.ONE_PASS: "#ffe28a",
    Weakness.ONE_WAY: "#ffc078",
    Weakness.LOOSE: "#ff8787",
    Weakness.FEATURELESS: "#d0bfff",
}
_ADVICE = {
    Weakness.LOOSE: "Red stretches may be misplaced. Record a bag that runs through them from one sound "
    "part to another, and survey again with all the bags.",
    Weakness.ONE_PASS: "Yellow stretches were passed only once, so a robot finds itself less readily there. "
    "Drive them again.",
    Weakness.ONE_WAY: "The camera saw orange stretches in one direction only. Drive them the other way.",
    Weakness.FEATURELESS: "On violet stretches the field is too even, or repeats itself, for a robot to find "
    "itself without a camera or a start pose. Another pass will not help.",
}


class Mark(NamedTuple):
    x: float
    y: float
    floor: int
    text: str


def plan_sections(
    trajectory: SurveyTrajectory,
    review: Review,
    rooms: Sequence[str],
    heights: Sequence[float],
    marks: Sequence[Mark],
) -> list[Section]:
    return [_rooms_section(trajectory, rooms, heights, marks), _passes_section(trajectory, review, heights)]


def _rooms_section(
    trajectory: SurveyTrajectory, rooms: Sequence[str], heights: Sequence[float], marks: Sequence[Mark]
) -> Section:
    figures = []
    for floor, figure, plan in plans(heights):
        here = trajectory.floors == floor
        for room in np.unique(trajectory.rooms[here]):
            points = trajectory.positions[here & (trajectory.rooms == room)]
            plan.plot(*points.T, ".", markersize=2, color=f"C{room}" if room >= 0 else "grey")
            if room >= 0:
                plan.annotate(rooms[room], tuple(np.median(points, axis=0)), ha="center", weight="bold")
        for x, y, _, text in (mark for mark in marks if mark.floor == floor):
            plan.plot(x, y, "k+", markersize=5)
            plan.annotate(text, (x, y), (3, 3), textcoords="offset points", size=7)
        figures.append(figure)
    text = "Where the survey drove, coloured by room. Times count from the start of each bag."
    return Section("Path and rooms", text, figures)


def _passes_section(trajectory: SurveyTrajectory, review: Review, heights: Sequence[float]) -> Section:
    figures = []
    for floor, figure, plan in plans(heights):
        plan.plot(
            *trajectory.positions[trajectory.floors == floor].T, ".", markersize=1, color="grey", label="path"
        )
        for weakness, colour in _WEAKNESS_COLOURS.items():
            if len(points := review.wanted[(review.wanted_floors == floor) & (review.wants == weakness)]):
                plan.plot(*points.T, "o", markersize=7, color=colour, zorder=1, label=weakness.reason)
        for by_field, sensor, colour in ((True, "field", "tab:blue"), (False, "camera", "tab:green")):
            loops = review.loops[(review.loop_floors == floor) & (review.loops_by_field == by_field)]
            if len(loops):
                ends = np.pad(loops, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2)
                plan.plot(*ends.T, ".-", markersize=3, linewidth=0.6, color=colour, label=f"loop by {sensor}")
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        figures.append(figure)
    advice = [text for weakness, text in _ADVICE.items() if weakness in review.wants]
    text = "\n\n".join(advice) or "No stretch needs another pass."
    return Section("Loops closed, and where another pass is needed", text, figures)


def field_strength(
    field: FieldMap, floor: int
) -> tuple[np.ma.MaskedArray, tuple[float, float, float, float]] | None:
    """A raster in µT from the bottom row up, masked where unmapped, and its left, right, bottom and top."""
    places = field.places[field.place_floors == floor, :2]
    if not len(places):
        return None
    (left, bottom), (right, top) = (
        places.min(axis=0) - field.correlation_length,
        places.max(axis=0) + field.correlation_length,
    )
    pixel = max(right - left, top - bottom) / _PIXELS
    values = field.grid.interpolate(
        *np.meshgrid(np.arange(left, right, pixel), np.arange(bottom, top, pixel)), floor
    )
    unmapped = values[..., 3:].mean(axis=-1) > _SHOWN_BELOW
    return np.ma.masked_where(unmapped, np.linalg.norm(values[..., :3], axis=-1)), (left, right, bottom, top)


def field_section(field: FieldMap, heights: Sequence[float]) -> Section:
    figures = []
    for floor, figure, plan in plans(heights):
        if not (raster := field_strength(field, floor)):
            continue
        image = plan.imshow(raster[0], origin="lower", extent=raster[1])
        figure.colorbar(image, label="µT")
        figures.append(figure)
    text = "The field's strength. It is blank where the map knows too little: there the robot coasts."
    return Section("Magnetic field", text, figures)


def plans(heights: Sequence[float]) -> Iterator[tuple[int, Figure, Axes]]:
    """An empty plan for each floor."""
    for floor, height in enumerate(heights):
        figure = new_figure(9, 6)
        yield (
            floor,
            figure,
            figure.add_subplot(title=f"Floor at {height:g} m", xlabel="x (m)", ylabel="y (m)", aspect=1),
        )
