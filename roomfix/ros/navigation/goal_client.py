"""Hands Nav2 a goal on `goal_pose`, and follows it by the action's status, which needs no nav2_msgs."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from roomfix_msgs.msg import Room
from std_msgs.msg import String

from roomfix.core.errors import RoomfixError, SettingsError
from roomfix.core.results import Status
from roomfix.navigation.floor_maps import connects
from roomfix.navigation.goals import Goal
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import fix_from, header, pose_message
from roomfix.ros.navigation.floor_map import MAP, floor_from
from roomfix.ros.session import Session
from roomfix.site.map_files import FREE

_ACTION_NAME = "navigate_to_pose"
_ACTION = f"{_ACTION_NAME}/_action"
_GOAL_STATUS = f"{_ACTION}/status"
_LOCALIZED = (Status.TRACKING.value, Status.COASTING.value)
_ACTIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)
_DISCOVERY = 0.7
"""Seconds for a subscriber that is known here to know of this node too, and for latched topics to arrive."""
_NAV2_STARTUP = 30.0
"""Seconds for a small computer to activate Nav2's servers."""

logger = logging.getLogger(__name__)


class GoalClient:
    def __init__(self, session: Session, namespace: str, timeout: float) -> None:
        try:
            node = Node("goto", namespace=namespace.rstrip("/"), start_parameter_services=False)
        except InvalidNamespaceException:
            raise SettingsError(f"{namespace!r} is no valid namespace") from None
        self._session, self._node, self._timeout = session, session.add(node), timeout
        self._latest: dict[str, Any] = {}
        self._subscribe(String, "status", LATCHED)
        self._subscribe(Room, "room", 1)
        self._subscribe(PoseWithCovarianceStamped, "pose", 1)
        self._subscribe(OccupancyGrid, MAP, LATCHED)
        self._subscribe(GoalStatusArray, _GOAL_STATUS, LATCHED)
        self._goals = node.create_publisher(PoseStamped, "goal_pose", 1)
        self._cancel = node.create_client(CancelGoal, f"{_ACTION}/cancel_goal")
        self._state = node.create_client(GetState, "bt_navigator/get_state")
        self._earlier: set[bytes] = set()
        self._goal_info: Any = None
        node.create_timer(0.05, lambda: None)

    def choose(self, goals: Sequence[Goal]) -> Goal:
        """Of one room's goals, that on the robot's floor."""
        if not self._await(lambda: "status" in self._latest):
            raise RoomfixError(
                f"no localizer answers on {self._name('status')}: start it, or give its --namespace"
            )
        self._await(lambda: not self._is_localized() or self._has_pose())
        if not (self._is_localized() and self._has_pose()):
            status = "lost" if self._is_localized() else self._latest["status"].data
            raise RoomfixError(
                f"the robot is {status}: drive it by hand until it is tracking, or give it an initialpose"
            )
        floor = self._latest["room"].floor
        if not (goal := next((goal for goal in goals if goal.floor == floor), None)):
            raise RoomfixError(
                f"{goals[0].room} is on floor {goals[0].floor}, and the robot on floor {floor}: "
                "take it there first"
            )
        return goal

    def send(self, goal: Goal) -> None:
        """Returns once Nav2 has taken the goal."""
        if not self._await(self._goals.get_subscription_count):
            raise RoomfixError(f"nothing listens on {self._name('goal_pose')}: is Nav2 running?")
        # Anything may listen there, and a node's topics are discovered one by one.
        if not self._await(lambda: self._node.count_publishers(_GOAL_STATUS)):
            raise RoomfixError(f"nothing offers the action {self._name(_ACTION_NAME)}: is Nav2 running?")
        self._await(lambda: False, _DISCOVERY)
        self._await_navigator()
        self.choose([goal])
        self._check_reachable(goal)
        self._earlier = set(self._goal_statuses())
        # A zero stamp means "now" on any robot's clock.
        stamped = header(0, self._latest["pose"].header.frame_id)
        self._goals.publish(PoseStamped(header=stamped, pose=pose_message(goal.pose)))
        # Not to be interrupted: a goal can be cancelled only once its id is known.
        self._spin(self._find_goal_info, self._timeout)
        if not self._find_goal_info():
            raise RoomfixError("Nav2 did not take the goal: is bt_navigator active?")

    def follow(self) -> None:
        """Returns on arrival. If the pose is lost, or on Ctrl-C, the goal is cancelled."""

        def state() -> int:
            known = self._goal_statuses().get(bytes(self._goal_info.goal_id.uuid))
            return int(known.status if known else GoalStatus.STATUS_UNKNOWN)

        def running() -> bool:
            return state() in _ACTIVE and bool(self._node.count_publishers(_GOAL_STATUS))

        self._session.spin(lambda: not (running() and self._is_localized()))
        if running():
            answer = self._cancel.call_async(CancelGoal.Request(goal_info=self._goal_info))
            self._spin(answer.done, self._timeout)
            if not answer.done():
                raise RoomfixError("Nav2 did not answer the request to stop: the robot may still be moving")
            if self._session.interrupted:
                raise KeyboardInterrupt
            raise RoomfixError("the robot lost its pose on the way, so the goal was cancelled")
        if state() != GoalStatus.STATUS_SUCCEEDED:
            raise RoomfixError("Nav2 ended without arriving, or was given another goal: its log says why")

    def _await_navigator(self) -> None:
        """Nav2 starts up only once there is a pose, and until it is active it drops goals without a word."""
        if not self._await(self._state.service_is_ready):
            return
        end = time.monotonic() + max(self._timeout, _NAV2_STARTUP)
        while time.monotonic() < end:
            answer = self._state.call_async(GetState.Request())
            if self._await(answer.done) and answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
                return
            self._await(lambda: False, _DISCOVERY)
        raise RoomfixError("Nav2's bt_navigator has not become active: its log says why")

    def _check_reachable(self, goal: Goal) -> None:
        if MAP not in self._latest:
            return
        floor = floor_from(self._latest[MAP])
        if floor.at(np.array([goal.pose[:2]]))[0] != FREE:
            raise RoomfixError(
                f"the goal of {goal.room} is not free on {self._name(MAP)}: move it in goals.csv, "
                "and check that the robot runs on this site"
            )
        if not connects(floor, fix_from(self._latest["pose"].pose, goal.floor).pose, goal.pose):
            logger.warning("the map has no free way from here: drive the robot onto the survey's path")

    def _has_pose(self) -> bool:
        return {"room", "pose"} <= self._latest.keys() and self._latest["room"].floor != Room.UNKNOWN_FLOOR

    def _is_localized(self) -> bool:
        return self._latest["status"].data in _LOCALIZED

    def _goal_statuses(self) -> dict[bytes, Any]:
        goals = self._latest[_GOAL_STATUS].status_list if _GOAL_STATUS in self._latest else []
        return {bytes(goal.goal_info.goal_id.uuid): goal for goal in goals}

    def _find_goal_info(self) -> bool:
        new = [goal.goal_info for key, goal in self._goal_statuses().items() if key not in self._earlier]
        self._goal_info = max(new, key=lambda info: (info.stamp.sec, info.stamp.nanosec), default=None)
        return self._goal_info is not None

    def _subscribe(self, kind: Any, topic: str, quality: Any) -> None:
        self._node.create_subscription(kind, topic, lambda last: self._latest.update({topic: last}), quality)

    def _name(self, topic: str) -> str:
        return str(self._node.resolve_topic_name(topic))

    def _await(self, condition: Callable[[], Any], seconds: float | None = None) -> bool:
        self._spin(lambda: self._session.interrupted or condition(), seconds or self._timeout)
        if self._session.interrupted:
            raise KeyboardInterrupt
        return bool(condition())

    def _spin(self, until: Callable[[], Any], seconds: float) -> None:
        end = time.monotonic() + seconds
        self._session.finish(lambda: until() or time.monotonic() > end)
