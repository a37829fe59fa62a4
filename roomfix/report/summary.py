"""What a site holds and how good it is. The survey, `roomfix info` and the page all give this verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import Enum
from typing import Any, Protocol

import numpy as np

from roomfix.core.arrays import Ints
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.report.weak_stretches import Location, WeakStretch, weak_stretches
from roomfix.site.parts import SomePart
from roomfix.site.review import FieldTest, Review, RoomTest, Weakness
from roomfix.vision.views import Views


@dataclass(frozen=True)
class VerdictParameters:
    weak_share: float = 0.25
    """A good survey has less of its path passed once or one way. A design choice."""
    featureless_share: float = 0.5
    """Without a camera, the field must tell the place on this much of the path. A design choice."""
    good_accuracy: float = 0.9
    usable_accuracy: float = 0.6
    """Of the rooms of held-out views. Localizing filters over many frames, so it does better than this."""
    fewest_views: int = 5
    """A room with fewer cannot have one held out in each fold of the validation."""


_PARAMETERS = VerdictParameters()
_MOST_NAMED = 3


class Grade(str, Enum):
    """The gravest first."""

    DRIVE_AGAIN = "drive again"
    USABLE = "usable"
    GOOD = "good"


@dataclass(frozen=True)
class Assessment:
    grade: Grade
    reason: str
    """A sentence, without its full stop."""
    advice: str = ""
    place: Location | None = None
    title: str = ""
    """In place of the grade's name, where nothing was driven."""

    def __str__(self) -> str:
        title = self.title or self.grade.value.capitalize()
        return ". ".join(filter(None, [title, self.reason, self.advice])) + "."


@dataclass(frozen=True)
class RoomSummary:
    name: str
    metres: float
    views: int
    floors: tuple[int, ...]
    accuracy: float | None
    """The share of its held-out views that were named right. None if it was not measured."""


@dataclass(frozen=True)
class Summary:
    findings: list[Assessment]
    """The gravest first. There is at least one."""
    weak: list[WeakStretch]
    rooms: list[RoomSummary]
    contents: list[str]
    """A line for the path, the field, the camera and the rooms, as far as the site has them."""

    @property
    def verdict(self) -> Assessment:
        return self.findings[0]

    @property
    def grade(self) -> Grade:
        return self.verdict.grade

    def verdict_lines(self) -> list[str]:
        others = [f"Also: {one.reason}. {one.advice}." for one in self.findings[1:]]
        return [f"Verdict: {self.verdict}", *others]

    def as_json(self) -> dict[str, Any]:
        plain = asdict(self)
        for stretch in plain["weak"]:
            stretch.update(kind=stretch["kind"].name.lower(), points=stretch["points"].round(2).tolist())
        return {"verdict": plain["findings"][0], **plain}


class Surveyed(Protocol):
    """A site, or a survey that is not written yet."""

    @property
    def rooms(self) -> tuple[str, ...]: ...

    @property
    def floors(self) -> tuple[float, ...]: ...

    @property
    def made(self) -> Mapping[str, Any]: ...

    def has(self, kind: type[SomePart]) -> bool: ...

    def part(self, kind: type[SomePart]) -> SomePart | None: ...

    def columns(self, kind: type[SomePart], *names: str) -> list[np.ndarray]: ...


def summarize(site: Surveyed) -> Summary:
    trajectory, review, field_test = site.part(SurveyTrajectory), site.part(Review), site.part(FieldTest)
    view_rooms = site.columns(Views, "rooms")[0] if site.has(Views) else np.zeros(0, int)
    # A list of rooms that was shortened by hand is refused elsewhere. Here it must not hide the rest.
    count = max(
        len(site.rooms), view_rooms.max(initial=-1) + 1, trajectory.rooms.max() + 1 if trajectory else 0
    )
    names = [*site.rooms, *["?"] * (count - len(site.rooms))]
    test = site.part(RoomTest)
    confusion = test.confusion if test and len(test.confusion) == count else np.zeros((count, count), int)
    rooms = _rooms(names, trajectory, view_rooms, confusion)
    weak = weak_stretches(review, trajectory, names) if review else []
    findings: list[Assessment] = []
    if review and trajectory:
        findings += _map_findings(review, weak)
        if not len(view_rooms):
            findings += _field_findings(review, field_test, weak, trajectory)
        findings += _coverage_findings(weak, trajectory)
    if len(view_rooms):
        thinned = len(view_rooms) >= site.made.get("camera", {}).get("most_views", np.inf)
        findings += _view_findings(rooms, thinned)
        findings += _confusion_findings(rooms, confusion, trajectory)
    findings += _format_findings(site)
    findings.sort(key=lambda finding: list(Grade).index(finding.grade))
    contents = _contents(site, trajectory, review, field_test, len(view_rooms))
    contents.append(_rooms_line(names))
    return Summary(findings or [_good(trajectory, field_test, confusion)], weak, rooms, contents)


