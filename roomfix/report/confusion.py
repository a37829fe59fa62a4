"""Draws a confusion matrix of rooms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.report.page import new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def confusion_figure(shares: Floats, true_names: Sequence[str], said_names: Sequence[str]) -> Figure:
    figure = new_figure(min(9, 3 + 0.5 * len(said_names)), min(9, 2.2 + 0.5 * len(true_names)))
    axes, size = figure.subplots(), 9 if len(said_names) <= 20 else 6
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    axes.set_xticks(
        range(len(said_names)), [name[:24] for name in said_names], rotation=45, ha="right", size=size
    )
    axes.set_yticks(range(len(true_names)), [name[:24] for name in true_names], size=size)
    axes.set(xlabel="answered", ylabel="true room")
    for row, column in zip(*np.nonzero(shares >= 0.5), strict=True):
        color = "white" if shares[row, column] > 55 else "black"
        axes.text(column, row, f"{shares[row, column]:.0f}", ha="center", va="center", color=color, size=size)
    return figure
