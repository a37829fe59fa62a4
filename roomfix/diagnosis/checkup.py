"""Runs all of `doctor`'s checks on a robot's messages, live or from a bag."""

from __future__ import annotations

import heapq
import math
import shlex
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import Frame, PendingFrame, Reading
from roomfix.core.results import UNKNOWN, Estimate
from roomfix.core.settings.groups import fill
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.diagnosis.camera import FrameSampler, check_camera
from roomfix.diagnosis.contents import Contents, uses
from roomfix.diagnosis.crosscheck import ELSEWHERE, commonest_cause, cross_check, problems_among
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.motion import check_motion
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.site import PLACED, TRIAL_M, placed_share
from roomfix.diagnosis.sources import Source, part_of_bag, read_excerpt, whole_bag
from roomfix.io.bags.bag import Bag, Topic
from roomfix.io.recording import describe_topics
from roomfix.io.roles import SENSORS, Role, find_topics
from roomfix.io.validation.findings import Finding
from roomfix.io.validation.intake import Intake
from roomfix.replay import Replay
from roomfix.site.review import FieldTest
from roomfix.site.site import Site
from roomfix.site.vision import has_recognizer

NO_SENSOR = Remark(Level.PROBLEM, "there is no usable camera, magnetometer, IMU or odometry")
_SHORTEST_SEARCH_M = 15.0
_RARE = 0.05
"""The share of an IMU's or a magnetometer's messages that can be dropped without harm."""
_ROUNDS = 3
"""One remedy can uncover the next fault, as the right unit does an IMU that reports -g."""


class Heard(NamedTuple):
    role: Role
    topic: str
    messages: int
    rate: float
    dropped: int

    @property
    def is_usable(self) -> bool:
        return self.dropped < 0.9 * self.messages


@dataclass(frozen=True)
class Checkup:
    heard: list[Heard]
    uses: list[str]
    """What a survey can make of these messages."""
    remarks: list[Remark]
    to_record: Mapping[Role, str]
    """The topics that a recording of this robot needs."""

    def lines(self, level: Level) -> list[str]:
        return [str(remark) for remark in self.remarks if remark.level is level]

    @property
    def problems(self) -> list[str]:
        return self.lines(Level.PROBLEM)

    @property
    def notes(self) -> list[str]:
        return self.lines(Level.NOTE)

    @property
    def settings(self) -> dict[str, Any]:
        """What the robot's file should add."""
        return {name: value for remark in self.remarks for name, value in remark.settings.items()}

    @property
    def record_command(self) -> str:
        """Empty if there is no sensor to record."""
        if self.to_record.keys().isdisjoint(SENSORS):
            return ""
        return shlex.join(["ros2", "bag", "record", "-o", "tour", *dict.fromkeys(self.to_record.values())])


def examine_bag(
    path: Path, robot: RobotSettings, progress: Progress = silently, site: Site | None = None
) -> Checkup:
    """A role without a clear topic does not stop the others."""
    bag, unclear = Bag(path), []
    topics: dict[Role, Topic] = {}
    for role in Role:
        try:
            topics |= find_topics(bag.topics, robot, [role])
        except InputError as error:
            unclear.append(Remark(Level.PROBLEM, f"{role.value}: {error}"))
            robot = robot.model_copy(update={role.setting: NO_TOPIC})
    whole, contents = whole_bag(bag, topics), Contents()
    intake, readings = whole(robot)
    for reading in progress(readings, f"Reading {bag.name}"):
        contents.add(reading, intake.finding_log.now)
    names = {role: topic.name for role, topic in topics.items()}
    part = part_of_bag(path, topics, contents.liveliest)
    checkup = examine(intake, names, intake.finding_log.now, contents, robot, whole, part, site)
    remarks = [Remark(Level.PROBLEM, loss) for loss in bag.losses] + unclear
    remarks += [remark for remark in checkup.remarks if not (unclear and remark == NO_SENSOR)]
    if not checkup.uses and not unclear:
        remarks.append(Remark(Level.NOTE, describe_topics(path)))
    return replace(checkup, remarks=remarks)


def examine(
    intake: Intake,
    topics: Mapping[Role, str],
    now: float,
    contents: Contents,
    robot: RobotSettings,
    whole: Source,
    part: Source | None = None,
    site: Site | None = None,
) -> Checkup:
    """`intake` has heard `topics` until `now`, and `whole` repeats that.

    `part` is the stretch of a recording to cross-check. Without it the robot is live, and has yet to survey.
    """
    traffic, topics = intake.finding_log.traffic, intake.sources(topics)
    heard = [
        Heard(role, topic, traffic[role].count, traffic[role].rate, intake.dropped[role])
        for role, topic in topics.items()
        if role in traffic
    ]
    usable = {one.role for one in heard if one.is_usable}
    remarks, mended = _try_remedies(intake, whole, robot)
    remarks += [
        Remark(Level.PROBLEM, line) for line in intake.rate_monitor.faults(topics, now, True).values()
    ]
    if usable.isdisjoint(SENSORS):
        remarks.append(NO_SENSOR)
    sampler = FrameSampler()
    excerpt = read_excerpt(part or whole, mended, sampler.feed if Role.IMAGE in usable else lambda _: None)
    replay = Replay(site) if site else None
    estimates = _localize(replay, excerpt, sampler.frames) if replay else []
    found = cross_check(excerpt, mended, replay.maps if replay else None, estimates)
    found += check_camera(sampler.frames, check_motion(excerpt, mended)[0], mended)
    if site:
        found.append(_on_site(site, excerpt, estimates, bool(problems_among(found + remarks))))
    field_is_sound = not any(line.startswith(Role.MAG.value) for line in problems_among(found))
    able, reasons = uses(intake, usable, contents, excerpt if part else None, field_is_sound)
    return Checkup(heard, able, remarks + found + reasons, _to_record(heard, remarks, intake))


