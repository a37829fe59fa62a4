"""Report sections on laser heads: a calibration's residuals, and the ranges of a run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from roomfix.io.tables.ranges import RangeRow
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.head_fit import Station
from roomfix.laser.residuals import Residual
from roomfix.report.page import Section, Table, new_figure

_MOST_HEADS = 4


def describe_calibration(calibration: LaserCalibration) -> str:
    head = calibration.head
    field_of_view = math.degrees(2 * math.atan2(head.width / 2, head.focal_length))
    askew = math.degrees(np.linalg.norm(head.directions - head.directions.mean(axis=0), axis=1).max())
    return (
        f"{head.width} x {head.height}, {field_of_view:.0f}° wide, {calibration.colour} beams within "
        f"{askew:.2f}° of parallel. "
        f"It ranges from {calibration.min_range:.2f} to {calibration.max_range:.2f} m."
    )


def residual_table(residuals: Sequence[Residual]) -> Table:
    header = ["taped (m)", "frames", "off track (px)", *(f"{method} (mm)" for method in residuals[0].errors)]
    rows = [
        [
            f"{one.distance:.3f}",
            one.frames,
            f"{one.off_track:.2f}",
            *(f"{1000 * e:+.1f}" for e in one.errors.values()),
        ]
        for one in residuals
    ]
    return Table(header, rows)


def calibration_section(
    calibration: LaserCalibration, stations: Sequence[Station], residuals: Sequence[Residual]
) -> Section:
    figure = new_figure()
    picture, errors = figure.subplots(1, 2)
    tracks = calibration.head.project(np.geomspace(calibration.min_range, calibration.max_range, 50)[:, None])
    picture.plot(tracks[..., 0], tracks[..., 1], color="0.6", linewidth=1)
    picture.plot(*np.concatenate([station.pixels for station in stations]).T, ".", color=calibration.colour)
    picture.set(title="Spots on their fitted tracks", xlabel="x (px)", ylabel="y (px)", aspect="equal")
    picture.invert_yaxis()
    errors.axhline(0, color="0.6", linewidth=1)
    for method in residuals[0].errors:
        points = [(one.distance, 1000 * one.errors[method]) for one in residuals]
        errors.plot(*zip(*points, strict=True), "o-", label=method)
    errors.set(title="Residuals", xlabel="taped distance (m)", ylabel="range − tape (mm)")
    errors.legend()
    caveat = "The residuals are of the frames that were fitted. To know the accuracy, tape another distance."
    text = f"{describe_calibration(calibration)}\n\n{caveat}"
    return Section("Calibration", text, [figure], [residual_table(residuals)])


def ranges_section(run: str, rows: Sequence[RangeRow]) -> Section:
    heads = sorted({row.head for row in rows})[:_MOST_HEADS]
    figure = new_figure(9, 0.8 + 2.4 * len(heads))
    for head, axes in zip(heads, figure.subplots(len(heads), sharex=True, squeeze=False)[:, 0], strict=True):
        own = [
            (row.stamp - rows[0].stamp, row.range, row.obstacle_probability)
            for row in rows
            if row.head == head
        ]
        seconds, ranges, obstacle = np.array(own).T
        for shown, colour, label in (
            (obstacle < 0.5, "#1c64d9", "wall"),
            (obstacle >= 0.5, "#d1342f", "obstacle"),
        ):
            axes.plot(seconds[shown], ranges[shown], ".", color=colour, label=label)
        blind = seconds[np.isnan(obstacle)]
        axes.plot(blind, 0 * blind, "|", color="#f0a030", label="cannot see")
        axes.set(ylabel=f"{head} (m)", ylim=(-0.1, None))
    axes.set(xlabel="seconds from the first frame")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    outcomes = Counter(
        (row.head, row.cause or ("obstacle" if row.obstacle_probability >= 0.5 else "wall")) for row in rows
    )
    table = Table(
        ("Head", "Reading", "Frames"), [(*outcome, count) for outcome, count in outcomes.most_common()]
    )
    return Section(f"Laser ranges: {run}", figures=[figure], tables=[table])
