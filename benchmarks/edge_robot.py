"""An imitated robot for benchmarks/edge.py: what it sends, what it hears, and what it should have heard."""

import math
import time
from bisect import bisect_left
from collections import Counter
from dataclasses import replace

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from roomfix_msgs.msg import EdgeRequest, Room, Sighting

from roomfix.core.readings import Imu, MagneticField, PendingFrame, Restart
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import stamp_of
from roomfix.io.roles import Role, find_topics
from roomfix.io.validation.intake import Intake
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.base.topics import topics_of
from roomfix.ros.edge.messages import request_topic
from roomfix.ros.messages import sighting_from, time_message

ROLES = (Role.TF_STATIC, Role.ODOM, Role.IMU, Role.MAG, Role.CAMERA_INFO, Role.IMAGE)
APART = 20.0
"""Seconds of the bag between two robots, so that an answer to the wrong one would show."""


class Robot:
    """Plays the bag round and round, stamped now. Its newest picture is repeated at the camera's rate."""

    def __init__(self, node, number, bag, rate):
        self.name, self.figures = f"/robot{number}", {}
        self._publishers, self._sent, roles = {}, [], {}
        for role, topic in find_topics(bag.topics, RobotSettings(), ROLES).items():
            kind = next(
                each.type for each in topics_of(role, RobotSettings()) if each.type_name == topic.type
            )
            quality = LATCHED if role is Role.TF_STATIC else 100
            self._publishers[role] = node.create_publisher(kind, self.name + topic.name, quality)
            roles[topic.name] = role
        recorded = [(at, roles[topic.name], bytes(data)) for topic, at, data in bag.raw(roles)]
        self._newest = {role: data for _, role, data in reversed(recorded)}
        self._recorded = [(at - recorded[0][0], *rest) for at, *rest in recorded]
        self._length = self._recorded[-1][0] + 0.05
        self._next = bisect_left(self._recorded, (APART * number % self._recorded[-1][0],))
        self._begun, self._period, self._frame_due = None, 1 / rate, 0.0
        self._publish(Role.TF_STATIC, time.time())
        self.sightings = _listen(node, Sighting, f"{self.name}/sighting")
        self.rooms = _listen(node, Room, f"{self.name}/room")
        self._requests = _listen(node, EdgeRequest, request_topic("edge", self.name))

    def play(self):
        now = time.time()
        self._begun = self._begun or now - self._recorded[self._next][0]
        while (due := self._begun + self._recorded[self._next][0]) <= now:
            _, role, data = self._recorded[self._next]
            self._newest[role] = data
            if role in (Role.ODOM, Role.IMU, Role.MAG):
                self._publish(role, due)
            self._next = (self._next + 1) % len(self._recorded)
            self._begun += self._length * (self._next == 0)
        if now >= self._frame_due:
            self._frame_due = max(self._frame_due + self._period, now + 0.8 * self._period)
            self._publish(Role.CAMERA_INFO, now)
            self._publish(Role.IMAGE, now)

    def compare(self, recognizer, begin, end):
        """Counts how the sightings of that time agree with those of a recognizer without ROS."""
        heard = {
            stamp_of(message): sighting_from(message) for at, message in self.sightings if begin < at < end
        }
        intake, counts = Intake(RobotSettings()), Counter()
        recognizer.feed(Restart(0.0))
        for reading in (reading for sent in self._sent for reading in intake.take(*sent)):
            if isinstance(reading, Imu | MagneticField):
                recognizer.feed(reading)
            elif isinstance(reading, PendingFrame) and reading.stamp in heard:
                glimpse = recognizer.glimpse(reading.decode(recognizer.short_side))
                counts[self._agreement(recognizer, glimpse, heard[reading.stamp])] += 1
        return counts

    def _agreement(self, recognizer, glimpse, remote):
        local = recognizer.judge(glimpse)
        if _equal(local, remote):
            return "equal in every number"
        # On a busy computer a frame may overtake a compass reading, in any placement.
        for heading in (asked.heading for _, asked in self._requests if bytes(asked.code) == glimpse.code):
            heading = None if math.isnan(heading) else heading
            if _equal(recognizer.judge(replace(glimpse, heading=heading)), remote):
                return "equal with the heading that the robot had"
        return "in the same room" if local.room == remote.room else "in another room"

    def _publish(self, role, stamp):
        message = deserialize_message(self._newest[role], self._publishers[role].msg_type)
        if role is not Role.TF_STATIC:
            message.header.stamp = time_message(stamp)
        self._publishers[role].publish(message)
        self._sent.append((role, message, stamp))


def _listen(node, kind, topic):
    """Times of arrival, with the messages. Best effort, which hears every kind of publisher."""
    heard, quality = [], QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
    node.create_subscription(kind, topic, lambda message: heard.append((time.time(), message)), quality)
    return heard


def _equal(one, other):
    return replace(one, scores=one.scores.tolist()) == replace(other, scores=other.scores.tolist())