def _try_remedies(intake: Intake, source: Source, robot: RobotSettings) -> tuple[list[Remark], RobotSettings]:
    """The intake's findings. A setting is offered only if the finding is gone when it is used."""
    remarks: dict[tuple[Role, str], Remark] = {}
    findings = intake.finding_log.findings
    for _ in range(_ROUNDS):
        new = {key: finding for key, finding in findings.items() if key not in remarks}
        remarks |= {key: _remark(finding, intake) for key, finding in new.items()}
        proposals = {
            key: finding.proposal for key, finding in new.items() if finding.serious and finding.proposal
        }
        if not proposals:
            break
        trial = fill(RobotSettings, robot.model_dump() | dict(proposals.values()))
        intake, readings = source(trial)
        deque(readings, maxlen=0)
        findings = intake.finding_log.findings
        for key, (name, _) in proposals.items():
            mends = key not in findings or not findings[key].serious
            settings = {name: getattr(trial, name)} if mends else {}
            remarks[key] = Remark(Level.PROBLEM, str(replace(new[key], remedy="")), settings)
            robot = robot.model_copy(update=settings)
    return list(remarks.values()), robot


def _remark(finding: Finding, intake: Intake) -> Remark:
    fast = intake.finding_log.traffic.get(finding.role) if finding.role in (Role.IMU, Role.MAG) else None
    rare = fast and finding.dropped and finding.count < _RARE * fast.count
    return Remark(Level.PROBLEM if finding.serious and not rare else Level.NOTE, str(finding))


def _localize(replay: Replay, excerpt: Excerpt, frames: Sequence[Frame]) -> list[Estimate]:
    def pending(frame: Frame) -> Reading:
        return PendingFrame(frame.stamp, frame.camera, lambda _: frame.image)

    # The frames that were kept span no more than a trial.
    end = excerpt.stamp_after(TRIAL_M) if replay.maps.views else math.inf
    readings = heapq.merge(excerpt.readings, map(pending, frames), key=attrgetter("stamp"))
    return list(replay.of_readings(one for one in readings if one.stamp <= end))


def _on_site(site: Site, excerpt: Excerpt, estimates: Sequence[Estimate], has_problems: bool) -> Remark:
    if not site.floors and any(estimate.room != UNKNOWN for estimate in estimates):
        return Remark(Level.MEASURED, "site: it has no positions, and its rooms are recognized")
    share = placed_share(estimates, excerpt)
    driven = excerpt.length_until(estimates[-1].stamp if estimates else math.inf)
    text = f"site: the robot is localized for {100 * share:.0f} % of the {driven:.0f} m tried"
    if share >= PLACED:
        return Remark(Level.MEASURED, text)
    if has_problems:
        return Remark(Level.NOTE, f"{text}; mend the problems below, and check again")
    text += f", because {commonest_cause(estimates)}"
    test = site.part(FieldTest) if site.has(FieldTest) else None
    search = max(_SHORTEST_SEARCH_M, 2 * test.distance if test and test.found else 0.0)
    if site.floors and (driven < search or (estimates and estimates[-1].fix)):
        return Remark(Level.NOTE, f"{text}. A search can take {search:.0f} m, so record a longer drive")
    if test and test.is_poor and not has_recognizer(site):
        cause = (
            f"but the site's field map is poor: its own test succeeded on {test.found} of {test.tried} "
            "stretches. Give the robot a start pose, or survey more passes"
        )
        return Remark(Level.PROBLEM, f"{text}. No sensor shows a fault, {cause}")
    return Remark(Level.PROBLEM, f"{text}. No sensor shows a fault, so {ELSEWHERE}")


def _to_record(heard: Sequence[Heard], remarks: Sequence[Remark], intake: Intake) -> dict[Role, str]:
    """Also a sensor that a setting mends. A tree's static half is added where it was missed."""
    mendable = {remark.text.partition(":")[0] for remark in remarks if remark.settings}
    topics = {one.role: one.topic for one in heard if one.is_usable or one.role.value in mendable}
    if (Role.IMAGE, "empty") in intake.finding_log.findings:
        camera = next(one.topic for one in heard if one.role is Role.IMAGE)
        topics[Role.IMAGE] = camera.removesuffix("/compressed")
    if Role.TF in topics and any(kind == "transform" for _, kind in intake.finding_log.findings):
        topics.setdefault(Role.TF_STATIC, f"{topics[Role.TF]}_static")
    return topics
