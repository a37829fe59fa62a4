"""The base class of nodes that read sensors. It validates their messages and reports on /diagnostics."""

from __future__ import annotations

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from roomfix.core.readings import Reading
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import Message
from roomfix.io.messages.tf import TfParser
from roomfix.io.roles import TF_ROLES, Role
from roomfix.io.validation.clock import LEADERS
from roomfix.io.validation.intake import Intake
from roomfix.ros.base.diagnostics import Diagnostics, Health
from roomfix.ros.base.managed import LATCHED, ManagedNode
from roomfix.ros.base.subscriptions import InputTopic, Subscriptions, take_all
from roomfix.ros.base.topics import CAMERA_OF, TfTree, TypedTopic, raw_twin, topics_of

_TICK = 0.5
_REPORT_PERIOD = 1.0
_CLOCK_DISCOVERY = 3.0
"""Seconds after the first message, beyond which no /clock is expected."""
_DEMAND_AFTER = 1.5
"""Seconds without a compressed frame from a camera that is there."""


class SensorNode(ManagedNode):
    """Subclasses list their sensors in `roles`, and get each validated reading in `receive`."""

    roles: tuple[Role, ...] = ()
    """In the order in which they are read: TF first, then the leading clock; a camera before its info."""
    sends_tf = False
    poll_period = 0.05
    """Seconds that a message on a fast topic may wait. A message on any other topic triggers a read."""

    def __init__(self, given: Mapping[str, Any] | None = None, name: str = "") -> None:
        super().__init__(given, name)
        self._clock_due = 0.0
        self._report_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Not on the node's clock, which stands still until simulated time arrives.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK, self._tick, clock=steady)
        self.create_timer(_REPORT_PERIOD, self._report, clock=steady)

    def receive(self, reading: Any) -> None:
        raise NotImplementedError

    def health(self) -> Health:
        raise NotImplementedError

    def robot(self) -> RobotSettings:
        return self.settings(RobotSettings)

    def other_sources(self) -> dict[Role, InputTopic]:
        """Other nodes' results, by the role of the sensor that they come from."""
        return {}

    def tick(self) -> None:
        """Called twice a second while the node is active."""

    def start(self) -> None:
        self._robot = self.robot()
        self._demand: Any = None
        self._silent_ticks = 0
        self.intake = Intake(
            self._robot, odometry_from_tf=Role.ODOM in self.roles, namespace=self.get_namespace()
        )
        self.tf = TfTree(self, self.sends_tf)
        heard = [role for role in self.roles if topics_of(role, self._robot)]
        self._sources = {role: self._source(role) for role in heard} | self.other_sources()
        self._diagnostics = Diagnostics(self, self.intake, self._sources, Role.ODOM in self.roles)
        self._inputs = Subscriptions(self, list(self._sources.values()), self.receive, self.poll_period)

    def stop(self) -> None:
        self._inputs.close()
        if self._demand:
            self.destroy_subscription(self._demand)
        self.tf.close()

    def catch_up(self) -> None:
        """Returns when all that has arrived is dealt with, and its faults are named."""
        self._inputs.read()
        self._report()

    def now(self) -> float:
        return float(self.get_clock().now().nanoseconds * 1e-9)

    def on_own_clock(self, role: Role, result: Any) -> list[Any]:
        """Converts the stamp of another node's result to this node's clock, as `Intake.take_result` does."""
        return [] if self._awaits_clock() else self.intake.take_result(role, result, self.now())

    def _source(self, role: Role) -> InputTopic:
        if role in TF_ROLES:
            take = partial(self._take_tf, role, TfParser())
            return InputTopic(partial(self._topics, role), take, latched=role is Role.TF_STATIC, raw=True)
        source = InputTopic(partial(self._topics, role), partial(self.take, role))
        if role in LEADERS or role in CAMERA_OF:
            # It suits every driver, where a reliable start would make ROS warn of some.
            source.expected = ReliabilityPolicy.BEST_EFFORT
        if role in CAMERA_OF.values():
            source.depth = 1
        return source

    def _topics(self, role: Role) -> list[TypedTopic]:
        if role in TF_ROLES:
            return [self.tf.topic(role)]
        camera = self._sources.get(CAMERA_OF[role]) if role in CAMERA_OF else None
        return topics_of(role, self._robot, camera.topic if camera else None)

    def take(self, role: Role, message: Message) -> list[Reading]:
        if role is not Role.TF_STATIC and self._awaits_clock():
            return []
        return self.intake.take(role, message, self.now())

    def _awaits_clock(self) -> bool:
        """Simulated time is zero until /clock is heard, and its leap would put the sensors years apart."""
        if self.now():
            return False
        for subscription in self.subscriptions:
            if subscription.topic_name == "/clock":
                for message in take_all(subscription):
                    subscription.callback(message)
        self._clock_due = self._clock_due or time.monotonic() + _CLOCK_DISCOVERY
        return not self.now() and time.monotonic() < self._clock_due

    def _take_tf(self, role: Role, parse: TfParser, data: bytes) -> list[Reading]:
        if message := parse(data):
            return self.take(role, message)
        self.intake.finding_log.drop(role, "damaged", f"a message on {role.value} is damaged")
        return []

    def _demand_frames(self) -> None:
        """Nao's driver sends compressed frames only while the raw topic has a subscriber.

        It counts any subscriber. This one asks for a durability that no camera offers, so it is sent nothing.
        """
        source = self._sources.get(Role.IMAGE)
        if self._demand or Role.IMAGE in self.intake.finding_log.traffic or not (source and source.topic):
            return
        raw = raw_twin(source.topic)
        self._silent_ticks += bool(raw and self.count_publishers(raw.name))
        if raw and self._silent_ticks > _DEMAND_AFTER / _TICK:
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self._demand = self.create_subscription(
                raw.type, raw.name, lambda _: None, LATCHED, raw=True, event_callbacks=quiet
            )

    def _tick(self) -> None:
        if self.active:
            self._inputs.read()
            self.tf.follow()
            self._inputs.follow_publishers()
            self._inputs.follow_rates()
            self._demand_frames()
            self.tick()

    def _report(self) -> None:
        if self.active:
            self._report_publisher.publish(self._diagnostics.report(self.health(), self.now()))
