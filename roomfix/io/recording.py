"""A bag as a stream of readings."""

from __future__ import annotations

import heapq
import itertools
import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from roomfix.core import readings
from roomfix.core.errors import InputError
from roomfix.core.readings import Reading, Restart
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.bags.bag import Bag, Topic, deserialize
from roomfix.io.messages.fields import frame_name
from roomfix.io.messages.samples import sample_from_cdr
from roomfix.io.messages.tf import TF_TYPE, TfParser
from roomfix.io.roles import TF_ROLES, Role, alternatives, candidates, find_topics
from roomfix.io.validation.clock import LEADERS
from roomfix.io.validation.intake import Intake

HORIZON = 2.0
"""Seconds: how late a message may be recorded and still be put in its place."""

logger = logging.getLogger(__name__)


class LaserFrame:
    """Among the kinds, it asks for a laser head's PendingFrames. PendingFrame asks for the room camera's."""


_ROLES_OF: dict[type, tuple[Role, ...]] = {
    readings.Odometry: (Role.ODOM,),
    readings.Imu: (Role.IMU, *TF_ROLES),
    readings.MagneticField: (Role.MAG, *TF_ROLES),
    readings.PendingFrame: (Role.IMAGE, Role.CAMERA_INFO, *TF_ROLES),
    LaserFrame: (Role.LASER_IMAGE, Role.LASER_CAMERA_INFO, *TF_ROLES),
    readings.InitialPose: (Role.INITIAL_POSE,),
    readings.ReferencePose: (Role.REFERENCE,),
    readings.RoomLabel: (Role.ROOM_LABEL,),
}
"""For each type of reading, the role of its own topic, and then those of the other topics that it needs."""
_CARRIED_BY_TF: dict[type, Role] = {readings.Odometry: Role.ODOM, readings.ReferencePose: Role.REFERENCE}
"""The roles that TF can stand in for, by the kind of reading."""


def kinds_in(path: str | Path, settings: RobotSettings) -> set[type]:
    """The kinds of reading that a bag has topics for. No message is read."""
    topics = Bag(path).topics
    kinds = set()
    for kind, (role, *_) in _ROLES_OF.items():
        # A mistyped topic must not pass for a missing sensor: reading that kind lists the right names.
        if candidates(topics, settings, role) or alternatives(topics, settings, role):
            kinds.add(kind)
    if settings.reference_frame and candidates(topics, settings, Role.TF):
        kinds.add(readings.ReferencePose)
    if _odometry_may_be_on_tf(topics, settings):
        kinds.add(readings.Odometry)
    return kinds


def _odometry_may_be_on_tf(topics: Mapping[str, Topic], settings: RobotSettings) -> bool:
    without_topic = settings.odom_topic != NO_TOPIC and not candidates(topics, settings, Role.ODOM)
    return without_topic and len(candidates(topics, settings, Role.TF)) == 1


def intake_for(bag: Bag, settings: RobotSettings, topics: Collection[Role], upright: bool = True) -> Intake:
    """For a pass over the topics of these roles."""
    return Intake(
        settings,
        awaits_tf=any(role in topics for role in TF_ROLES),
        upright=upright,
        odometry_from_tf=_odometry_may_be_on_tf(bag.topics, settings),
    )


def describe_topics(path: str | Path) -> str:
    """What a bag holds, for the message that says what it lacks."""
    topics = Bag(path).topics.values()
    listed = ", ".join(f"{t.name} ({t.count} {t.type.rpartition('/')[2]})" for t in topics)
    return f"its topics are {listed}" if listed else "it has no topics"


def read_readings(path: str | Path, settings: RobotSettings, kinds: Collection[type]) -> Iterator[Reading]:
    """The readings of those kinds by their stamps, and every Restart. What was wrong is logged at the end."""
    bag = Bag(path)
    topics = topics_for(bag, settings, kinds)
    roles = {_ROLES_OF[kind][0] for kind in kinds if kind in _ROLES_OF}
    intake = intake_for(bag, settings, topics, upright=Role.IMU in roles)
    try:
        yield from _in_order(replay(bag, topics, intake, roles))
    finally:
        for finding in intake.findings():
            if finding.role in roles or finding.role in TF_ROLES:
                _log_once(logging.WARNING if finding.serious else logging.DEBUG, bag.path, str(finding))
        sources = intake.sources({role: topic.name for role, topic in topics.items()})
        names = {role: name for role, name in sources.items() if role in roles}
        for fault in intake.rate_monitor.faults(names, intake.finding_log.now, Role.ODOM in roles).values():
            _log_once(logging.WARNING, bag.path, fault)


