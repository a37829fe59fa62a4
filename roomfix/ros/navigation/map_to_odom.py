"""The transform from the map to the odometry frame (REP-105), computed and dated as AMCL does it."""

import math
from collections import deque

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Odometry
from roomfix.core.results import Estimate
from roomfix.core.settings.node import OutputSettings
from roomfix.io.messages.tf_odometry import DISCOVERY, Chain
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.ros.base.topics import TfTree
from roomfix.ros.messages import transform_message

_PERIOD = 0.04
"""Seconds between transforms, which is a little under the period of Nav2's controller at 20 Hz."""
_MOST_WAITING = 1000
"""Estimates: 5 s of them at the highest `rate`. TF that is later than that counts as on another clock."""
_SAME_INSTANT = 1e-3
"""Seconds. Stamps that were equal differ by rounding once a clock's offset is added."""


class MapToOdom:
    """Composed with the robot's own transform from the odometry frame to the base, it gives the estimate.

    That transform often differs from the odometry topic: robot_localization may own it while the topic holds
    the raw wheels. So the topic stands in only where TF has no such transform.
    """

    def __init__(self, settings: OutputSettings, intake: Intake, tf: TfTree) -> None:
        self._settings, self._intake, self._tf = settings, intake, tf
        self._topic_frame = ""
        self._sent_at = -math.inf
        self._waiting: deque[tuple[float, Pose2D]] = deque(maxlen=_MOST_WAITING)
        """The stamp and pose of each estimate that TF has not reached yet."""
        self._by_tf: Pose2D | None = None
        self._by_topic: Pose2D | None = None

    def follow(self, odometry: Odometry) -> None:
        self._topic_frame = odometry.frame
        if odometry.jumped:
            self._forget()

    def update(self, estimate: Estimate) -> None:
        if estimate.fix:
            self._waiting.append((estimate.stamp, estimate.fix.pose))
            self._by_topic = estimate.map_to_odom
        else:
            self._forget()
            self._sent_at = -math.inf

    def send(self, stamp: float) -> None:
        """Call it with each reading's stamp, so that the transform stays valid while the robot stands."""
        if stamp < self._sent_at + _PERIOD:
            return
        offset = self._intake.tf_clock_offset
        if chain := self._intake.odometry_chain():
            transform, child = self._compose(chain, offset), chain.odom
        else:
            heard = self._intake.finding_log.traffic.get(Role.ODOM)
            transform = self._by_topic if heard and heard.seconds >= DISCOVERY else None
            child = self._topic_frame
        parent = self._settings.map_frame
        if transform is not None and child != parent:
            self._sent_at = stamp
            ahead = stamp + offset + self._settings.transform_tolerance
            self._tf.publish(transform_message(transform, ahead, parent, child))

    def _compose(self, chain: Chain, offset: float) -> Pose2D | None:
        """From the newest estimate that TF has reached. Until a later one is reached, that result holds."""
        robot, reached = self._intake.tf_odometry, None
        newest = (robot.sent_at or math.inf) - offset + _SAME_INSTANT
        while self._waiting and self._waiting[0][0] <= newest:
            reached = self._waiting.popleft()
        if reached:
            stamp, pose = reached
            self._by_tf = pose.compose(robot.pose_at(chain, stamp + offset).inverse())
        return self._by_tf

    def _forget(self) -> None:
        self._waiting.clear()
        self._by_topic = self._by_tf = None
