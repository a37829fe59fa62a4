"""The page of `roomfix evaluate`: paths over the truth, errors over time, and which rooms were confused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.results import UNKNOWN
from roomfix.io.runs import Run
from roomfix.report.confusion import confusion_figure
from roomfix.report.page import EVALUATION_TITLE, Section, Table, new_figure, render
from roomfix.report.scoring import OTHER_FLOOR, STALE, PoseScore, RoomScore, Score, ellipse_radii, pooled
from roomfix.report.verdict import metrics, run_metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DRAWN_RUNS = 12
_MAX_DRAWN_FLOORS = 6
_MAX_DRAWN_ROOMS = 40
_TRUTH, _ANSWER, _LOST, _OFF_FLOOR = "#9aa3b0", "#1c64d9", "#f0a030", "#d1342f"
_METHOD = (
    f"At each stamp of the reference the newest answer counts, if it is at most {STALE:g} s old. Errors are "
    "taken over the poses on the right floor. An unknown room counts as wrong."
)


def evaluation_page(
    scores: Mapping[str, Score], broken: Sequence[str] = (), further: Sequence[Section] = ()
) -> str:
    """`scores` by the run's name; `broken` are the limits not kept."""
    together = pooled(list(scores.values()))
    tables = [Table(("Measure", "Value"), [(one.name, one.text) for one in metrics(together)])]
    if len(scores) > 1:
        names = [one.name for one in metrics(together)]
        texts = {run: {one.name: one.text for one in metrics(score)} for run, score in scores.items()}
        rows = [(run, *(found.get(name, "") for name in names)) for run, found in texts.items()]
        tables.append(Table(("run", *names), rows, "Each run"))
    sections = [Section("Limits not kept", "\n\n".join(broken))] if broken else []
    sections.append(Section("Summary", _METHOD, tables=tables))
    paths = [(name, score.poses) for name, score in scores.items() if score.poses]
    paths.sort(key=lambda path: -np.nan_to_num(path[1].errors, nan=10.0).mean())
    for name, poses in paths[:MAX_DRAWN_RUNS]:
        sections.append(Section(f"Path: {name}", figures=[_path(poses), _errors(poses)]))
    if len(paths) > MAX_DRAWN_RUNS:
        sections.append(Section("Other paths", f"Only the {MAX_DRAWN_RUNS} worst of {len(paths)} are drawn."))
    if together.rooms:
        sections.append(_rooms(together.rooms))
    sections += further
    subject = next(iter(scores)) if len(scores) == 1 else f"{len(scores)} runs"
    return render(EVALUATION_TITLE + subject, sections)


def runs_page(runs: Mapping[str, Run], further: Sequence[Section] = ()) -> str:
    """For runs that have no reference."""
    sections = []
    for number, (name, run) in enumerate(runs.items()):
        table, rows = run.table(), [(one.name, one.text) for one in run_metrics(run)]
        drawn = [_estimated_path] * bool(run.poses) + [_uncertainty_and_room] * bool(len(table))
        figures = [draw(table) for draw in drawn if number < MAX_DRAWN_RUNS]
        text = "The uncertainty is the 95 % ellipse's longer half axis, by the localizer's own account."
        sections.append(Section(f"Run: {name}", text, figures, [Table(("Measure", "Value"), rows)]))
    subject = next(iter(runs)) if len(runs) == 1 else f"{len(runs)} runs"
    return render(EVALUATION_TITLE + subject, [*sections, *further])


def _estimated_path(table: np.recarray) -> Figure:
    posed = table[~np.isnan(table.x)]
    points, floors = np.column_stack([posed.x, posed.y]), _floors(posed.height)
    floor_of, drawn = np.abs(posed.height[:, None] - floors).argmin(axis=1), floors[:_MAX_DRAWN_FLOORS]
    rooms = [room for room in np.unique(posed.room).tolist() if room not in ("", UNKNOWN)][:_MAX_DRAWN_ROOMS]
    figure = new_figure(9, 5 * len(drawn))
    for floor, axes in enumerate(figure.subplots(len(drawn), squeeze=False)[:, 0]):
        here = floor_of == floor
        axes.plot(*_line(points, here), color=_TRUTH, linewidth=1.2)
        for number, room in enumerate(rooms):
            if (own := here & (posed.room == room)).any():
                axes.plot(*_line(points, own), color=f"C{number}", linewidth=2)
                axes.annotate(room, tuple(np.median(points[own], axis=0)), ha="center", weight="bold")
        axes.plot(*points[here][0], "o", color="black", fillstyle="none")
        axes.annotate("first pose", tuple(points[here][0]), (6, 6), textcoords="offset points")
        axes.set(xlabel="x (m)", ylabel="y (m)", title=f"Floor at {drawn[floor]:.1f} m" * (len(floors) > 1))
        axes.set_aspect("equal", adjustable="datalim")
    return figure


