"""Listens to a robot for a while, as the nodes would, and says what its messages are good for."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from roomfix.core.errors import InputError
from roomfix.core.readings import PendingFrame, Reading
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.checkup import Checkup, examine
from roomfix.io.clock import LEADERS
from roomfix.io.roles import TF_ROLES, Role
from roomfix.ros.diagnostics import Health
from roomfix.ros.frame_node import FrameNode
from roomfix.ros.session import Session
from roomfix.ros.topics import CAMERA_OF


class DoctorNode(FrameNode):
    NAME = "doctor"
    GROUPS = (RobotSettings,)
    frame_health = Health("listening")

    def load(self) -> None:
        self.roles = (*TF_ROLES, *(role for role in LEADERS if role is not Role.REFERENCE), *CAMERA_OF)

    def process(self, reading: Reading) -> None:
        if isinstance(reading, PendingFrame):
            with suppress(InputError):  # The intake has counted it.
                reading.decode(short_side=1)

    def checkup(self) -> Checkup:
        topics = {role: source.subscription.topic_name for role, source in self._sources.items()}
        checkup = examine(self.intake, topics, self.now())
        if unused := self._other_sensors(set(topics.values())):
            checkup.notes.append(f"not listened to, unless named by an option: {', '.join(unused)}")
        return checkup

    def _other_sensors(self, listened: set[str]) -> list[str]:
        kinds = {topic.type_name for role in LEADERS if role in self._sources for topic in self._topics(role)}
        published = self.get_topic_names_and_types()
        return [name for name, types in published if kinds.intersection(types) and name not in listened]


def examine_robot(session: Session, values: Mapping[str, Any], seconds: float) -> Checkup:
    node = session.add(DoctorNode(values))
    end = time.monotonic() + seconds
    session.spin(lambda: time.monotonic() > end)
    node.catch_up()
    return node.checkup()
