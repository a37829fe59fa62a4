"""Plays a bag's sensor topics, under the names that the nodes listen to."""

from __future__ import annotations

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.settings.node import OutputSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag, deserialize
from roomfix.io.messages.fields import frame_name
from roomfix.io.messages.tf import TF_TYPE, TfParser
from roomfix.io.recording import describe_topics
from roomfix.io.roles import Role, find_topics
from roomfix.io.validation.clock import LEADERS
from roomfix.ros.base.sensor_node import SensorNode
from roomfix.ros.base.topics import topics_of
from roomfix.ros.listener import Listener
from roomfix.ros.messages import time_message
from roomfix.ros.run import Estimates, watch
from roomfix.ros.session import Session

_CLOCK_PERIOD = 0.05
_LONGEST_PAUSE = 1.0
_LONGEST_CATCH_UP = 0.1
_DEPTH = 200
_STEP = 25
_LAST_MESSAGES = 0.3
"""Seconds for what the nodes said last to reach the listener."""


@dataclass(frozen=True)
class Playback:
    bag: Bag
    speed: float
    progress: Progress


class Player(Node):
    def __init__(
        self, bag: Bag, listeners: Sequence[tuple[RobotSettings, Sequence[Role]]], map_frame: str
    ) -> None:
        """`listeners` has each node's settings and the roles that it hears. Only those are played."""
        super().__init__("player", start_parameter_services=False)
        self._bag, self._map_frame = bag, map_frame
        self._parse_tf = TfParser()
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1)
        self._outputs: dict[str, Any] = {}
        self._awaited: list[tuple[Any, int]] = []
        heard = [
            (robot, *pair)
            for robot, roles in listeners
            for pair in find_topics(bag.topics, robot, roles).items()
        ]
        if not any(role in LEADERS for _, role, _ in heard):
            raise InputError(f"{bag.path} has no sensor that this site can use: {describe_topics(bag.path)}")
        counts = Counter(recorded for _, _, recorded in heard)
        for recorded, (robot, role) in {recorded: (robot, role) for robot, role, recorded in heard}.items():
            fitting = [topic for topic in topics_of(role, robot) if topic.type_name == recorded.type]
            if not fitting:
                raise InputError(f"{bag.path}: live nodes take no {recorded.type} on {recorded.name}")
            durability = (
                DurabilityPolicy.TRANSIENT_LOCAL if role is Role.TF_STATIC else DurabilityPolicy.VOLATILE
            )
            quality = QoSProfile(depth=_DEPTH, durability=durability)
            self._outputs[recorded.name] = self.create_publisher(fitting[0].type, fitting[0].name, quality)
            self._awaited.append((self._outputs[recorded.name], counts[recorded]))

    def is_heard(self) -> bool:
        return all(self._reliable_readers(publisher) >= count for publisher, count in self._awaited)

    def play(self, speed: float, stopped: Callable[[], bool], progress: Progress = silently) -> None:
        """Returns when all is delivered or `stopped`, which is asked before each message and may wait."""
        total = sum(self._bag.topics[name].count for name in self._outputs)
        due, last_time, clock_time = time.monotonic(), math.inf, -math.inf
        for topic, bag_time, data in progress(
            self._bag.raw(self._outputs), f"Playing {self._bag.name}", total
        ):
            pause = min(max(bag_time - last_time, 0) / speed, _LONGEST_PAUSE)
            due, last_time = max(due + pause, time.monotonic() - _LONGEST_CATCH_UP), bag_time
            time.sleep(max(due - time.monotonic(), 0))
            if stopped():
                return
            if abs(bag_time - clock_time) >= _CLOCK_PERIOD:
                clock_time = bag_time
                self._clock_publisher.publish(Clock(clock=time_message(bag_time)))
            if sound := self._playable(bytes(data), topic.type):
                self._outputs[topic.name].publish(sound)
        for publisher in self._outputs.values():
            publisher.wait_for_all_acked(Duration(seconds=5))

    def _reliable_readers(self, publisher: Any) -> int:
        known = self.get_subscriptions_info_by_topic(publisher.topic)
        reliable = sum(reader.qos_profile.reliability == ReliabilityPolicy.RELIABLE for reader in known)
        return int(min(reliable, publisher.get_subscription_count()))

    def _playable(self, data: bytes, type_name: str) -> bytes | TFMessage | None:
        """None for a damaged message. A recorded localizer's transform would compete with ours."""
        if type_name != TF_TYPE:
            return None if deserialize(data, type_name) is None else data
        if not (parsed := self._parse_tf(data)):
            return None
        if all(parent != self._map_frame for parent, _ in parsed.frames):
            return data
        transforms = deserialize_message(data, TFMessage).transforms
        return TFMessage(
            transforms=[t for t in transforms if frame_name(t.header.frame_id) != self._map_frame]
        )


def play(session: Session, nodes: Sequence[SensorNode], listener: Listener, how: Playback) -> Estimates:
    """Like `watch` while a bag is played, until the nodes have dealt with its last message."""
    listeners = [(node.robot(), node.roles) for node in nodes]
    player = session.add(Player(how.bag, listeners, nodes[-1].settings(OutputSettings).map_frame))
    yield from watch(session, listener, player.is_heard)
    stop = Event()
    with ThreadPoolExecutor(1) as thread:
        playing = thread.submit(player.play, how.speed, _keeping_step(session, stop), how.progress)
        try:
            yield from watch(session, listener, playing.done)
        finally:
            stop.set()
        playing.result()
    for node in nodes:
        node.catch_up()
    end = time.monotonic() + _LAST_MESSAGES
    yield from watch(session, listener, lambda: time.monotonic() > end)
    session.read_all()
    yield from listener.estimates()


def _keeping_step(session: Session, stop: Event) -> Callable[[], bool]:
    """Says whether to stop playing, and first holds the bag back while it is `_STEP` messages ahead.

    So at any speed only frames are skipped, and no queue overflows.
    """
    played, caught_up = itertools.count(1), Event()

    def read() -> None:
        session.read_all()
        caught_up.set()

    def stopped() -> bool:
        if next(played) % _STEP == 0:
            caught_up.clear()
            session.soon(read)
            while not (caught_up.wait(0.1) or stop.is_set()):
                pass
        return stop.is_set()

    return stopped
