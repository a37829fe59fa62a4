"""Where a robot is sent in each room: a point of the survey's path, unless goals.csv names another."""

from __future__ import annotations

import csv
import io
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Ints
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.names import find_room, room_meant
from roomfix.core.neighbours import PointIndex
from roomfix.io.tables.reader import METRES, Row, read_table
from roomfix.io.tables.rooms import AT_LINE_START, as_text, from_text
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.navigation.floor_maps import trajectory_of
from roomfix.site.site import Site

GOALS_FILE = "goals.csv"
"""It is the user's: no checksum covers it, and no survey replaces it."""

_COLUMNS = {"room": ("name", "room name"), "x": (), "y": (), "yaw": ("heading", "theta"), "floor": ()}
_DEGREES = {"deg": 1.0, "degrees": 1.0, "rad": 180 / math.pi, "radians": 180 / math.pi}
_DOOR_CLEARANCE_M = 1.0
_LEAST_POINTS = 10
"""Less of a room on a floor than this is a label that came late, as on leaving a lift."""
_FARTHEST_M, _NEARER_ELSEWHERE_M = 3.0, 1.0

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Goal:
    room: str
    floor: int
    pose: Pose2D
    edited: bool = False

    def __str__(self) -> str:
        x, y, yaw = self.pose
        return f"{self.room}: x {x:.2f} m, y {y:.2f} m, yaw {math.degrees(yaw):.0f}°, floor {self.floor}"


@dataclass(frozen=True)
class Notes:
    room: str
    floor: str
    """Empty for any."""
    cells: Mapping[str, str]


def site_goals(site: Site) -> list[Goal]:
    """One for each room on each floor where it was driven. A row that does not fit the site is refused."""
    if twice := [room for number, room in enumerate(site.rooms) if room in site.rooms[:number]]:
        raise InputError(
            f"two rooms of {site.path} are named {twice[0]}, so its goal is in doubt: "
            "give them different names, or make them one with `roomfix rooms merge`"
        )
    trajectory = trajectory_of(site)
    goals = {(goal.room, goal.floor): goal for goal in surveyed_goals(trajectory, site.rooms)}
    for row in _rows(site):
        if any(map(row.text, ("x", "y", "yaw"))):
            goal = _edited(row, site, list(goals.values()))
            check_in_room(goal, trajectory, site.rooms, row.where)
            goals[goal.room, goal.floor] = goal
    return list(goals.values())


def goal_notes(site: Site, successors: Mapping[str, str]) -> list[Notes]:
    """What the user wrote into further columns of the file, under the rooms' new names."""
    return [
        Notes(successors[room], row.text("floor"), row.others)
        for row in _rows(site)
        if row.others and (room := room_meant(_room_cell(row), site.rooms))
    ]


def goals_named(name: str, site: Site, goals: Sequence[Goal]) -> list[Goal]:
    """A room's goal on each of its floors."""
    room = find_room(name, site.rooms, site.path)
    if not (named := [goal for goal in goals if goal.room == room]):
        raise InputError(f"{room} is known from pictures only: drive there, and survey with --update")
    return named


def surveyed_goals(trajectory: SurveyTrajectory, rooms: Sequence[str]) -> Iterator[Goal]:
    for floor in np.unique(trajectory.floors).tolist():
        here = np.flatnonzero((trajectory.floors == floor) & (trajectory.rooms >= 0))
        for room in np.unique(trajectory.rooms[here]).tolist():
            own = here[trajectory.rooms[here] == room]
            if len(own) >= _LEAST_POINTS or len(own) == np.sum(trajectory.rooms == room):
                yield Goal(rooms[room], floor, _pose_at(trajectory, _middle(trajectory, own, here)))


def goals_template(trajectory: SurveyTrajectory | None, rooms: Sequence[str]) -> dict[str, bytes]:
    """The file, by its name, with a row to fill in for each room. Nothing for a site without goals."""
    if not (trajectory and rooms):
        return {}
    return {GOALS_FILE: goals_table(surveyed_goals(trajectory, rooms))}


