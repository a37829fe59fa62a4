"""All that edits can change in a site, held in memory. Each operation returns a new draft."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.errors import InputError
from roomfix.core.names import check_rooms, find_room, name_key, room_meant, room_name
from roomfix.core.results import UNKNOWN
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import Goal, check_in_room, site_goals, surveyed_goals
from roomfix.site.plans import FloorPlan, read_plans
from roomfix.site.provenance import Provenance
from roomfix.site.site import Site
from roomfix.site.timeline import Timeline, recordings_of_views, timeline_of
from roomfix.vision.views import Views


@dataclass(frozen=True)
class ViewLabels:
    """One row for each of the site's views, without its features."""

    rooms: Ints
    points: Ints
    """The nearest point of the path, or -1 for a view without a pose."""
    recordings: np.ndarray
    """Its recording's name."""
    stamps: Floats
    """NaN for a photo."""

    @classmethod
    def of(cls, site: Site, trajectory: SurveyTrajectory | None) -> ViewLabels:
        if not site.has(Views):
            return cls(np.zeros(0, int), np.zeros(0, int), np.zeros(0, str), np.zeros(0))
        rooms, poses, floors, names, stamps = site.columns(
            Views, "rooms", "poses", "floors", "names", "stamps"
        )
        points, placed = np.full(len(rooms), -1), np.isfinite(poses[:, 0])
        if trajectory:
            points[placed] = trajectory.nearest(poses[placed, :2], floors[placed])[1]
        return cls(rooms, points, recordings_of_views(names), stamps)


@dataclass(frozen=True)
class Draft:
    site: Site
    """As it was before the edits."""
    rooms: tuple[str, ...]
    trajectory: SurveyTrajectory | None
    views: ViewLabels
    edited_goals: tuple[Goal, ...]
    plans: Mapping[int, FloorPlan]
    rooms_by_label: Mapping[str, str]
    """The present name for every name that a room has had, or "" if it was removed."""
    successors: Mapping[str, str]
    """The same for the rooms of `site`. It differs where a former name was given to another room."""
    relabelled: frozenset[tuple[str, str]]
    """As in `Provenance`."""
    read_timeline: Callable[[], Timeline]
    goals_error: str
    """Why `goals.csv` cannot be read. The site can then be shown, but saving would lose that file's rows."""
    changes: tuple[str, ...] = ()

    @classmethod
    def of(cls, site: Site) -> Draft:
        trajectory, provenance = site.part(SurveyTrajectory), site.part(Provenance) or Provenance()
        try:
            goals, error = site_goals(site) if trajectory else [], ""
        except InputError as refusal:
            goals, error = [], str(refusal)
        return cls(
            site,
            site.rooms,
            trajectory,
            ViewLabels.of(site, trajectory),
            tuple(goal for goal in goals if goal.edited),
            read_plans(site),
            provenance.rooms_by_label(site.rooms),
            {room: room for room in site.rooms},
            frozenset(provenance.relabelled(site.rooms)),
            cache(partial(timeline_of, site)),
            error,
        )

    def check_goals(self) -> None:
        if self.goals_error:
            raise InputError(self.goals_error)

    @property
    def timeline(self) -> Timeline:
        return self.read_timeline()

    @cached_property
    def goals(self) -> list[Goal]:
        edited = {(goal.room, goal.floor): goal for goal in self.edited_goals}
        surveyed = surveyed_goals(self.trajectory, self.rooms) if self.trajectory else ()
        return [edited.get((goal.room, goal.floor), goal) for goal in surveyed]

    @property
    def path(self) -> SurveyTrajectory:
        if not self.trajectory:
            raise InputError(f"{self.site.path} has no path, since it was surveyed from pictures alone")
        return self.trajectory

    def room(self, name: str) -> str:
        return find_room(name, self.rooms, self.site.path)

    def room_or_new(self, name: str) -> str:
        return room_meant(name, self.rooms) or valid_name(name)

    def noting(self, change: str) -> Draft:
        return replace(self, changes=(*self.changes, change))

    def renamed(self, names: Mapping[str, str]) -> Draft:
        """Renames rooms. Those that get one name are merged, and those that get "" are removed."""

        def new(room: str) -> str:
            return names.get(room, room)

        rooms = tuple(filter(None, dict.fromkeys(map(new, self.rooms))))
        numbers = np.array([*(rooms.index(new(room)) if new(room) else -1 for room in self.rooms), -1])
        pairs = ((new(first), new(second)) for first, second in self.relabelled)
        return replace(
            self,
            rooms=rooms,
            trajectory=self.trajectory and replace(self.trajectory, rooms=numbers[self.trajectory.rooms]),
            views=replace(self.views, rooms=numbers[self.views.rooms]),
            edited_goals=tuple(
                replace(one, room=new(one.room)) for one in self.edited_goals if new(one.room)
            ),
            rooms_by_label={label: new(room) for label, room in self.rooms_by_label.items()}
            | {room: room for room in rooms},
            successors={room: new(successor) for room, successor in self.successors.items()},
            relabelled=frozenset(pair for pair in pairs if all(pair) and pair[0] != pair[1]),
        )

    def labelled(self, name: str, points: Bools, unplaced_views: Bools | None = None) -> Draft:
        """Gives points of the path, and the views taken there, to a room. A room left with nothing goes."""
        rooms = (*self.rooms, name) if name and name not in self.rooms else self.rooms
        check_rooms(rooms)
        number = rooms.index(name) if name else -1
        views = np.append(points, False)[self.views.points]
        if unplaced_views is not None:
            views |= unplaced_views
        before = self.trajectory.rooms if self.trajectory else np.zeros(0, int)
        after, view_rooms = np.where(points, number, before), np.where(views, number, self.views.rooms)
        shrunk = {
            rooms[room] for room in {*before[points].tolist(), *self.views.rooms[views].tolist()} - {-1}
        }
        shrunk.discard(name)
        # A label that was allowed in a room that shrinks is allowed in the part that it loses.
        sources = shrunk | {first for first, second in self.relabelled if second in shrunk}
        draft = replace(
            self,
            rooms=rooms,
            trajectory=self.trajectory and replace(self.trajectory, rooms=after),
            views=replace(self.views, rooms=view_rooms),
            relabelled=self.relabelled | {(source, name) for source in sources - {name} if name},
        )
        left = {rooms[room] for room in {*after.tolist(), *view_rooms.tolist()} - {-1}}
        draft = draft.renamed(dict.fromkeys(shrunk - left, ""))
        for room in sorted(shrunk - left):
            draft = draft.noting(f"Removed {room}, of which nothing was left")
        return draft._without_stranded_goals()

    def with_goals(self, kept: Callable[[Goal], bool], added: Sequence[Goal] = ()) -> Draft:
        return replace(self, edited_goals=(*filter(kept, self.edited_goals), *added))

    def _without_stranded_goals(self) -> Draft:
        fitting = [goal for goal in self.edited_goals if goal in self.goals and self._holds(goal)]
        draft = self.with_goals(lambda goal: goal in fitting)
        for goal in self.edited_goals:
            if goal not in fitting:
                draft = draft.noting(f"Reset the goal of {goal.room}, which was no longer in that room")
        return draft

    def _holds(self, goal: Goal) -> bool:
        try:
            check_in_room(goal, self.path, self.rooms, "")
        except InputError:
            return False
        return True


def valid_name(text: str) -> str:
    if not (name := room_name(text)):
        raise InputError("a room needs a name")
    if name_key(name) == UNKNOWN:
        raise InputError(f'no room may be called "{UNKNOWN}": that is the answer for a view of none of them')
    check_rooms([name])
    return name
