"""The edits, as values that JSON validates into. Each turns a draft into the next, or raises InputError."""

from __future__ import annotations

import io
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from roomfix.core.arrays import Bools
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.track import as_complex
from roomfix.editing.draft import Draft, valid_name
from roomfix.editing.selection import Point, points_during, points_inside, points_on_floor, with_other_passes
from roomfix.io.tables.drives import Span, read_room_times
from roomfix.maps.trajectory import SPACING_M
from roomfix.navigation.goals import Goal, check_in_room
from roomfix.site.plans import FloorPlan

_MOST_PLAN_PIXELS = 40_000_000
_LEAST_APART_M, _LEAST_APART_PIXELS = 0.5, 10

_Corners: TypeAlias = Annotated[tuple[Point, ...], Field(max_length=1000)]


class _Edit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Rename(_Edit):
    kind: Literal["rename"] = "rename"
    room: str
    name: str

    def applied_to(self, draft: Draft) -> Draft:
        room, name = draft.room(self.room), valid_name(self.name)
        if (other := draft.room_or_new(name)) in draft.rooms and other != room:
            raise InputError(f"there is a room named {other} already: choose another name, or merge the two")
        return draft if name == room else draft.renamed({room: name}).noting(f"Renamed {room} to {name}")


class Merge(_Edit):
    """The goal of `into`, or else of the first room, stays where it is."""

    kind: Literal["merge"] = "merge"
    rooms: tuple[str, ...]
    into: str

    def applied_to(self, draft: Draft) -> Draft:
        into = draft.room_or_new(self.into)
        rooms = list(dict.fromkeys([into] * (into in draft.rooms) + [*map(draft.room, self.rooms)]))
        if len(rooms) < 2:
            raise InputError("a merge needs two different rooms")
        goals = {goal.floor: goal for room in reversed(rooms) for goal in draft.goals if goal.room == room}
        pinned = [replace(goal, edited=True) for goal in goals.values()]
        draft = draft.with_goals(lambda goal: goal.room not in rooms, pinned)
        others = ", ".join(room for room in rooms if room != into)
        return draft.renamed(dict.fromkeys(rooms, into)).noting(f"Merged {others} into {into}")


class Remove(_Edit):
    """The room's path and its views stay in the map, without a name."""

    kind: Literal["remove"] = "remove"
    room: str

    def applied_to(self, draft: Draft) -> Draft:
        room = draft.room(self.room)
        return draft.renamed({room: ""}).noting(f"Removed {room}")


class NamePoints(_Edit):
    """Names the path between two of its points, and other passes over the same ground. "" is no name."""

    kind: Literal["points"] = "points"
    name: str
    first: int
    last: int

    def applied_to(self, draft: Draft) -> Draft:
        (first, last), points = sorted((self.first, self.last)), np.arange(len(draft.path.floors))
        if first < 0 or last >= len(points):
            raise InputError(f"the path has the points 0 to {len(points) - 1}, and not {first} to {last}")
        return _named(draft, self.name, with_other_passes(draft.path, (points >= first) & (points <= last)))


class NameStretch(_Edit):
    """The same by seconds since a recording's start. It also names the frames of a video."""

    kind: Literal["stretch"] = "stretch"
    name: str
    start: float
    end: float
    recording: str = ""
    """It may be left out if the site has only one."""

    def applied_to(self, draft: Draft) -> Draft:
        if self.end <= self.start:
            raise InputError(f"the stretch starts at {self.start:g} s, so it cannot end at {self.end:g} s")
        span = self._span(draft)
        points, frames = points_during(draft, span, span.start + self.start, span.start + self.end)
        if not (points.any() or frames.any()):
            raise InputError(
                f"the site holds nothing of {span.name} from {self.start:g} to {self.end:g} s: "
                f"that recording lasts {span.end - span.start:.0f} s"
            )
        return _named(draft, self.name, points, frames)

    def _span(self, draft: Draft) -> Span:
        timeline, path = draft.timeline, draft.site.path
        numbers = [at for at, name in enumerate(timeline.names) if self.recording in ("", name)]
        if not (listed := ", ".join(dict.fromkeys(timeline.names))):
            raise InputError(
                f"{path} was made from photos, which have no times: move them to the right room's folder, "
                "and give the folders to `roomfix survey --add`"
            )
        if not numbers:
            raise InputError(f"{path} has no recording {self.recording!r}: it was made from {listed}")
        if len({timeline.names[at] for at in numbers}) > 1:
            raise InputError(f"{path} was made from several recordings, so name one: {listed}")
        name, starts, ends = timeline.names[numbers[0]], timeline.starts[numbers], timeline.ends[numbers]
        if np.ptp(starts) >= 1 or not ends.all():
            raise InputError(f"{path} does not say which part of its path is {name}: name an area instead")
        return Span(name, float(starts[0]), float(ends.max()))