def _map_findings(review: Review, weak: Sequence[WeakStretch]) -> Iterator[Assessment]:
    loose = [stretch for stretch in weak if stretch.kind is Weakness.LOOSE]
    for doubt in review.doubts:
        reason, _, advice = doubt.partition("cannot be trusted: ")
        reason = f"The drive {reason}cannot be trusted" if advice else doubt
        yield Assessment(
            Grade.DRIVE_AGAIN, reason, advice[:1].upper() + advice[1:], loose[0].place if loose else None
        )
    if review.unplaced:
        reason = f"The map lacks {_listed(review.unplaced)}, which could not be joined to it"
        yield Assessment(
            Grade.DRIVE_AGAIN, reason, "Record a bag that overlaps both, or give it a --floor of its own"
        )
    if loose:
        advice = "Record a bag that links it to a sound part, and survey again with all the bags"
        yield _about(loose, Grade.USABLE, "may be misplaced, since too few loops close there", advice)


def _field_findings(
    review: Review, test: FieldTest | None, weak: Sequence[WeakStretch], trajectory: SurveyTrajectory
) -> Iterator[Assessment]:
    """For a site without a camera, where the field alone must find the robot."""
    for gap in review.field_gaps:
        reason, _, advice = gap.rpartition(": ")
        yield Assessment(Grade.DRIVE_AGAIN, reason, advice[:1].upper() + advice[1:])
    if featureless := [stretch for stretch in weak if stretch.kind is Weakness.FEATURELESS]:
        mostly = _length(featureless) > _PARAMETERS.featureless_share * trajectory.length
        advice = "Another pass will not help: survey with a camera, or give robots there a start pose"
        what = "has a field that is too even, or repeats itself, for a robot to find itself"
        yield _about(featureless, Grade.DRIVE_AGAIN if mostly else Grade.USABLE, what, advice)
    if test and not test.tried:
        reason = "No pass is long enough to test whether a robot will find itself"
        yield Assessment(Grade.USABLE, reason, "Check with `roomfix localize` on another recording")
    elif test and test.found < test.tried:
        reason = f"By the field, a robot found itself on {test.found} of {test.tried} test stretches"
        advice = "Drive more passes, or survey with a camera. Until then, give robots a start pose"
        yield Assessment(Grade.DRIVE_AGAIN if test.is_poor else Grade.USABLE, reason, advice)
    elif test and not test.flawless:
        reason = "The survey is too short to be sure that a robot will find itself"
        yield Assessment(
            Grade.USABLE, reason, "Drive more passes, or check with `roomfix localize` on another bag"
        )


def _coverage_findings(weak: Sequence[WeakStretch], trajectory: SurveyTrajectory) -> Iterator[Assessment]:
    thin = [stretch for stretch in weak if stretch.kind in (Weakness.ONE_PASS, Weakness.ONE_WAY)]
    if _length(thin) > _PARAMETERS.weak_share * trajectory.length:
        what = " or ".join(dict.fromkeys(stretch.reason for stretch in thin))
        yield _about(
            thin,
            Grade.USABLE,
            f"was {what}",
            "Drive it the other way, and give that bag to `roomfix survey --update`",
        )


def _view_findings(rooms: Sequence[RoomSummary], thinned: bool) -> Iterator[Assessment]:
    if few := [room.name for room in rooms if room.views < _PARAMETERS.fewest_views]:
        reason = f"The camera has fewer than {_PARAMETERS.fewest_views} views of {_listed(few)}"
        if thinned:
            advice = "Survey again with a higher --most-views, which dropped the others"
        else:
            advice = "Add more pictures with `roomfix survey --add`"
        yield Assessment(Grade.USABLE, reason, advice)


