"""The topics that each estimate goes out on."""

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs import msg as navigation
from roomfix_msgs.msg import Room
from std_msgs.msg import String

from roomfix.core.readings import Odometry
from roomfix.core.results import Estimate
from roomfix.core.settings.node import OutputSettings
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.messages import fix_message, header, room_message

_NOT_ESTIMATED = (1e6 * np.eye(6)).ravel()


class Outputs:
    def __init__(self, node: ManagedNode, settings: OutputSettings, base_frame: str) -> None:
        self._settings = settings
        self._pose = node.output(PoseWithCovarianceStamped, "pose", depth=100)
        self._odometry = node.output(navigation.Odometry, "odometry")
        self._room = node.output(Room, "room", depth=100)
        self._latched = {name: node.output(String, name, latched=True) for name in ("room_name", "status")}
        self._said: dict[str, str] = {}
        self._base_frame = base_frame or "base_link"

    def follow(self, odometry: Odometry) -> None:
        """The base frame's name comes from the odometry."""
        self._base_frame = odometry.base_frame or self._base_frame

    def publish(self, estimate: Estimate) -> None:
        frame = self._settings.map_frame
        if estimate.fix:
            stamped = {"header": header(estimate.stamp, frame), "pose": fix_message(estimate.fix)}
            self._pose.publish(PoseWithCovarianceStamped(**stamped))
            if self._odometry.get_subscription_count():
                odometry = navigation.Odometry(**stamped, child_frame_id=self._base_frame)
                odometry.twist.covariance = _NOT_ESTIMATED
                self._odometry.publish(odometry)
        self._room.publish(room_message(estimate, frame))
        for topic, text in (("room_name", str(estimate.room)), ("status", estimate.status.value)):
            if self._said.get(topic) != text:
                self._said[topic] = text
                self._latched[topic].publish(String(data=text))