class NameFromTable(_Edit):
    """Names the stretches of a table as `survey --rooms` takes it. It reads a file, so it is no `Edit`."""

    path: Path

    def applied_to(self, draft: Draft) -> Draft:
        timeline = draft.timeline
        listed = zip(timeline.names, timeline.starts.tolist(), timeline.ends.tolist(), strict=True)
        spans = list(
            {(name, round(start)): Span(name, start, end) for name, start, end in listed if end}.values()
        )
        if not spans:
            raise InputError(
                f"{draft.site.path} does not say when its rooms were recorded: name areas instead"
            )
        stretches = [
            (label.room, spans[at], label.stamp, end)
            for at, labels in read_room_times(self.path, spans).items()
            for label, end in zip(
                labels, [*(one.stamp for one in labels[1:]), spans[at].end + 1], strict=True
            )
        ]
        # Rows without a name come first, so that they take none from another pass over the same ground.
        for room, span, start, end in sorted(stretches, key=lambda stretch: bool(stretch[0])):
            points, frames = points_during(draft, span, start, end)
            if points.any() or frames.any():
                draft = _named(draft, room, points, frames)
        return draft


class NameArea(_Edit):
    """Names all of the path inside a polygon. "" is no name."""

    kind: Literal["area"] = "area"
    name: str
    floor: int = 0
    polygon: _Corners

    def applied_to(self, draft: Draft) -> Draft:
        if not (points := points_inside(draft, self.floor, self.polygon)).any():
            raise InputError("the survey's path does not pass through that area")
        return _named(draft, self.name, points)


class Split(_Edit):
    """Gives another name to the part of a room inside a polygon, or to the left of a line of two points."""

    kind: Literal["split"] = "split"
    room: str
    name: str
    floor: int = 0
    polygon: _Corners

    def applied_to(self, draft: Draft) -> Draft:
        room, name, trajectory = draft.room(self.room), draft.room_or_new(self.name), draft.path
        if name == room:
            raise InputError(f"the part that is split off {room} needs another name")
        if len(self.polygon) == 2:
            start, end = as_complex(np.array(self.polygon))
            left = ((as_complex(trajectory.positions) - start) * np.conj(end - start)).imag > 0
            part = left & points_on_floor(draft, self.floor)
        else:
            part = points_inside(draft, self.floor, self.polygon)
        own = trajectory.rooms == draft.rooms.index(room)
        if not ((own & part).any() and (own & ~part).any()):
            raise InputError(f"that does not divide {room}: all of its path is on one side")
        return _named(draft, name, own & part)


class MoveGoal(_Edit):
    kind: Literal["goal"] = "goal"
    room: str
    floor: int = 0
    x: float
    y: float
    yaw: float | None = None
    """Radians. None keeps the goal's."""

    def applied_to(self, draft: Draft) -> Draft:
        old = _goal(draft, self.room, self.floor)
        pose = Pose2D(self.x, self.y, old.pose.yaw if self.yaw is None else wrap(self.yaw))
        new = replace(old, pose=pose, edited=True)
        check_in_room(new, draft.path, draft.rooms, f"the goal at ({self.x:.1f}, {self.y:.1f})")
        return draft.with_goals(lambda goal: goal != old, [new]).noting(f"Moved the goal of {new}")


class ResetGoal(_Edit):
    """The goal goes back to the middle of its room."""

    kind: Literal["reset_goal"] = "reset_goal"
    room: str
    floor: int = 0

    def applied_to(self, draft: Draft) -> Draft:
        old = _goal(draft, self.room, self.floor)
        return draft.with_goals(lambda goal: goal != old).noting(f"Reset the goal of {old.room}")


