"""Listens to a robot for a while, as the nodes would, and says what its messages are good for."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from roomfix.core.errors import InputError
from roomfix.core.readings import PendingFrame, Reading
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.diagnosis.checkup import Checkup, examine
from roomfix.diagnosis.contents import Contents
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.io.messages.fields import Message
from roomfix.io.messages.images import EMPTY_PICTURES, decode_image, is_empty
from roomfix.io.roles import TF_ROLES, Role
from roomfix.io.validation.clock import LEADERS
from roomfix.io.validation.intake import Intake
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.frame_node import FrameNode
from roomfix.ros.base.subscriptions import InputTopic, Subscriptions
from roomfix.ros.base.topics import CAMERA_OF, TypedTopic, compressed_twin, raw_twin
from roomfix.ros.session import Session
from roomfix.site.site import Site

_MOST_MESSAGES = 100_000
"""Those that are kept to try remedies on. They span some minutes."""
_SETTLING_S, _TRIAL_S = 1.0, 2.0
"""For a driver to notice that its raw topic has lost its subscriber, and then to send compressed frames."""


class DoctorNode(FrameNode):
    NAME = "doctor"
    GROUPS = (RobotSettings,)
    frame_health = Health("listening")

    def load(self) -> None:
        self.roles = (*TF_ROLES, *(role for role in LEADERS if role is not Role.REFERENCE), *CAMERA_OF)
        self._contents = Contents()
        self._messages: list[tuple[Role, Message, float]] = []

    def take(self, role: Role, message: Message) -> list[Reading]:
        if role not in CAMERA_OF.values() and len(self._messages) < _MOST_MESSAGES:
            self._messages.append((role, message, self.now()))
        return super().take(role, message)

    def process(self, reading: Reading) -> None:
        if isinstance(reading, PendingFrame):
            self._contents.add(reading, reading.stamp)

    @property
    def camera(self) -> TypedTopic | None:
        source = self._sources.get(Role.IMAGE)
        return source.topic if source else None

    def checkup(self, site: Site | None) -> Checkup:
        topics = {role: source.subscription.topic_name for role, source in self._sources.items()}
        checkup = examine(
            self.intake, topics, self.now(), self._contents, self._robot, self._again, site=site
        )
        remarks = list(checkup.remarks)
        if unused := self._other_sensors(set(topics.values())):
            remarks.append(
                Remark(Level.NOTE, f"not listened to, unless named by an option: {', '.join(unused)}")
            )
        if Role.IMAGE in checkup.to_record:
            remarks.append(Remark(Level.UNCHECKED, "image: its direction and delay, which takes a bag"))
        # A survey's room names and reference begin with its drive, and the recorder waits for them.
        later = {Role.ROOM_LABEL: self._robot.room_label_topic or Role.ROOM_LABEL.usual_names[0]}
        later[Role.REFERENCE] = self._robot.reference_topic or NO_TOPIC
        later = {role: self.resolve_topic_name(name) for role, name in later.items() if name != NO_TOPIC}
        return replace(checkup, remarks=remarks, to_record={**checkup.to_record, **later})

    def _again(self, settings: RobotSettings) -> tuple[Intake, Iterator[Reading]]:
        intake = Intake(settings, namespace=self.get_namespace())
        return intake, (reading for heard in self._messages for reading in intake.take(*heard))

    def _other_sensors(self, listened: set[str]) -> list[str]:
        kinds = {topic.type_name for role in LEADERS if role in self._sources for topic in self._topics(role)}
        cameras = {name.removesuffix("/compressed") for name in listened}
        return [
            name
            for name, types in self.get_topic_names_and_types()
            if kinds.intersection(types) and name.removesuffix("/compressed") not in cameras
        ]


def examine_robot(session: Session, values: Mapping[str, Any], seconds: float, site: Site | None) -> Checkup:
    node = session.add(DoctorNode(values))
    _spin(session, seconds)
    node.catch_up()
    checkup, camera = node.checkup(site), node.camera
    if camera is None or Role.IMAGE not in node.intake.finding_log.traffic:
        return checkup
    raw = raw_twin(camera) or camera
    compressed = compressed_twin(raw)
    if not all(node.count_publishers(topic.name) for topic in (raw, compressed)):
        return checkup
    node.trigger_deactivate()
    obstacle = _obstacle_to_recording(session, node, raw, compressed)
    name = node.resolve_topic_name((raw if obstacle else compressed).name)
    notes = [Remark(Level.NOTE, f"image: record {name}, though it is larger, because {obstacle}")] * bool(
        obstacle
    )
    return replace(
        checkup, remarks=checkup.remarks + notes, to_record={**checkup.to_record, Role.IMAGE: name}
    )


def _obstacle_to_recording(
    session: Session, node: DoctorNode, raw: TypedTopic, compressed: TypedTopic
) -> str:
    """Subscribes to the compressed topic alone, as a recorder would. Empty if that gives pictures."""
    _spin(session, _SETTLING_S)
    messages: list[Message] = []

    def keep(message: Message) -> list[Reading]:
        messages.append(message)
        return []

    recorder = Subscriptions(
        node, [InputTopic(lambda: [compressed], keep, depth=1)], lambda _: None, node.poll_period
    )
    _spin(session, _TRIAL_S)
    recorder.close()
    if session.interrupted:
        return "the compressed topic was not tried before the interruption"
    if not messages:
        return "compressed frames come only while the raw topic has a subscriber"
    if is_empty(messages[-1]):
        return "; ".join(EMPTY_PICTURES)
    try:
        decode_image(messages[-1], short_side=1)
    except InputError as error:
        return str(error)
    if node.count_subscribers(raw.name):
        return "another node reads the raw topic, and some drivers send compressed frames only while one does"
    return ""


def _spin(session: Session, seconds: float) -> None:
    end = time.monotonic() + seconds
    session.spin(lambda: time.monotonic() > end)
