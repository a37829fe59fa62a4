"""Validates odometry, and integrates the pose for a driver that sends only velocities."""

from __future__ import annotations

import math
from dataclasses import replace

from roomfix.core.geometry import ORIGIN, Pose2D, wrap
from roomfix.core.readings import Odometry
from roomfix.io.messages.fields import INVALID_POSE, Message, planar
from roomfix.io.roles import Role
from roomfix.io.validation.findings import FindingLog
from roomfix.io.validation.sensors import FASTEST_SPIN

_FASTEST_DRIVE = 5.0
"""m/s. No indoor robot is faster."""
_USUAL_DRIVE = 1.0
_STALE_SPIN = 1.0
_GAP = 0.25
_LONGEST_HOLD = 0.5
"""Seconds for which a velocity is taken to hold. It is how long diff_drive_controller holds a command."""
_MISSED_MESSAGES = 2.5
"""An interval this many times the one before has lost messages. It lets a slow driver exceed the hold."""
_TELLING_MOTION = 0.1
"""Metres or radians. A driver that keeps a pose would have reported this much, whatever its resolution."""


class OdometryCheck:
    """Covariances are not read: robots send zeros, or 1.8e308."""

    def __init__(self, finding_log: FindingLog) -> None:
        self._finding_log = finding_log
        self.restart()

    def restart(self, jumped: bool = False) -> None:
        """With `jumped`, the next reading is marked as a jump, as when it comes from another source."""
        self._last: Odometry | None = None
        self._spin = 0.0
        self._jumps_next = jumped
        self._interval = math.inf
        self._had_position = False
        self._integrated = 0.0
        """The motion taken from twists since a message last had a position, in metres plus radians."""

    @property
    def last(self) -> Odometry | None:
        return self._last

    def spin(self, stamp: float) -> float:
        """The latest rate of turn in rad/s, or zero if the odometry has stopped."""
        return self._spin if self._last and abs(stamp - self._last.stamp) < _STALE_SPIN else 0.0

    def of_message(self, message: Message, stamp: float, frame: str, base: str) -> Odometry | None:
        """A nav_msgs/Odometry's pose, or the integral of its twist while its position stays all zeros."""
        position, turn, twist = message.pose.pose.position, message.pose.pose.orientation, message.twist.twist
        has_position = bool(position.x or position.y)
        # An orientation that was never filled in has a w of 1 in ROS 2, and of 0 in ROS 1.
        has_heading = bool(turn.x or turn.y or turn.z)
        found = planar(message) if has_position or has_heading else (ORIGIN, 0.0)
        if found is None:
            self._finding_log.drop(Role.ODOM, "nan", INVALID_POSE)
            return None
        had_position, self._had_position = self._had_position, has_position
        if has_position:
            self._integrated = 0.0
            self._finding_log.retract(Role.ODOM, "twist")
        elif self._last and not had_position:
            moves = twist.linear.x or twist.linear.y or (twist.angular.z and not has_heading)
            if moves or self._integrated:
                return self._of_twist(twist, stamp, self._last, found[0].yaw if has_heading else None)
        return self.of_pose(found[0], stamp, frame, base)

    def of_pose(self, pose: Pose2D, stamp: float, frame: str, base: str) -> Odometry:
        last, jumped, self._jumps_next = self._last, self._jumps_next, False
        if last and (frame != last.frame or _is_jump(last.pose, pose, stamp - last.stamp)):
            self._finding_log.note(Role.ODOM, "jump", "it jumped or was reset, which is taken as no motion")
            jumped = True
        return self._accept(Odometry(stamp, pose, frame, base, jumped))

    def _of_twist(self, twist: Message, stamp: float, last: Odometry, yaw: float | None) -> Odometry | None:
        """Drivers measure a velocity over the interval that ends at its stamp, so it is applied to that."""
        forward, left, spin = twist.linear.x, twist.linear.y, twist.angular.z
        if not (math.hypot(forward, left) <= _FASTEST_DRIVE and abs(spin) <= FASTEST_SPIN):
            self._finding_log.drop(Role.ODOM, "nan twist", "a twist is NaN, or faster than any indoor robot")
            return None
        seconds = stamp - last.stamp
        if seconds > max(_LONGEST_HOLD, _MISSED_MESSAGES * self._interval):
            self._finding_log.note(
                Role.ODOM, "gap", "twists are missing, so the motion in that gap is unknown"
            )
            return self._accept(replace(last, stamp=stamp, jumped=True))
        turn = spin * seconds if yaw is None else wrap(yaw - last.pose.yaw)
        # The midpoint rule: the robot moves along the heading that it has halfway through the turn.
        half_turn = Pose2D(yaw=turn / 2)
        pose = last.pose.compose(half_turn).compose(Pose2D(forward * seconds, left * seconds, turn / 2))
        self._integrated += math.hypot(forward, left) * seconds + (abs(turn) if yaw is None else 0.0)
        if self._integrated > _TELLING_MOTION:
            cause = "its position stays at zero while it moves, so its twist is integrated"
            self._finding_log.note(Role.ODOM, "twist", cause, serious=False)
        return self._accept(Odometry(stamp, pose, last.frame, last.base_frame))

    def _accept(self, odometry: Odometry) -> Odometry:
        if last := self._last:
            self._interval = odometry.stamp - last.stamp
            self._spin = 0.0 if odometry.jumped else wrap(odometry.pose.yaw - last.pose.yaw) / self._interval
        self._last = odometry
        return odometry


def _is_jump(before: Pose2D, after: Pose2D, seconds: float) -> bool:
    distance, turn = before.distance_to(after), abs(wrap(after.yaw - before.yaw))
    # The margins allow for messages that are stamped on arrival, and arrive in bursts.
    if distance > 0.5 + _FASTEST_DRIVE * seconds or turn > 0.7 + FASTEST_SPIN / 2 * seconds:
        return True
    if math.hypot(*after) < 1e-9 and (distance > 0.05 + seconds or turn > 0.05 + 2 * seconds):
        return True
    # A reset during a gap is never seen at zero, only nearer to it than to the last pose.
    return seconds > _GAP and math.hypot(after.x, after.y) < min(_USUAL_DRIVE * seconds, distance - 0.1)
