"""Gives a new drive the site's own room names. Its labels count only on ground that has no name yet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from roomfix.core.readings import RoomLabel
from roomfix.fusion.ground import SPACING_M, Ground
from roomfix.survey.drive import Drive
from roomfix.survey.ground import stamps_along

NEW_GROUND_M = 1.0


def with_site_names(drive: Drive, ground: Ground, rooms: Sequence[str], may_add: bool) -> Drive:
    assert drive.path
    stamps = stamps_along(drive.path, SPACING_M)
    distances, nearest = ground.nearest(drive.path.track.at(stamps)[:, :2], drive.floors_at(stamps))
    known = [
        rooms[room] if room >= 0 and distance < NEW_GROUND_M else None
        for room, distance in zip(ground.rooms[nearest], distances, strict=True)
    ]
    own = [drive.room_at(stamp) for stamp in stamps.tolist()]
    # A label that mostly lies on a named room means that room, whatever the user has renamed it to.
    means = {
        label: name for (label, name), _ in reversed(Counter(zip(own, known, strict=True)).most_common())
    }
    spelt = {room.casefold(): room for room in rooms}

    labels = [RoomLabel(drive.span[0], "")]
    for stamp, label, name in zip(stamps.tolist(), own, known, strict=True):
        if label and not name:
            name = spelt.get(label.casefold()) or means[label] or (label if may_add else None)
        if (name or "") != labels[-1].room:
            labels.append(RoomLabel(stamp, name or ""))
    return replace(drive, log=replace(drive.log, labels=labels))
