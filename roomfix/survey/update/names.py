"""Applies the room labels of an update's drives to a site.

A label names the area that has no name yet, whether it is new or was surveyed without one. A label that
contradicts the site is refused unless the user asks for it to win: one forgotten label would otherwise rename
every room that the robot passed afterwards.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.errors import InputError, OverwriteError
from roomfix.core.names import name_key
from roomfix.core.readings import RoomLabel
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.site.provenance import Provenance
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer
from roomfix.survey.drive import Drive
from roomfix.survey.trajectory import collect_trajectory, stamps_along
from roomfix.vision.views import Views

NEW_GROUND_M = 1.0
"""An area farther than this from the survey trajectory is new. It is the spacing of a survey's lanes."""
_LATE_LABEL_M = 2.0
"""How far past a door a label may still be changed: some seconds of a person's delay, at a robot's speed."""
_RENAMED_WITHIN_M = 3.0
"""Metres from the drive within which a label renames a room's points: the width of a room."""
_KEEP_NAMES = "--room-label-topic none, without --rooms, to keep the site's names"

logger = logging.getLogger(__name__)


class Naming:
    """A site and the located drives of its update, after they have been made to agree on the rooms."""

    def __init__(
        self, site: Site, trajectory: SurveyTrajectory, drives: Sequence[Drive], replace_names: bool
    ) -> None:
        drives = with_present_names(drives, site)
        labels = {label.room for drive in drives for label in drive.log.labels if label.room}
        candidates = (*site.rooms, *sorted(labels - set(site.rooms)))
        driven = collect_trajectory(drives, candidates) or SurveyTrajectory(
            np.zeros((0, 2)), np.zeros(0, int), np.zeros(0, int)
        )
        placed = {candidates[room] for room in driven.rooms.tolist() if room >= 0}
        for label in sorted(labels - placed):
            logger.warning("the label %s is not used: no part of the drive with it could be placed", label)
        rooms = (*site.rooms, *sorted(placed - set(site.rooms)))
        driven = collect_trajectory(drives, rooms) or driven

        # Rooms that were given one name in `site.yaml` are one room, with the number that its labels got.
        numbers = {room: number for number, room in enumerate(rooms)}
        self._merged = np.array([*map(numbers.get, site.rooms), -1])
        trajectory = replace(trajectory, rooms=self._merged[trajectory.rooms])
        known = _rooms_near(trajectory, driven.positions, driven.floors, NEW_GROUND_M)
        # The recordings' labels do not know of a room that was split or relabelled since.
        for label, room in () if replace_names else _provenance(site).relabelled(site.rooms):
            driven.rooms[(driven.rooms == numbers[label]) & (known == numbers[room])] = numbers[room]
        contradicting = _contradicting(driven, known, trajectory)
        if contradicting.any() and not replace_names:
            raise _contradiction(site, rooms, driven.rooms[contradicting], known[contradicting])
        if has_recognizer(site) and not any(drive.has_camera for drive in drives):
            _check_needs_no_camera(site, rooms, driven.rooms[contradicting])
        label_wins = (known < 0) | np.isin(driven.rooms, driven.rooms[contradicting])

        self._before = known
        self._went = replace(driven, rooms=np.where(label_wins, driven.rooms, known))
        self.site = replace(site, manifest=site.manifest.model_copy(update={"rooms": rooms}))
        """The site with the new rooms after its own. `trajectory` and `views` are numbered by these."""
        self.trajectory = replace(
            trajectory, rooms=self._renamed(trajectory.positions, trajectory.floors, trajectory.rooms)
        )
        self.drives = [self._relabelled(drive) for drive in drives]
        renamed = np.bincount(
            self.trajectory.rooms[self.trajectory.rooms != trajectory.rooms], minlength=len(rooms)
        )
        self.summary = [
            f"Named {count * SPACING_M:.1f} m of the surveyed path {room}"
            for room, count in zip(rooms, renamed.tolist(), strict=True)
            if count
        ]

    def views(self) -> Views | None:
        """The site's views. Those taken in a renamed area must not go on teaching the camera the old name."""
        if not (views := self.site.part(Views)):
            return None
        rooms, placed = self._merged[views.rooms], views.placed
        rooms[placed] = self._renamed(views.poses[placed, :2], views.floors[placed], rooms[placed])
        return replace(views, rooms=rooms)

    def _renamed(self, positions: Floats, floors: Ints, rooms: Ints) -> Ints:
        """Each point follows the nearest point of the drives in its own room, so no name crosses a wall."""
        renamed = rooms.copy()
        for room in np.unique(self._before).tolist():
            own, reach = rooms == room, _RENAMED_WITHIN_M if room >= 0 else NEW_GROUND_M
            given = _rooms_near(_subset(self._went, self._before == room), positions[own], floors[own], reach)
            renamed[own] = np.where(given >= 0, given, room)
        return renamed

    def _relabelled(self, drive: Drive) -> Drive:
        assert drive.path
        stamps = stamps_along(drive.path, SPACING_M)
        positions, labels = drive.path.track.at(stamps)[:, :2], [RoomLabel(drive.span[0], "")]
        rooms = _rooms_near(self._went, positions, drive.floors_at(stamps), SPACING_M)
        for stamp, room in zip(stamps.tolist(), rooms.tolist(), strict=True):
            if (name := self.site.rooms[room] if room >= 0 else "") != labels[-1].room:
                labels.append(RoomLabel(stamp, name))
        return _with_labels(drive, labels)