@lru_cache(maxsize=1024)
def _log_once(level: int, path: Path, finding: str) -> None:
    """A survey passes over each bag several times."""
    logger.log(level, "%s: %s", path, finding)


def topics_for(bag: Bag, settings: RobotSettings, kinds: Collection[type]) -> dict[Role, Topic]:
    """The topic of each role that these kinds need. InputError if that is ambiguous. No message is read."""
    try:
        return _topics_for(bag, settings, kinds)
    except InputError as error:
        raise InputError(f"{bag.path}: {error}") from None


def _topics_for(bag: Bag, settings: RobotSettings, kinds: Collection[type]) -> dict[Role, Topic]:
    roles = [role for kind, needed in _ROLES_OF.items() if kind in kinds for role in needed]
    if readings.ReferencePose in kinds and settings.reference_frame and not settings.reference_topic:
        _refuse_own_map(bag, settings)
        roles += TF_ROLES
    topics = find_topics(bag.topics, settings, roles)
    # The leading sensor joins every pass, so that all passes over a bag agree on its clock.
    helpers = [role for role in LEADERS if len(candidates(bag.topics, settings, role)) == 1]
    joining = helpers[:1]
    if _odometry_may_be_on_tf(bag.topics, settings):
        joining += TF_ROLES
    if Role.MAG in topics and Role.IMU in helpers and any(settings.imu_rotation):
        joining.append(Role.IMU)
    return find_topics(bag.topics, settings, joining) | topics


def _refuse_own_map(bag: Bag, settings: RobotSettings) -> None:
    localized = any(topic.type == "roomfix_msgs/msg/Room" and topic.count for topic in bag.topics.values())
    if localized and frame_name(settings.reference_frame).endswith("map"):
        raise InputError(
            "roomfix ran during this recording, so its map frame is no truth; use --reference-topic"
        )


def replay(
    bag: Bag, topics: Mapping[Role, Topic], intake: Intake, wanted: Collection[Role]
) -> Iterator[Reading]:
    """Passes the topics through the intake as they were recorded. Only `wanted` roles yield readings."""
    roles_of: dict[str, list[Role]] = {}
    for role, topic in topics.items():
        roles_of.setdefault(topic.name, []).append(role)
    stream = bag.raw(roles_of)
    opening = _prime(intake, stream, topics)
    parse_tf = TfParser()
    for topic, time, data in itertools.chain(opening, stream):
        quickly = parse_tf(data) if topic.type == TF_TYPE else sample_from_cdr(data, topic.type)
        message = quickly or deserialize(data, topic.type)
        for role in roles_of[topic.name]:
            if message is None:
                intake.finding_log.hear(role, time)
                intake.finding_log.drop(role, "damaged", f"a message on {topic.name} is damaged")
                continue
            for reading in intake.take(role, message, time):
                if _CARRIED_BY_TF.get(type(reading), role) in wanted or isinstance(reading, Restart):
                    yield reading


def _prime(
    intake: Intake, stream: Iterator[tuple[Topic, float, bytes]], topics: Mapping[Role, Topic]
) -> Iterator[tuple[Topic, float, bytes]]:
    """Shows the intake each sensor's first messages, and returns what was read to find them."""
    unseen = {topics[role].name: role for role in (*LEADERS, *TF_ROLES) if role in topics}
    opening = []
    for topic, time, data in stream:
        opening.append((topic, time, data))
        message = deserialize(data, topic.type) if topic.name in unseen else None
        if message and intake.prime(unseen[topic.name], message, time):
            del unseen[topic.name]
        if not unseen or time - opening[0][1] > HORIZON:
            break
    return iter(opening)


def _in_order(arriving: Iterable[Reading]) -> Iterator[Reading]:
    waiting: list[tuple[float, int, Reading]] = []
    for number, reading in enumerate(arriving):
        if isinstance(reading, Restart):
            yield from (entry[2] for entry in sorted(waiting))
            waiting.clear()
            yield reading
            continue
        heapq.heappush(waiting, (reading.stamp, number, reading))
        while waiting[0][0] < reading.stamp - HORIZON:
            yield heapq.heappop(waiting)[2]
    yield from (entry[2] for entry in sorted(waiting))
