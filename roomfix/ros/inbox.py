"""A node's subscriptions. Each follows its publisher, and all are read together, in stamp order."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from roomfix.core.readings import Restart
from roomfix.io.fields import Message
from roomfix.ros.topics import Topic

_DEPTH = 1000


@dataclass
class Source:
    topics: Callable[[], Sequence[Topic]]
    """The first that has a publisher is read."""
    convert: Callable[[Message], Sequence[Any]]
    """From a message to what it says: things with a `stamp`."""
    depth: int = _DEPTH
    latched: bool = False
    expected: Any = ReliabilityPolicy.RELIABLE
    """The reliability to subscribe with until a publisher is found."""
    topic: Topic | None = None
    subscription: Any = None


class Inbox:
    def __init__(self, node: Node, sources: Sequence[Source], deliver: Callable[[Any], None]) -> None:
        self._node = node
        self._sources = sources
        self._deliver = deliver
        self.follow_publishers()

    def follow_publishers(self) -> None:
        """Subscribes as reliably as the publishers allow.

        A best-effort reader loses most large images, and a reliable one hears no best-effort publisher.
        """
        for source in self._sources:
            current = source.topic and (source.topic, source.subscription.qos_profile.reliability)
            topics = source.topics()
            kept = current if source.topic in topics else None
            choice = next(self._offers(topics), kept or (topics[0], source.expected))
            if choice != current:
                self._subscribe(source, *choice)

    def read(self, woken_by: Source | None = None, first: Message = None) -> None:
        """Delivers all that waits.

        The executor takes one message a topic in turn, so after a stall slow topics would overtake fast ones.
        """
        batch: list[Any] = []
        for source in self._sources:
            for message in (*([first] if source is woken_by else []), *waiting(source.subscription)):
                for item in source.convert(message):
                    if isinstance(item, Restart):
                        batch.clear()
                        self._deliver(item)
                    else:
                        batch.append(item)
        for item in sorted(batch, key=attrgetter("stamp")):
            self._deliver(item)

    def close(self) -> None:
        for source in self._sources:
            self._node.destroy_subscription(source.subscription)

    def _offers(self, topics: Sequence[Topic]) -> Iterator[tuple[Topic, Any]]:
        for topic in topics:
            offered = {
                publisher.qos_profile.reliability
                for publisher in self._node.get_publishers_info_by_topic(topic.name)
                if publisher.topic_type == topic.type_name
            }
            if ReliabilityPolicy.BEST_EFFORT in offered:
                yield topic, ReliabilityPolicy.BEST_EFFORT
            elif offered:
                yield topic, ReliabilityPolicy.RELIABLE

    def _subscribe(self, source: Source, topic: Topic, reliability: Any) -> None:
        if source.subscription:
            self._node.destroy_subscription(source.subscription)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if source.latched else DurabilityPolicy.VOLATILE
        quality = QoSProfile(depth=source.depth, reliability=reliability, durability=durability)
        source.topic = topic
        source.subscription = self._node.create_subscription(
            topic.type, topic.name, lambda message: self.read(source, message), quality
        )


def waiting(subscription: Any) -> Iterator[Message]:
    """Takes what has arrived, but no more than `_DEPTH` messages, so that a flood cannot hold the thread."""
    for _ in range(_DEPTH):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken[0]
