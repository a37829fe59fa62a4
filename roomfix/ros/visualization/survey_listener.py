"""Hears a robot's sensors during a survey drive, and publishes the room labels that the bag records."""

from collections.abc import Callable, Mapping
from typing import Any

from std_msgs.msg import String

from roomfix.core.readings import Reading
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.roles import TF_ROLES, Role
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.frame_node import FrameNode


class SurveyListener(FrameNode):
    NAME = "survey"
    GROUPS = (RobotSettings,)
    roles = (*TF_ROLES, Role.ODOM, Role.IMU, Role.MAG, Role.IMAGE, Role.CAMERA_INFO)
    frame_health = Health("listening")

    def __init__(self, given: Mapping[str, Any], deliver: Callable[[Reading], None]) -> None:
        """`deliver` gets the readings and the labels, on a thread of their own."""
        super().__init__(given)
        self._deliver = deliver

    def load(self) -> None:
        named = Role.ROOM_LABEL.named_topic(self.robot())
        topic = named if named not in ("", NO_TOPIC) else Role.ROOM_LABEL.usual_names[0]
        self._labels = self.output(String, topic)
        # Labels come back by way of the topic, so those sent from a terminal count too.
        self.create_subscription(String, topic, self._hear_label, 10)

    def process(self, reading: Reading) -> None:
        self._deliver(reading)

    def label(self, room: str) -> None:
        self._labels.publish(String(data=room))

    def topics(self) -> list[str]:
        """Those that a bag of this drive needs."""
        names = [str(source.subscription.topic_name) for source in self._sources.values()]
        return [*filter(self.count_publishers, names), str(self._labels.topic_name)]

    def is_recorded(self) -> bool:
        """Whether anyone else listens to the labels."""
        return bool(self._labels.get_subscription_count() > 1)

    def _hear_label(self, label: String) -> None:
        if self.active:
            for reading in self.take(Role.ROOM_LABEL, label):
                self.receive(reading)
