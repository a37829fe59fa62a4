"""The survey report's plans: where it drove, and the field that it found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from roomfix.fusion.ground import Ground
from roomfix.magnetic.field_map import FieldMap
from roomfix.report.page import Section, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PIXELS = 600
_SHOWN_BELOW = 0.5


def ground_section(ground: Ground, rooms: Sequence[str], heights: Sequence[float]) -> Section:
    figures = []
    for floor, figure, plan in plans(heights):
        here = ground.floors == floor
        for room in np.unique(ground.rooms[here]):
            points = ground.positions[here & (ground.rooms == room)]
            plan.plot(*points.T, ".", markersize=2, color=f"C{room}" if room >= 0 else "grey")
            if room >= 0:
                plan.annotate(rooms[room], tuple(np.median(points, axis=0)), ha="center", weight="bold")
        figures.append(figure)
    return Section("Path", "Where the survey drove, coloured by room.", figures)


def field_section(field: FieldMap, heights: Sequence[float]) -> Section:
    figures = []
    for floor, figure, plan in plans(heights):
        places = field.places[field.place_floors == floor, :2]
        if not len(places):
            continue
        (left, bottom), (right, top) = places.min(axis=0) - field.grain, places.max(axis=0) + field.grain
        pixel = max(right - left, top - bottom) / _PIXELS
        values = field.grid.interpolate(
            *np.meshgrid(np.arange(left, right, pixel), np.arange(bottom, top, pixel)), floor
        )
        strength = np.ma.masked_where(
            values[..., 3:].mean(axis=-1) > _SHOWN_BELOW, np.linalg.norm(values[..., :3], axis=-1)
        )
        image = plan.imshow(strength, origin="lower", extent=(left, right, bottom, top))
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
