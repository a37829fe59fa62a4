"""A node's subscriptions. Each follows its publisher, and all are read together, in stamp order."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile
from operator import attrgetter
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from roomfix.core.readings import Restart
from roomfix.io.messages.fields import Message
from roomfix.ros.base.topics import TypedTopic

_DEPTH = 1000
_POLLED_FROM = 1.5
"""Messages of all topics in one period of polling. With fewer, polling would save no wake."""
_RARE = 0.3
"""Messages of one topic in that period. A rarer one, such as a sighting, always wakes the node."""
_SHORTEST_COUNT = 0.2  # seconds


class _PollingGroup(ReentrantCallbackGroup):
    """Keeps a fast topic from waking the executor, which costs ten times as much as a message's work."""

    def __init__(self) -> None:
        super().__init__()
        self.heard = 0
        self.polled = False

    def can_execute(self, entity: Any) -> bool:
        return not self.polled


class _Handover:
    """Make before break: a subscription is read until its successor on the same topic hears something.

    A publisher sends nothing to a subscription that it has not discovered yet, which may take a second.
    """

    def __init__(self, previous: Any, wake: Callable[[], None]) -> None:
        self.previous, self.succeeded = previous, False
        self._wake = wake
        self._unread: list[Message] = []
        self._delivered: deque[str] = deque(maxlen=_DEPTH)
        previous.callback = self._hear

    def merge(self, successors: list[Message]) -> list[Message]:
        """The messages of both, each once. They are compared as text, since NaN equals nothing."""
        unread, self._unread = self._unread, []
        earlier = [] if self.succeeded else [*unread, *take_all(self.previous)]
        self.succeeded |= bool(successors)
        self._delivered.extend(map(repr, earlier))
        fresh = list(dropwhile(lambda message: repr(message) in self._delivered, successors))
        if fresh:
            self._delivered.clear()
        return earlier + fresh

    @property
    def finished(self) -> bool:
        return self.succeeded and not self._delivered

    def _hear(self, message: Message) -> None:
        self._unread.append(message)
        self._wake()


@dataclass
class InputTopic:
    topics: Callable[[], Sequence[TypedTopic]]
    """The first that has a publisher is read."""
    convert: Callable[[Message], Sequence[Any]]
    """From a message to what it says: things with a `stamp`."""
    depth: int = _DEPTH
    latched: bool = False
    raw: bool = False
    """`convert` takes the message's bytes."""
    expected: Any = ReliabilityPolicy.RELIABLE
    """The reliability to subscribe with until a publisher is found."""
    topic: TypedTopic | None = None
    subscription: Any = None
    handover: _Handover | None = None
    group: _PollingGroup = field(default_factory=_PollingGroup)


class Subscriptions:
    def __init__(
        self, node: Node, sources: Sequence[InputTopic], deliver: Callable[[Any], None], period: float
    ) -> None:
        """Where several messages come in `period` seconds, they are read that often, not as they arrive."""
        self._node = node
        self._sources = sources
        self._deliver = deliver
        self._period, self._counted_since = period, time.monotonic()
        self._poll = node.create_timer(period, self.read, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._poll.cancel()
        self.follow_publishers()

    def follow_rates(self) -> None:
        """Chooses the topics to poll. Never one whose queue would lose messages by it, as a camera's."""
        now = time.monotonic()
        if (seconds := now - self._counted_since) < _SHORTEST_COUNT:
            return
        self._counted_since, periods = now, seconds / self._period
        busy = sum(source.group.heard for source in self._sources) > _POLLED_FROM * periods
        for source in self._sources:
            source.group.polled = busy and source.depth == _DEPTH and source.group.heard > _RARE * periods
            source.group.heard = 0
        if any(source.group.polled for source in self._sources):
            self._poll.reset()
        else:
            self._poll.cancel()

    def follow_publishers(self) -> None:
        """Subscribes as reliably as the publishers allow.

        A best-effort reader loses most large images, and a reliable one hears no best-effort publisher.
        """
        for source in self._sources:
            if source.handover and source.handover.finished:
                self._end_handover(source)
            current = source.topic and (source.topic, source.subscription.qos_profile.reliability)
            topics = source.topics()
            kept = current if source.topic in topics else None
            choice = next(self._offers(topics), kept or (topics[0], source.expected))
            if choice != current:
                self._subscribe(source, *choice)

    def read(self, woken_by: InputTopic | None = None, first: Message = None) -> None:
        """Delivers all that waits.

        The executor takes one message a topic in turn, so after a stall slow topics would overtake fast ones.
        """
        if not self._poll.is_canceled():
            self._poll.reset()
        batch: list[Any] = []
        for source in self._sources:
            messages = [*([first] if source is woken_by else []), *take_all(source.subscription)]
            for message in source.handover.merge(messages) if source.handover else messages:
                source.group.heard += 1
                for item in source.convert(message):
                    if isinstance(item, Restart):
                        batch.clear()
                        self._deliver(item)
                    else:
                        batch.append(item)
        for item in sorted(batch, key=attrgetter("stamp")):
            self._deliver(item)

    def close(self) -> None:
        self._node.destroy_timer(self._poll)
        for source in self._sources:
            self._end_handover(source)
            self._node.destroy_subscription(source.subscription)

    def _end_handover(self, source: InputTopic) -> None:
        if source.handover:
            self._node.destroy_subscription(source.handover.previous)
            source.handover = None

    def _offers(self, topics: Sequence[TypedTopic]) -> Iterator[tuple[TypedTopic, Any]]:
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

    def _subscribe(self, source: InputTopic, topic: TypedTopic, reliability: Any) -> None:
        self._end_handover(source)
        if topic == source.topic and source.depth == _DEPTH:
            source.handover = _Handover(source.subscription, self.read)
        elif source.subscription:
            self._node.destroy_subscription(source.subscription)
        durability = DurabilityPolicy.TRANSIENT_LOCAL if source.latched else DurabilityPolicy.VOLATILE
        quality = QoSProfile(depth=source.depth, reliability=reliability, durability=durability)
        source.topic = topic
        source.subscription = self._node.create_subscription(
            topic.type,
            topic.name,
            lambda message: self.read(source, message),
            quality,
            callback_group=source.group,
            raw=source.raw,
            # The others follow their publishers, so there is no mismatch for ROS to warn of.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=source.latched),
        )


def take_all(subscription: Any) -> Iterator[Message]:
    """Takes what has arrived, but no more than `_DEPTH` messages, so that a flood cannot hold the thread."""
    for _ in range(_DEPTH):
        with subscription.handle:
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if taken is None:
            return
        yield taken[0]