class PlacePlan(_Edit):
    """Scales and turns a floor plan so that two of its pixels lie on two points of the map."""

    model_config = ConfigDict(val_json_bytes="base64", ser_json_bytes="base64")

    kind: Literal["plan"] = "plan"
    floor: int = 0
    pixels: tuple[Point, Point]
    """Column and row."""
    points: tuple[Point, Point]
    picture: bytes | None = Field(None, repr=False)
    """A PNG or a JPEG. None moves the plan that the floor has."""

    def applied_to(self, draft: Draft) -> Draft:
        points_on_floor(draft, self.floor)
        plan = _stored_plan(draft, self.floor) if self.picture is None else _read_plan(self.picture)
        # Rows count downwards, and y upwards.
        pixels, points = as_complex(np.array(self.pixels)).conj(), as_complex(np.array(self.points))
        if abs(pixels[1] - pixels[0]) < _LEAST_APART_PIXELS or abs(points[1] - points[0]) < _LEAST_APART_M:
            raise InputError("the two points are too close to set the plan's scale: choose them far apart")
        factor = (points[1] - points[0]) / (pixels[1] - pixels[0])
        columns = np.array([factor, -1j * factor, points[0] - factor * pixels[0]])
        plan = replace(plan, transform=np.array([columns.real, columns.imag]))
        change = f"Placed the plan of floor {self.floor}, at {1 / abs(factor):.1f} pixels a metre"
        return replace(draft, plans={**draft.plans, self.floor: plan}).noting(change)


class RemovePlan(_Edit):
    kind: Literal["remove_plan"] = "remove_plan"
    floor: int = 0

    def applied_to(self, draft: Draft) -> Draft:
        _stored_plan(draft, self.floor)
        plans = {floor: plan for floor, plan in draft.plans.items() if floor != self.floor}
        return replace(draft, plans=plans).noting(f"Removed the plan of floor {self.floor}")


Edit: TypeAlias = Annotated[
    Rename
    | Merge
    | Remove
    | NamePoints
    | NameStretch
    | NameArea
    | Split
    | MoveGoal
    | ResetGoal
    | PlacePlan
    | RemovePlan,
    Field(discriminator="kind"),
]


def _named(draft: Draft, name: str, points: Bools, frames: Bools | None = None) -> Draft:
    room = draft.room_or_new(name) if name.strip() else ""
    what = f"{points.sum() * SPACING_M:.1f} m of the path"
    if frames is not None and not points.any():
        what = f"{frames.sum()} views"
    change = f"Assigned {what} to {room}" if room else f"Cleared the name of {what}"
    return draft.noting(change).labelled(room, points, frames)


def _goal(draft: Draft, name: str, floor: int) -> Goal:
    room = draft.room(name)
    for goal in draft.goals:
        if (goal.room, goal.floor) == (room, floor):
            return goal
    raise InputError(f"{room} has no goal on floor {floor}, since the survey did not drive through it there")


def _stored_plan(draft: Draft, floor: int) -> FloorPlan:
    if floor not in draft.plans:
        raise InputError(f"floor {floor} has no floor plan")
    return draft.plans[floor]


@lru_cache(maxsize=2)
def _read_plan(data: bytes) -> FloorPlan:
    """It is encoded anew: upright, as a browser shows it, and without metadata such as a phone's position."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    encoded = io.BytesIO()
    try:
        with Pillow.open(io.BytesIO(data), formats=("PNG", "JPEG")) as given:
            if given.width * given.height > _MOST_PLAN_PIXELS:
                raise InputError(f"a floor plan may have {_MOST_PLAN_PIXELS // 10**6} megapixels: shrink it")
            kind, mode = ("PNG", "RGBA") if given.format == "PNG" else ("JPEG", "RGB")
            picture = ImageOps.exif_transpose(given).convert(mode)
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        raise InputError("the floor plan cannot be read: it must be a whole PNG or JPEG") from None
    picture.info.clear()
    picture.save(encoded, kind, quality=90)
    return FloorPlan(encoded.getvalue(), picture.width, picture.height, np.eye(2, 3))
