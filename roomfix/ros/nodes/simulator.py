"""The `simulator` node: a live robot on `cmd_vel`, with its drivers' topics and a /clock."""

from __future__ import annotations

import logging
from importlib import import_module
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import UInt32

from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import time_message
from roomfix.ros.session import Session
from roomfix.sim.drivers import Drivers
from roomfix.sim.live import STEP, LiveRobot
from roomfix.sim.messages import TYPES
from roomfix.sim.publisher import Publisher, Sent
from roomfix.sim.truth import START

_DEPTH = 50
"""Messages: five steps of the fastest sensor."""

logger = logging.getLogger(__name__)


class SimulatorNode(Node):
    def __init__(self, robot: LiveRobot, drivers: Drivers, reference: bool = True) -> None:
        """With `reference`, it also publishes the true pose and room."""
        super().__init__("simulator", namespace=drivers.namespace, start_parameter_services=False)
        self.robot, self._drivers, self._reference = robot, drivers, reference
        self._source = Publisher(robot, drivers)
        self._outputs: dict[str, Any] = {}
        self._time = self.create_publisher(Clock, "/clock", 1)
        self._bumps = self.create_publisher(UInt32, "bumps", LATCHED)
        self._bumps.publish(UInt32())
        self._command_type = TwistStamped if drivers.stamped_cmd_vel else Twist
        self._warned = False
        self.create_subscription(self._command_type, "cmd_vel", self._command, 1)
        self.create_timer(1.0, self._check_commanders)
        for sent in self._source.mounts():
            self._publish(sent)

    def run(self, session: Session, speed: float) -> None:
        """Until interrupted. On a computer that cannot keep up, time passes more slowly."""
        timer = self.create_timer(STEP / speed, self.step)
        session.spin()
        self.destroy_timer(timer)

    def step(self) -> None:
        robot, bumps = self.robot, self.robot.bumps
        robot.advance()
        # Rendering comes first, so that it does not hold back the messages that belong to this time.
        messages = list(self._source.readings(self._reference))
        self._time.publish(Clock(clock=time_message(START + robot.truth.seconds)))
        for sent in messages:
            self._publish(sent)
        if robot.bumps > bumps:
            self._bumps.publish(UInt32(data=robot.bumps))
            logger.warning(
                "bumped into something in %s, at x %.2f m, y %.2f m", robot.room.name, *robot.pose[:2]
            )

    def _publish(self, sent: Sent) -> None:
        kind = sent.message.__msgtype__
        if sent.topic not in self._outputs:
            quality = LATCHED if sent.topic == "tf_static" else _DEPTH
            topic = self._drivers.topic(sent.topic)
            self._outputs[sent.topic] = self.create_publisher(_message_type(kind), topic, quality)
        self._outputs[sent.topic].publish(bytes(TYPES.serialize_cdr(sent.message, kind)))

    def _command(self, message: Any) -> None:
        twist = message.twist if self._drivers.stamped_cmd_vel else message
        self.robot.command(twist.linear.x, twist.linear.y, twist.angular.z)

    def _check_commanders(self) -> None:
        """ROS connects no publisher of another type, and says nothing about it."""
        own = self._command_type.__name__
        sent = {each.topic_type.rpartition("/")[2] for each in self.get_publishers_info_by_topic("cmd_vel")}
        if (others := sent - {own}) and not self._warned:
            logger.warning(
                "cmd_vel carries %s, but this robot takes %s: change the sender, or give --%sstamped-cmd-vel",
                others.pop(),
                own,
                "no-" * self._drivers.stamped_cmd_vel,
            )
            self._warned = True


def _message_type(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)
