"""The `edge` node: a server that recognizes the frames of many robots, in round-robin order."""

from __future__ import annotations

import textwrap
import time
from collections import Counter, OrderedDict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from roomfix_msgs.msg import EdgeAnswer, EdgeRequest

from roomfix.core.errors import InputError
from roomfix.core.readings import Frame
from roomfix.core.results import Sighting
from roomfix.core.settings.edge import EdgeSettings, ServerSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.io.messages.fields import Message
from roomfix.ros.base.diagnostics import Health, health_report
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.edge.messages import (
    NEWEST_ONLY,
    answer_topic,
    from_jpeg,
    request_topic,
    robot_of,
    unpacked,
    view_from,
)
from roomfix.ros.messages import sighting_message
from roomfix.site.site import Site
from roomfix.site.vision import differences, fingerprint
from roomfix.vision.glimpse import Glimpse

_SEARCH_PERIOD = 0.25
_REPORT_PERIOD = 1.0
_ENVELOPE = 4096
_LONGEST_REFUSAL = 300


class RequestHandler:
    """Answers one request. Nothing in a request is trusted."""

    def __init__(self, site: Site, settings: RecognizerSettings) -> None:
        # Frames of several robots arrive in turn, and none may be answered from another's features.
        self._recognizer = site.recognizer(settings.model_copy(update={"skip_unchanged": False}))
        self._fingerprint = fingerprint(site)
        self.site_name = site.path.resolve().name
        transform = self._recognizer.transform
        self._most_bytes = _ENVELOPE + max(self._recognizer.code_size, 3 * transform.width * transform.height)

    def read(self, data: bytes) -> Message:
        """The request, or InputError where there is not even an id to answer to."""
        if len(data) > self._most_bytes:
            raise InputError(f"a request of over {self._most_bytes} bytes")
        return unpacked(data, EdgeRequest)

    def answer(self, request: Message) -> Message:
        try:
            self._check_site(request.site)
            return EdgeAnswer(id=request.id, sighting=sighting_message(self._recognize(request), rooms=()))
        except InputError as error:
            refusal = str(error)
        except Exception as error:
            # Numbers that no camera gives may fail anywhere in a model, and other robots depend on this node.
            refusal = f"a request that cannot be judged ({error!r})"
        return EdgeAnswer(id=request.id, refusal=textwrap.shorten(refusal, _LONGEST_REFUSAL))

    def _check_site(self, theirs: str) -> None:
        if parts := differences(self._fingerprint, theirs):
            raise InputError(
                f"another site than the server's {self.site_name!r}: they differ in {', '.join(parts)}"
            )

    def _recognize(self, request: Message) -> Sighting:
        camera, heading = view_from(request)
        glimpse = Glimpse(0.0, bytes(request.code), heading, camera)
        if request.picture:
            frame = Frame(0.0, from_jpeg(bytes(request.picture), self._recognizer.transform))
            glimpse = replace(glimpse, code=self._recognizer.glimpse(frame).code)
        return self._recognizer.judge(glimpse)


@dataclass
class _Robot:
    requests: Any
    answers: Any
    counts: Counter[str] = field(default_factory=Counter)
    fault: str = ""
    """What was wrong with its last request."""


class EdgeNode(ManagedNode):
    """Each robot has topics of its own and one place in the queue, so none can crowd out another."""

    NAME = "edge"
    GROUPS = (EdgeSettings, ServerSettings, RecognizerSettings)

    def load(self) -> None:
        self._handler = RequestHandler(self.open_site(), self.settings(RecognizerSettings))
        self._server = self.settings(EdgeSettings).edge_name
        self._most_robots = self.settings(ServerSettings).most_robots
        self._reports = self.output(DiagnosticArray, "/diagnostics")

    def start(self) -> None:
        self._robots: dict[str, _Robot] = {}
        self._left_out: list[str] = []
        self._faults: list[str] = []
        self._queue: OrderedDict[str, tuple[float, bytes]] = OrderedDict()
        self._turn = self.create_guard_condition(self._serve_next)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self._routines = [
            self.create_timer(_SEARCH_PERIOD, self._follow_robots, clock=steady),
            self.create_timer(_REPORT_PERIOD, self._report, clock=steady),
        ]

    def stop(self) -> None:
        for timer in self._routines:
            self.destroy_timer(timer)
        for name in list(self._robots):
            self._disconnect(name)
        self.destroy_guard_condition(self._turn)

    def _follow_robots(self) -> None:
        present = {
            name
            for topic, kinds in self.get_topic_names_and_types()
            if "roomfix_msgs/msg/EdgeRequest" in kinds
            and (name := robot_of(self._server, topic))
            and self.count_publishers(topic)
        }
        for name in self._robots.keys() - present:
            self._disconnect(name)
            self.get_logger().info(f"{name} has left")
        new, room = sorted(present - self._robots.keys()), self._most_robots - len(self._robots)
        self._left_out = new[room:]
        for name in new[:room]:
            topic, enqueue = request_topic(self._server, name), partial(self._enqueue, name)
            answers = self.create_publisher(EdgeAnswer, answer_topic(self._server, name), NEWEST_ONLY)
            requests = self.create_subscription(EdgeRequest, topic, enqueue, NEWEST_ONLY, raw=True)
            self._robots[name] = _Robot(requests, answers)
            self.get_logger().info(f"{name} has joined")

    def _disconnect(self, name: str) -> None:
        robot = self._robots.pop(name)
        self._queue.pop(name, None)
        self.destroy_subscription(robot.requests)
        self.destroy_publisher(robot.answers)

    def _enqueue(self, name: str, data: bytes) -> None:
        """A newer request takes the place of one that still waits."""
        self._queue[name] = time.monotonic(), data
        self._turn.trigger()

    def _serve_next(self) -> None:
        """One at a time, so that the executor takes in what has come meanwhile, and its age is known."""
        if not self._queue:
            return
        name, (arrived_at, data) = self._queue.popitem(last=False)
        if self._queue:
            self._turn.trigger()
        robot = self._robots[name]
        try:
            request = self._handler.read(data)
        except InputError as error:
            robot.fault = str(error)
            robot.counts["refused"] += 1
            return
        if time.monotonic() - arrived_at > request.patience:
            robot.fault = "a request that waited too long for its turn"
            robot.counts["too old"] += 1
            return
        answer = self._handler.answer(request)
        robot.answers.publish(answer)
        robot.fault = answer.refusal
        if answer.refusal or request.code or request.picture:
            robot.counts["refused" if answer.refusal else "judged"] += 1

    def _report(self) -> None:
        faults = [f"{name}: turned down {robot.fault}" for name, robot in self._robots.items() if robot.fault]
        if self._left_out:
            faults.append(f"most_robots is {self._most_robots}, which leaves out {', '.join(self._left_out)}")
        for fault in faults:
            if fault not in self._faults:
                self.get_logger().warning(fault)
        self._faults = faults
        figures = {
            name: ", ".join(f"{robot.counts[what]} {what}" for what in ("judged", "refused", "too old"))
            for name, robot in self._robots.items()
        }
        summary = " | ".join([f"robots on {self._handler.site_name}: {len(self._robots)}", *faults])
        now = self.get_clock().now().nanoseconds * 1e-9
        self._reports.publish(health_report(self, Health(summary, not faults, figures), now))
