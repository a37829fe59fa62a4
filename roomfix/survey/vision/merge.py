"""Joins a new visit's views to those that a site has."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.core.geometry import turned
from roomfix.core.neighbours import revisited, view_points
from roomfix.vision.views import Views


def merge(
    earlier: Views, earlier_rooms: Sequence[str], new: Views, rooms: Sequence[str]
) -> tuple[Views, str]:
    """All views, numbered by `rooms`, and a line that says what became of the earlier ones."""
    renumbered = np.array([*map(rooms.index, earlier_rooms), -1])[earlier.rooms]
    earlier = dataclasses.replace(earlier, rooms=renumbered)
    redone, gone = _redone(earlier, new), _revisited(earlier, new)
    # A view that has lost its room label still serves place recognition, unless a new view replaces it.
    kept = dataclasses.replace(earlier, rooms=np.where(redone, -1, earlier.rooms))
    kept = kept[~(redone & ~earlier.placed) & ~gone]
    new = dataclasses.replace(new, drives=np.where(new.drives < 0, -1, new.drives + earlier.drives.max() + 1))
    names = ", ".join(rooms[room] for room in np.unique(earlier.rooms[redone]))
    note = f"Added {len(new)} views"
    if replaced := (redone | gone).sum():
        note += f", which replace {replaced} of the site's {len(earlier)}"
    return Views.join([kept, new]), f"{note}. Learned anew: {names}" if names else note


def _redone(earlier: Views, new: Views) -> Bools:
    """Pictures without poses redo a room if they are at least half as many as it had; fewer add to it.

    A recording redoes only the room that it shows most: on its way it must not wipe out a corridor.
    """
    meant = new.drives < 0
    usable = ~meant & ~new.placed & (new.rooms >= 0)
    for drive in np.unique(new.drives[usable]):
        frames = usable & (new.drives == drive)
        meant |= frames & (new.rooms == np.bincount(new.rooms[frames]).argmax())
    redone = np.zeros(len(earlier), bool)
    for room, count in zip(*np.unique(new.rooms[meant], return_counts=True), strict=True):
        had = earlier.rooms == room
        redone |= had & (2 * count >= had.sum())
    return redone


def _revisited(earlier: Views, new: Views) -> Bools:
    """Earlier views from where a new one was taken, looking about the same way."""

    def points(views: Views) -> Floats:
        cameras = views.poses + turned(views.cameras[:, :3], views.poses[:, 2])
        return view_points(cameras, views.floors)[views.placed]

    gone = np.zeros(len(earlier), bool)
    gone[earlier.placed] = revisited(points(earlier), points(new))
    return gone
