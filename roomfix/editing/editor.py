"""Opens a site for editing, and saves the edits in one step that can be undone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from roomfix.core.errors import ConflictError, InputError, SiteError
from roomfix.core.progress import Progress, silently
from roomfix.editing.draft import Draft
from roomfix.editing.edits import Edit, Merge, NameFromTable
from roomfix.editing.saving import save_draft
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import GOALS_FILE, Goal
from roomfix.site.atomic import locked, previous_version
from roomfix.site.folder import MANIFEST_FILE, checksum
from roomfix.site.laser import check_is_site
from roomfix.site.plans import FloorPlan
from roomfix.site.provenance import Provenance
from roomfix.site.site import Site
from roomfix.site.timeline import Timeline
from roomfix.site.writer import restore_site, version_to_restore

_NOTED_MOVE_M = 0.05


@dataclass(frozen=True)
class Moment:
    """When the survey passed a point of its path."""

    recording: str
    """Empty if the site does not say, as one of format 1 with several bags and no camera."""
    stamp: float
    seconds: float
    """Since the recording's start."""
    x: float
    y: float
    floor: int
    room: str
    point: int


class Editor:
    """Its properties show the site with the edits that were applied. Nothing is written until `save`."""

    def __init__(self, path: str | Path, revision: str | None = None) -> None:
        """With a `revision`, a site that has changed since is refused."""
        # The revision is read first. If a writer comes between the two, saving is refused.
        self.revision = revision_of(path)
        self.site = Site.read(path)
        check_is_site(self.site)
        _check_revision(self.site.path, revision)

    @cached_property
    def _opened(self) -> Draft:
        try:
            return _open(self.site)
        finally:
            # Files are read on demand, so a writer since then would otherwise look like damage.
            _check_revision(self.site.path, self.revision)

    @cached_property
    def _draft(self) -> Draft:
        return self._opened

    @property
    def rooms(self) -> tuple[str, ...]:
        return self._draft.rooms

    @property
    def trajectory(self) -> SurveyTrajectory | None:
        return self._draft.trajectory

    @property
    def timeline(self) -> Timeline:
        return self._opened.timeline

    @property
    def goals(self) -> list[Goal]:
        return self._draft.goals

    @property
    def goals_error(self) -> str:
        """Why `goals.csv` cannot be read, if it cannot. `goals` are then the survey's."""
        return self._draft.goals_error

    @property
    def plans(self) -> Mapping[int, FloorPlan]:
        return self._draft.plans

    @property
    def changes(self) -> tuple[str, ...]:
        """A sentence for each change that is not saved."""
        return self._draft.changes

    def moment(self, point: int) -> Moment:
        trajectory, timeline = self._draft.path, self.timeline
        if not 0 <= point < len(trajectory.floors):
            raise InputError(f"the path has the points 0 to {len(trajectory.floors) - 1}, and not {point}")
        number, stamp = timeline.recordings[point], float(timeline.stamps[point])
        name, start = (timeline.names[number], timeline.starts[number]) if number >= 0 else ("", stamp)
        (x, y), room = trajectory.positions[point].tolist(), (*self.rooms, "")[trajectory.rooms[point]]
        return Moment(name, stamp, float(stamp - start), x, y, int(trajectory.floors[point]), room, point)

    def moment_at(self, x: float, y: float, floor: int = 0) -> Moment:
        """That of the nearest point of the path."""
        if not np.isfinite([x, y]).all() or floor not in self._draft.path.floors:
            raise InputError(f"{self.site.path} has no path near ({x:g}, {y:g}) on floor {floor}")
        return self.moment(int(self._draft.path.nearest(np.array([[x, y]]), floor)[1][0]))

    def apply(self, *edits: Edit | NameFromTable) -> Editor:
        """All of them, or none if one is refused."""
        draft = self._draft
        if edits:
            draft.check_goals()
        for edit in edits:
            draft = edit.applied_to(draft)
        self._draft = draft
        return self

    def save(self, progress: Progress = silently) -> list[str]:
        """Refits what the edits touched, and writes the site. Returns a sentence for each goal that moved."""
        if not self.changes:
            return []
        self._draft.check_goals()
        path, notes = self.site.path, _moved_goals(self._opened, self._draft)
        with locked(path):
            _check_revision(path, self.revision)
            save_draft(self._draft, progress)
            self.revision, self.site = revision_of(path), Site.read(path)
        del self._opened, self._draft
        return notes


def revision_of(path: str | Path) -> str:
    """It changes whenever the site does: the manifest holds the checksums of all files but the goals."""
    files = (Path(path) / MANIFEST_FILE, Path(path) / GOALS_FILE)
    return checksum(b"\0".join(file.read_bytes() if file.is_file() else b"" for file in files))[:16]


def can_undo_save(path: str | Path) -> bool:
    return previous_version(Path(path).resolve()) is not None


def undo_save(path: str | Path, revision: str | None = None, allow_untrusted: bool = False) -> None:
    """Brings back the version before the last save or survey. A second call undoes the first."""
    version_to_restore(Path(path))  # Before the lock, which would make the folders of a mistyped path.
    with locked(Path(path)):
        _check_revision(Path(path), revision)
        restore_site(Path(path), allow_untrusted, [GOALS_FILE])


def _check_revision(path: Path, revision: str | None) -> None:
    if revision is not None and revision != revision_of(path):
        raise ConflictError(f"{path} was changed by someone else since you opened it: open it again")


def _open(site: Site) -> Draft:
    """A list of rooms that was spoilt by hand is mended, as an unsaved change, where the site allows that."""
    written = (site.part(Provenance) or Provenance()).rooms
    try:
        site.check_manifest()
    except SiteError:
        if written is None or not set(site.rooms) <= set(written):
            raise
        mended = _with_rooms(site, written)
        mended.check_manifest()
        return _open(mended).noting(f"Put the surveyed rooms back into {MANIFEST_FILE}")
    # Of rooms with one name, the one that had it first keeps it and its goal. The others are merged into it.
    names, merges = list(site.rooms), []
    for room in dict.fromkeys(site.rooms):
        alike = [at for at, name in enumerate(site.rooms) if name == room]
        for at in sorted(alike, key=lambda at: not (written and written[at] == room))[1:]:
            names[at] = written[at] if written and written[at] not in names else f"{room} ({at + 1})"
            merges.append(Merge(rooms=(names[at],), into=room))
    draft = Draft.of(_with_rooms(site, tuple(names)))
    for merge in merges:
        draft = merge.applied_to(draft)
    return draft


def _with_rooms(site: Site, rooms: tuple[str, ...]) -> Site:
    return replace(site, manifest=site.manifest.model_copy(update={"rooms": rooms}))


def _moved_goals(before: Draft, after: Draft) -> list[str]:
    """A goal that was not placed by hand follows the middle of its room."""
    old = {(after.successors.get(goal.room), goal.floor): goal for goal in before.goals}
    return [
        f"The goal of {goal.room} moved {metres:.1f} m, to ({goal.pose.x:.1f}, {goal.pose.y:.1f})"
        for goal in after.goals
        if not goal.edited
        and (metres := old.get((goal.room, goal.floor), goal).pose.distance_to(goal.pose)) > _NOTED_MOVE_M
    ]