def _uncertainty_and_room(table: np.recarray) -> Figure:
    """The uncertainty and the room over time."""
    figure, seconds = new_figure(9, 4.2), table.stamp - table.stamp[0]
    position, room = figure.subplots(2, sharex=True)
    position.plot(seconds, ellipse_radii(np.column_stack([table.xx, table.xy, table.yy])), color=_ANSWER)
    whole_height, lost = position.get_xaxis_transform(), np.isnan(table.x)
    position.fill_between(
        seconds, 1, where=lost, color=_LOST, alpha=0.3, transform=whole_height, label="no pose"
    )
    position.set(ylabel="uncertainty (m)", ylim=(0, None))
    names, numbers = np.unique(table.room, return_inverse=True)
    room.step(seconds, numbers, where="post", color=_ANSWER)
    room.set_yticks(range(len(names))[:_MAX_DRAWN_ROOMS], names[:_MAX_DRAWN_ROOMS])
    room.set(xlabel="seconds from the start")
    figure.legend(loc="outside upper center", frameon=False)
    return figure


def _floors(heights: Floats) -> Floats:
    ordered = np.sort(heights)
    groups = np.split(ordered, np.flatnonzero(np.diff(ordered) >= OTHER_FLOOR) + 1)
    return np.array([np.median(group) for group in groups])


def _line(points: Floats, shown: Bools) -> Floats:
    """x and y, broken where a point is not shown and where the path jumps."""
    line = np.where(shown[:, None], points[:, :2], np.nan)
    steps = np.hypot(*np.diff(line, axis=0).T)
    moved = steps[steps > 0]
    longest = max(2.0, 10 * float(np.median(moved))) if len(moved) else 2.0
    return np.insert(line, np.flatnonzero(steps > longest) + 1, np.nan, axis=0).T


def _path(poses: PoseScore) -> Figure:
    floors = _floors(poses.truth[:, 2])
    floor_of = np.abs(poses.truth[:, 2:3] - floors).argmin(axis=1)
    drawn = floors[:_MAX_DRAWN_FLOORS]
    figure = new_figure(9, 5 * len(drawn))
    for floor, axes in enumerate(figure.subplots(len(drawn), squeeze=False)[:, 0]):
        here = floor_of == floor
        axes.plot(*_line(poses.truth, here), color=_TRUTH, linewidth=4, label="reference")
        axes.plot(
            *_line(poses.answers, here & ~poses.is_off_floor), color=_ANSWER, linewidth=1.2, label="estimate"
        )
        for marked, color, label in _failures(poses):
            axes.plot(*poses.truth[here & marked, :2].T, ".", color=color, markersize=5, label=label)
        axes.plot(*poses.truth[here][0, :2], "o", color="black", fillstyle="none", label="start")
        axes.set(xlabel="x (m)", ylabel="y (m)", title=f"Floor at {drawn[floor]:.1f} m" * (len(floors) > 1))
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    return figure


def _failures(poses: PoseScore) -> list[tuple[Bools, str, str]]:
    kinds = [(poses.is_lost, _LOST, "lost"), (poses.is_off_floor, _OFF_FLOOR, "wrong floor")]
    return [kind for kind in kinds if kind[0].any()]


def _errors(poses: PoseScore) -> Figure:
    figure = new_figure(9, 4.2)
    position, heading = figure.subplots(2, sharex=True, height_ratios=(2, 1))
    seconds, radii = poses.stamps - poses.stamps[0], poses.ellipse_radii
    if not np.isnan(radii).all():
        label = "95 % ellipse, longer half axis"
        position.fill_between(seconds, radii, color=_ANSWER, alpha=0.15, linewidth=0, label=label)
    position.plot(seconds, poses.errors, color=_ANSWER, linewidth=1.2, label="error")
    heading.plot(seconds, poses.heading_errors, color=_ANSWER, linewidth=1.2)
    for marked, color, label in _failures(poses):
        whole_height = position.get_xaxis_transform()
        position.fill_between(
            seconds, 1, where=marked, color=color, alpha=0.3, transform=whole_height, label=label
        )
    position.set(ylabel="position (m)", ylim=(0, None))
    heading.set(ylabel="heading (deg)", xlabel="seconds from the first scored stamp", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def _rooms(rooms: RoomScore) -> Section:
    pairs = Counter(zip(rooms.truth, rooms.answers, strict=True))
    totals = Counter(rooms.truth)
    mistaken = {true: answer for (true, answer), _ in reversed(pairs.most_common()) if answer != true}
    rows = [
        (room, totals[room], f"{100 * pairs[room, room] / totals[room]:.1f} %", mistaken.get(room, ""))
        for room in sorted(totals)
    ]
    table = Table(("Room", "Stamps", "Right", "Most often taken for"), rows)
    true_names = sorted(totals)
    said_names = true_names + sorted(set(rooms.answers) - set(totals))
    if len(said_names) > _MAX_DRAWN_ROOMS:
        return Section("Rooms", tables=[table])
    shares = np.array(
        [[100 * pairs[true, said] / totals[true] for said in said_names] for true in true_names]
    )
    text = "Each row shows, in percent, what was answered while the robot was in that room."
    return Section("Rooms", text, [confusion_figure(shares, true_names, said_names)], [table])