def goals_table(goals: Iterable[Goal], notes: Sequence[Notes] = ()) -> bytes:
    """The content of the file. A goal that was not edited has no pose there, so that it follows its room."""
    titles = list(dict.fromkeys(title for one in notes for title in one.cells))
    # After the floor, a note that is a number would read as its decimals.
    rows: list[Sequence[object]] = [("room", "x (m)", "y (m)", "yaw (deg)", *titles, "floor")]
    for goal in goals:
        x, y, yaw = goal.pose
        pose = (f"{x:.3f}", f"{y:.3f}", f"{math.degrees(yaw):.1f}") if goal.edited else ("", "", "")
        own = [one.cells for one in notes if one.room == goal.room and one.floor in ("", str(goal.floor))]
        further = ("; ".join(cells[title] for cells in own if title in cells) for title in titles)
        rows.append((as_text(goal.room, AT_LINE_START), *pose, *further, goal.floor))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def review_goals(site: Site) -> None:
    """After a survey: warns of an edit that no longer fits."""
    if site.rooms and site.has(SurveyTrajectory):
        try:
            site_goals(site)
        except InputError as error:
            logger.warning("%s", error)


def _rows(site: Site) -> list[Row]:
    path = site.path / GOALS_FILE
    return read_table(path, _COLUMNS, ("room", "x", "y")) if path.exists() else []


def _room_cell(row: Row) -> str:
    return from_text(row.text("room"), AT_LINE_START)


def _middle(trajectory: SurveyTrajectory, own: Ints, here: Ints) -> int:
    """The point nearest the room's centre that is clear of its doors, if any is."""
    positions = trajectory.positions[own]
    order = own[np.argsort(np.hypot(*(positions - positions.mean(axis=0)).T))].tolist()
    others = PointIndex(trajectory.positions[np.setdiff1d(here, own)])
    clear = others.nearest(trajectory.positions[order])[0][:, 0] > _DOOR_CLEARANCE_M
    return int(order[clear.argmax()])


def _pose_at(trajectory: SurveyTrajectory, point: int) -> Pose2D:
    """It faces as the survey drove, so the camera knows the view."""
    steps = np.diff(trajectory.positions[max(point - 2, 0) : point + 3], axis=0)
    east, north = steps[np.hypot(*steps.T) < 2 * SPACING_M].sum(axis=0).tolist()
    x, y = trajectory.positions[point].tolist()
    return Pose2D(x, y, math.atan2(north, east))


def _edited(row: Row, site: Site, goals: Sequence[Goal]) -> Goal:
    try:
        named = goals_named(_room_cell(row), site, goals)
    except InputError as error:
        raise InputError(f"{row.where}: {error}") from None
    fitting = [goal for goal in named if not row.text("floor") or goal.floor == row.number("floor")]
    if len(fitting) != 1:
        floors = " or ".join(str(goal.floor) for goal in named)
        raise InputError(f"{row.where}: the floor of {named[0].room} must be {floors}")
    room, floor, (x, y, yaw) = fitting[0].room, fitting[0].floor, fitting[0].pose
    if fitting[0].edited:
        raise InputError(f"{row.where}: {room} has a goal in an earlier row")
    if row.text("x") or row.text("y"):
        x, y = row.number("x", METRES), row.number("y", METRES)
    if row.text("yaw"):
        yaw = wrap(math.radians(row.number("yaw", _DEGREES)))
    return Goal(room, floor, Pose2D(x, y, yaw), edited=True)


def check_in_room(goal: Goal, trajectory: SurveyTrajectory, rooms: Sequence[str], where: str) -> None:
    """A new survey may have another frame, in which an old goal lies anywhere."""
    distances = np.hypot(*(trajectory.positions - goal.pose[:2]).T)
    here = trajectory.floors == goal.floor
    own = distances[here & (trajectory.rooms == rooms.index(goal.room))].min()
    if own > min(distances[here].min() + _NEARER_ELSEWHERE_M, _FARTHEST_M):
        raise InputError(
            f"{where}: that is not in {goal.room}, but {own:.1f} m from where the survey drove in it: "
            "mend x and y, or empty them"
        )
