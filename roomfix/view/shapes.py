"""Paths and poses in the form in which the page draws them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.results import Fix
from roomfix.report.weak_stretches import WeakStretch

Json = dict[str, Any]

MOST_HYPOTHESES = 20
_JUMP_M = 1.0
"""Neighbours that lie further apart belong to different drives, or the pose jumped."""


def path_shape(positions: Floats, floors: Ints, values: Ints, jump: float = _JUMP_M) -> Json:
    """The points, and the segments over which the floor and the value, such as the room, stay the same.

    A segment that is `joined` goes on to the first point of the next.
    """
    if not len(positions):
        return {"xy": [], "segments": []}
    broken = (np.hypot(*np.diff(positions, axis=0).T) > jump) | (np.diff(floors) != 0)
    lasts = np.append(np.flatnonzero(broken | (np.diff(values) != 0)), len(positions) - 1)
    firsts, joined = np.append(0, lasts[:-1] + 1), ~np.append(broken, True)[lasts]
    columns = zip(
        *(each.tolist() for each in (firsts, lasts, floors[firsts], values[firsts], joined)), strict=True
    )
    keys = ("first", "last", "floor", "value", "joined")
    return {"xy": flat(positions), "segments": [dict(zip(keys, row, strict=True)) for row in columns]}


def flat(positions: Floats) -> list[float]:
    """x, y, x, y and so on, to the centimetre."""
    rounded: list[float] = np.asarray(positions, float).round(2).ravel().tolist()
    return rounded


def fix_shape(fix: Fix | None) -> Json | None:
    if fix is None:
        return None
    (xx, xy), (_, yy) = fix.covariance[:2, :2].tolist()
    return {**fix.pose._asdict(), "floor": fix.floor, "covariance": (xx, xy, yy)}


def hypothesis_shapes(hypotheses: Sequence[Fix]) -> list[Json]:
    return [{**one.pose._asdict(), "floor": one.floor, "weight": one.weight} for one in hypotheses]


def weak_shapes(stretches: Sequence[WeakStretch]) -> list[Json]:
    return [
        {"kind": one.kind, "reason": one.reason, "length": one.length, "place": one.place}
        | {"floor": one.floor, "xy": flat(one.points)}
        for one in stretches
    ]


def nearest_floors(heights: Floats, floors: Sequence[float]) -> Ints:
    nearest: Ints = np.abs(np.subtract.outer(heights, floors or [0.0])).argmin(axis=-1)
    return nearest
