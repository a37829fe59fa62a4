"""What a robot's messages are good for, from an intake that has heard them, live or from a bag."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import PendingFrame
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.bag import Bag, Topic
from roomfix.io.intake import Intake
from roomfix.io.recording import describe_topics, intake_for, replay
from roomfix.io.roles import SENSORS, Role, find_topics

_NO_SENSOR = "there is no usable camera, magnetometer, IMU or odometry"


class Heard(NamedTuple):
    role: Role
    topic: str
    messages: int
    rate: float
    dropped: int


@dataclass(frozen=True)
class Checkup:
    heard: list[Heard]
    problems: list[str]
    notes: list[str]
    """Assumptions that usually hold."""
    uses: list[str]
    """What roomfix can do with these messages."""


def examine(intake: Intake, topics: Mapping[Role, str], now: float) -> Checkup:
    """`topics` names what was listened to for each role, until `now`."""
    traffic, findings, topics = intake.ledger.traffic, intake.findings(), intake.sources(topics)
    heard = [
        Heard(role, topic, traffic[role].count, traffic[role].rate, intake.dropped[role])
        for role, topic in topics.items()
        if role in traffic
    ]
    problems = [str(finding) for finding in findings if finding.serious]
    problems += intake.supply.faults(topics, now, needs_motion=True).values()
    usable = {one.role for one in heard if one.dropped < 0.9 * one.messages}
    moves = Role.ODOM in usable or intake.supply.walks
    maps = Role.MAG in usable and (Role.MAG, "normalised") not in intake.ledger.findings
    abilities = {
        "rooms from the camera": Role.IMAGE in usable,
        "pose from the camera": Role.IMAGE in usable,
        "pose from the magnetic field": maps and moves,
        "a compass": Role.MAG in usable and not (maps and moves),
        "motion from odometry" if Role.ODOM in usable else "motion from steps": moves,
        "range from a laser head": Role.LASER_IMAGE in usable,
        "a reference for surveys and scoring": Role.REFERENCE in usable or intake.referenced_by_tf,
        "room names for surveys and scoring": Role.ROOM_LABEL in usable,
    }
    if usable.isdisjoint(SENSORS):
        problems.append(_NO_SENSOR)
    notes = [str(finding) for finding in findings if not finding.serious]
    return Checkup(heard, problems, notes, [use for use, able in abilities.items() if able])


def examine_bag(path: Path, settings: RobotSettings, progress: Progress = silently) -> Checkup:
    """Reads all of it, and decodes each frame. A role without a clear topic does not stop the others."""
    bag, unclear = Bag(path), []
    topics: dict[Role, Topic] = {}
    for role in Role:
        try:
            topics |= find_topics(bag.topics, settings, [role])
        except InputError as error:
            unclear.append(f"{role.value}: {error}")
            settings = settings.model_copy(update={role.setting: NO_TOPIC})
    intake = intake_for(bag, settings, topics)
    for reading in progress(replay(bag, topics, intake, list(Role)), f"Reading {bag.name}"):
        if isinstance(reading, PendingFrame):
            with suppress(InputError):  # The intake has counted it.
                reading.decode(short_side=1)
    checkup = examine(intake, {role: topic.name for role, topic in topics.items()}, intake.ledger.now)
    if unclear and _NO_SENSOR in checkup.problems:
        checkup.problems.remove(_NO_SENSOR)
    checkup.problems[:0] = [*bag.losses, *unclear]
    if not checkup.uses and not unclear:
        checkup.notes.append(describe_topics(path))
    return checkup