def _confusion_findings(
    rooms: Sequence[RoomSummary], confusion: Ints, trajectory: SurveyTrajectory | None
) -> Iterator[Assessment]:
    # Where there is a pose, it tells the room, and the picture counts only until the robot has one.
    enough = _PARAMETERS.usable_accuracy if trajectory else _PARAMETERS.good_accuracy
    if not confusion.any() or (accuracy := confusion.trace() / confusion.sum()) >= enough:
        return
    mistakes = np.triu(confusion + confusion.T, 1)
    first, second = divmod(int(mistakes.argmax()), len(mistakes))
    reason = (
        f"The camera names the room in only {accuracy:.0%} of held-out views, "
        f"and most often confuses {rooms[first].name} with {rooms[second].name}"
    )
    place = None
    if trajectory and len(own := np.flatnonzero(trajectory.rooms == first)):
        x, y = trajectory.positions[own[len(own) // 2]].tolist()
        place = Location(x, y, int(trajectory.floors[own[len(own) // 2]]), rooms[first].name)
    advice = (
        "Add pictures of what differs with `roomfix survey --add`, or merge the two if they are one space"
    )
    if accuracy < _PARAMETERS.usable_accuracy and not trajectory:
        yield Assessment(Grade.DRIVE_AGAIN, reason, advice, title="Not yet usable")
    else:
        yield Assessment(Grade.USABLE, reason, advice, place)


def _format_findings(site: Surveyed) -> Iterator[Assessment]:
    """Format 1 stored no tests. An edit or an update raises the format, so it is the parts that tell."""
    lacking = ["the test of its field"] * (site.has(FieldMap) and not site.has(FieldTest))
    lacking += ["the test of its rooms"] * (site.has(Views) and not site.has(RoomTest))
    if lacking and site.has(Views) and site.has(SurveyTrajectory):
        from roomfix.vision.landmarks import LandmarkMap

        lacking += ["the landmarks that refine a camera's pose"] * (not site.has(LandmarkMap))
    if lacking:
        reason = f"The site was surveyed by roomfix 0.1.0, so it lacks {_listed(lacking)}"
        yield Assessment(Grade.USABLE, reason, "It works as it is, and a new survey adds what it lacks")


def _good(trajectory: SurveyTrajectory | None, field_test: FieldTest | None, confusion: Ints) -> Assessment:
    """It claims only what was measured."""
    reasons = ["the path is covered well"] if trajectory else []
    if field_test and field_test.found and not field_test.is_poor:
        reasons.append(f"a robot finds itself after about {field_test.distance:.1f} m")
    if len(confusion) > 1 and confusion.any():
        reasons.append(
            f"the camera names the room in {confusion.trace() / confusion.sum():.0%} of held-out views"
        )
    if not reasons:
        return Assessment(
            Grade.USABLE, "The rooms were not tested", "Try other photos with `roomfix classify`"
        )
    reason = _listed(reasons)
    return Assessment(Grade.GOOD, reason[0].upper() + reason[1:])


def _about(stretches: Sequence[WeakStretch], grade: Grade, what: str, advice: str) -> Assessment:
    place = max(stretches, key=lambda stretch: stretch.length).place
    where = f"around {place}" if len(stretches) == 1 else f"with the longest stretch around {place}"
    return Assessment(grade, f"{_length(stretches):.0f} m of the path, {where}, {what}", advice, place)


def _rooms(
    names: Sequence[str], trajectory: SurveyTrajectory | None, view_rooms: Ints, confusion: Ints
) -> list[RoomSummary]:
    rooms = []
    for number, name in enumerate(names):
        floors = trajectory.floors[trajectory.rooms == number] if trajectory else np.zeros(0, int)
        held = confusion[number].sum()
        accuracy = float(confusion[number, number] / held) if held and len(names) > 1 else None
        metres, views = round(len(floors) * SPACING_M, 1), int((view_rooms == number).sum())
        rooms.append(RoomSummary(name, metres, views, tuple(np.unique(floors).tolist()), accuracy))
    return rooms


def _contents(
    site: Surveyed,
    trajectory: SurveyTrajectory | None,
    review: Review | None,
    field_test: FieldTest | None,
    views: int,
) -> list[str]:
    lines = []
    if trajectory:
        floors = f" on {len(site.floors)} floors" * (len(site.floors) > 1)
        error = review.path_error if review and not review.doubts else 0
        solved = f", solved without a reference to about {error:.2f} m" * bool(error)
        lines.append(f"Path: {trajectory.length:.0f} m{floors}{solved}")
    if site.has(FieldMap):
        lines.append(str(field_test or "Field: mapped"))
    return lines + [f"Camera: {views} views"] * bool(views)


def _rooms_line(names: Sequence[str]) -> str:
    if not names:
        return "Rooms: none. Name them on the page of `roomfix view`, or with `roomfix rooms label`"
    return f"Rooms: {_listed(names, 8)}"


def _length(stretches: Sequence[WeakStretch]) -> float:
    return sum(stretch.length for stretch in stretches)


def _listed(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    *first, last = [*names[:most], f"{len(names) - most} more"] if len(names) > most + 1 else names
    return f"{', '.join(first)} and {last}" if first else last
