"""What a survey learned about its rooms: which get confused, how they lie apart, and where it is thin."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from roomfix.core.arrays import Floats, Image, Ints
from roomfix.report.confusion import confusion_figure
from roomfix.report.page import Section, Table, new_figure
from roomfix.vision.views import Views

ENOUGH_VIEWS = 10
_GOOD_SHARE = 0.8
_MOST_POINTS = 600
_DIRECTIONS = ("east", "north", "west", "south")


def room_sections(
    rooms: Sequence[str], views: Views, descriptors: Floats, held: Ints, probabilities: Floats, thinned: bool
) -> list[Section]:
    """`probabilities` are those of the `held`-out views. `thinned` says that --most-views dropped views."""
    confusion = np.zeros((len(rooms), len(rooms)), int)
    np.add.at(confusion, (views.rooms[held], probabilities.argmax(axis=1)), 1)
    weakest = _weakest_views(rooms, views[held], probabilities)
    return [
        Section(
            "Rooms that get confused",
            "The confusion matrix of a cross-validation, in percent. Neighbouring views are held out "
            "together, so this is harder than daily use.",
            [
                confusion_figure(
                    100 * confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1), rooms, rooms
                )
            ],
        ),
        Section(
            "Where more photos are needed",
            tables=[_advice(rooms, views, confusion, thinned), *([weakest] if weakest.rows else [])],
        ),
        *([_tsne_section(rooms, views.rooms, descriptors)] if len(views) > 3 else []),
    ]


def contact_sheet(rows: Sequence[Sequence[Image]]) -> Section:
    """Each row is a picture and its copies."""
    sheet = np.vstack([np.hstack(row[:6]) for row in rows])
    figure = new_figure(9.0, min(9.0 * sheet.shape[0] / sheet.shape[1], 12.0))
    axes = figure.add_subplot()
    axes.imshow(sheet)
    axes.set_axis_off()
    return Section(
        "Augmentation", "Pictures of the survey (left), and copies as other cameras might see them.", [figure]
    )


def _advice(rooms: Sequence[str], views: Views, confusion: Ints, thinned: bool) -> Table:
    rows = []
    for index, room in enumerate(rooms):
        own, tested = views.rooms == index, confusion[index]
        right = tested[index] / tested.sum() if tested.any() else 0.0
        mistakes = np.where(np.arange(len(rooms)) == index, 0, tested)
        confused_with = rooms[int(mistakes.argmax())] if mistakes.any() else ""
        more = "raise --most-views" if thinned else f"take at least {ENOUGH_VIEWS - own.sum()} more"
        advice = [more] if own.sum() < ENOUGH_VIEWS else []
        if confused_with and right < _GOOD_SHARE:
            advice.append(f"show what sets it apart from {confused_with}")
        if missing := _missing_directions(views.headings[own]):
            advice.append(f"add views that face {' or '.join(missing)}")
        cells = (
            room,
            own.sum(),
            f"{right:.0%}" if tested.any() else "untested",
            confused_with,
            "; ".join(advice),
        )
        rows.append((right, cells))
    header = ("Room", "Views", "Right", "Most often taken for", "Advice")
    return Table(
        header, [cells for _, cells in sorted(rows, key=lambda row: row[0])], "Rooms, the worst first"
    )


def _missing_directions(headings: Floats) -> list[str]:
    if not len(headings) or np.isnan(headings).any():
        return []
    seen = set((np.round(headings / (np.pi / 2)) % 4).astype(int).tolist())
    return [name for quarter, name in enumerate(_DIRECTIONS) if quarter not in seen]


def _weakest_views(rooms: Sequence[str], views: Views, probabilities: Floats) -> Table:
    right, predicted = probabilities[np.arange(len(views)), views.rooms], probabilities.argmax(axis=1)
    rows = []
    for at in [at for at in np.argsort(right) if predicted[at] != views.rooms[at]][:15]:
        x, y, _ = views.poses[at]
        place = f" (x {x:.1f} m, y {y:.1f} m)" if views.placed[at] else ""
        rows.append((f"{views.names[at]}{place}", rooms[views.rooms[at]], rooms[predicted[at]]))
    return Table(
        ("View", "Room", "Taken for"),
        rows,
        "Views that nothing else in their room resembles: add more near them",
    )


def _tsne_section(rooms: Sequence[str], labels: Ints, descriptors: Floats) -> Section:
    from sklearn.manifold import TSNE

    step = -(-len(labels) // _MOST_POINTS)
    labels, descriptors = labels[::step], descriptors[::step]
    perplexity = min(20.0, (len(labels) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, metric="cosine", init="random", max_iter=500, random_state=0)
    points = tsne.fit_transform(descriptors)
    figure = new_figure(9.0, 6.0)
    axes = figure.add_subplot()
    for room in np.unique(labels):
        own = points[labels == room]
        axes.scatter(own[:, 0], own[:, 1], s=18, color=f"C{room % 10}", marker="os^Dv"[room // 10 % 5])
        axes.annotate(rooms[room], tuple(np.median(own, axis=0)), ha="center", weight="bold", fontsize=9)
    axes.set_axis_off()
    text = "A t-SNE of the views' descriptors. Rooms whose points mingle look alike to the camera."
    return Section("The rooms' features", text, [figure])
