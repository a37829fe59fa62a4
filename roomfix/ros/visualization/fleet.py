"""Finds every roomfix localizer on the network, and keeps the newest of what each one says."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from action_msgs.srv import CancelGoal
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovariance, PoseWithCovarianceStamped
from rclpy.node import Node
from roomfix_msgs.msg import Room
from std_msgs.msg import String

from roomfix.core.errors import RoomfixError
from roomfix.core.geometry import Pose2D
from roomfix.core.results import UNKNOWN, Fix, Status
from roomfix.io.messages.fields import Message
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import fix_from, header, pose_message

_SEARCH_PERIOD_S = 0.5
_SILENT_S = 3.0
"""The nodes report once a second. After this long without a word, nothing that they said is shown."""


class Report(NamedTuple):
    """One node's entry on /diagnostics."""

    node: str
    fine: bool
    message: str
    values: dict[str, str]
    heard_at: float


class RobotState(NamedTuple):
    status: str
    """A `Status`, or "silent"."""
    room: str
    confidence: float
    fix: Fix | None
    reports: list[Report]


class FleetMember:
    """Other threads may read its `state`."""

    def __init__(self, node: Node, namespace: str, reports: Callable[[], list[Report]]) -> None:
        self._reports, self._prefix = reports, namespace.rstrip("/")
        self._status, self._heard_at = Status.SEARCHING.value, time.monotonic()
        self._room = Room(name=UNKNOWN, floor=Room.UNKNOWN_FLOOR)
        self._pose: Message = None
        node.create_subscription(String, f"{self._prefix}/status", self._hear_status, LATCHED)
        node.create_subscription(Room, f"{self._prefix}/room", self._hear_room, 1)
        node.create_subscription(PoseWithCovarianceStamped, f"{self._prefix}/pose", self._hear_pose, 1)
        self._start = node.create_publisher(PoseWithCovarianceStamped, f"{self._prefix}/initialpose", 1)
        self._cancel = node.create_client(CancelGoal, f"{self._prefix}/navigate_to_pose/_action/cancel_goal")

    def state(self) -> RobotState:
        room, pose, reports = self._room, self._pose, self._reports()
        current = time.monotonic() - self._heard_at < _SILENT_S
        placed = self._status in (Status.TRACKING, Status.COASTING)
        if not current and (placed or not reports):
            return RobotState("silent", UNKNOWN, 0.0, None, reports)
        fix = (
            fix_from(pose.pose, room.floor) if placed and pose and room.floor != Room.UNKNOWN_FLOOR else None
        )
        return RobotState(self._status, room.name, room.confidence, fix, reports)

    def start_at(self, pose: Pose2D, height: float) -> None:
        if not self._start.get_subscription_count():
            raise RoomfixError(f"nothing listens on {self._prefix}/initialpose")
        # A zero stamp means now, on any robot's clock. A zero covariance means the localizer's default.
        stamped = header(0, self._room.header.frame_id or "map")
        self._start.publish(
            PoseWithCovarianceStamped(
                header=stamped, pose=PoseWithCovariance(pose=pose_message(pose, height))
            )
        )

    def cancel_goals(self, answered: Callable[[], None]) -> bool:
        """Asks Nav2 to cancel every goal, whoever sent it. False if there is no Nav2 to ask."""
        if ready := self._cancel.service_is_ready():
            self._cancel.call_async(CancelGoal.Request()).add_done_callback(lambda _: answered())
        return bool(ready)

    def _hear_status(self, status: Message) -> None:
        self._status = status.data

    def _hear_room(self, room: Message) -> None:
        self._room, self._heard_at = room, time.monotonic()

    def _hear_pose(self, pose: Message) -> None:
        self._pose = pose


class Fleet(Node):
    def __init__(self) -> None:
        super().__init__("view", start_parameter_services=False)
        self.robots: dict[str, FleetMember] = {}
        """By namespace. It is replaced and never changed, so other threads may read it."""
        self._reports: dict[tuple[str, str], Report] = {}
        self.create_subscription(DiagnosticArray, "/diagnostics", self._hear_reports, 100)
        self.create_timer(_SEARCH_PERIOD_S, self._search)

    def reports_of(self, namespace: str) -> list[Report]:
        fresh = time.monotonic() - _SILENT_S
        known = sorted(self._reports.copy().items())
        return [report for (own, _), report in known if own == namespace and report.heard_at > fresh]

    def _search(self) -> None:
        for topic, types in self.get_topic_names_and_types():
            prefix, _, name = topic.rpartition("/")
            namespace = prefix or "/"
            is_localizer = (
                name == "room" and "roomfix_msgs/msg/Room" in types and self.count_publishers(topic)
            )
            if is_localizer and namespace not in self.robots:
                robot = FleetMember(self, namespace, partial(self.reports_of, namespace))
                self.robots = self.robots | {namespace: robot}

    def _hear_reports(self, reports: Message) -> None:
        for status in reports.status:
            if (node := status.name.removeprefix("roomfix: ")) != status.name:
                fine, values = (
                    status.level == DiagnosticStatus.OK,
                    {one.key: one.value for one in status.values},
                )
                self._reports[status.hardware_id, node] = Report(
                    node, fine, status.message, values, time.monotonic()
                )