def _provenance(site: Site) -> Provenance:
    return site.part(Provenance) or Provenance()


def with_present_names(drives: Sequence[Drive], site: Site, revive: bool = False) -> list[Drive]:
    """A label that differs from a room's name only in case, or is a former name of it, means that room.

    The label of a removed room names nothing, unless it may `revive` the room.
    """
    former = _provenance(site).rooms_by_label(site.rooms)
    exact = {label: room for label, room in former.items() if room or not revive}
    folded = {name_key(label): room for label, room in exact.items()}
    given = {label.room for drive in drives for label in drive.log.labels}
    present = {name: exact.get(name, folded.get(name_key(name), name)) for name in given}
    for name in sorted(given):
        if name and not present[name]:
            logger.info("the label %s is not used, since that room was removed from the site", name)
        elif present[name] != name:
            logger.info("the label %s stands for the site's room %s", name, present[name])
    return [
        _with_labels(drive, [replace(label, room=present[label.room]) for label in drive.log.labels])
        for drive in drives
    ]


def _with_labels(drive: Drive, labels: list[RoomLabel]) -> Drive:
    return replace(drive, log=replace(drive.log, labels=labels))


def _contradicting(driven: SurveyTrajectory, known: Ints, trajectory: SurveyTrajectory) -> Bools:
    """The labelled points that lie in another room, and too far from their own to be a late label."""
    contradicting: Bools = (driven.rooms >= 0) & (known >= 0) & (driven.rooms != known)
    for room in np.unique(driven.rooms[contradicting]).tolist():
        for own in (
            _subset(trajectory, trajectory.rooms == room),
            _subset(driven, (driven.rooms == room) & (known < 0)),
        ):
            near = _rooms_near(own, driven.positions, driven.floors, _LATE_LABEL_M) == room
            contradicting &= ~(near & (driven.rooms == room))
    return contradicting


def _contradiction(site: Site, rooms: Sequence[str], labels: Ints, known: Ints) -> OverwriteError:
    """The error for the label and room that contradict each other over the longest distance."""
    pairs, counts = np.unique(np.column_stack([labels, known]), axis=0, return_counts=True)
    label, room = (rooms[number] for number in pairs[counts.argmax()])
    return OverwriteError(
        f"{counts.max() * SPACING_M:.1f} m of the drive are labelled {label}, where {site.path} has {room}, "
        f"so the site is unchanged: give --replace to use the labels, or {_KEEP_NAMES}"
    )


def _check_needs_no_camera(site: Site, rooms: Sequence[str], contradicting: Ints) -> None:
    """A recognizer is refitted only along with new views, and until then it knows only the old rooms."""
    if changed := [*rooms[len(site.rooms) :], *(rooms[room] for room in contradicting)]:
        raise InputError(
            f"{site.path} recognizes its rooms by camera, and the drive has no pictures to teach it "
            f"{changed[0]}: record it with the camera, or give {_KEEP_NAMES}"
        )


def _rooms_near(trajectory: SurveyTrajectory, positions: Floats, floors: Ints, reach: float) -> Ints:
    """The room of the nearest point of `trajectory`, or -1 if that is out of reach."""
    if not len(trajectory.rooms):
        return np.full(len(positions), -1)
    distances, nearest = trajectory.nearest(positions, floors)
    return np.where(distances < reach, trajectory.rooms[nearest], -1)


def _subset(trajectory: SurveyTrajectory, rows: Bools) -> SurveyTrajectory:
    return SurveyTrajectory(trajectory.positions[rows], trajectory.floors[rows], trajectory.rooms[rows])
