"""Hears the rangers as any other node would: for the terminal, and for the files of `localize`."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile
from roomfix_msgs.msg import LaserReading

from roomfix.core.ranges import RangeReading
from roomfix.laser.drawing import describe
from roomfix.ros.laser_messages import READINGS, reading_from

_QUIET = 2.0  # seconds between two lines about one head


class LaserListener(Node):
    def __init__(self, say: Callable[[str], None], record: Callable[[RangeReading], None] | None) -> None:
        super().__init__("laser_listener", start_parameter_services=False)
        self._say, self._record = say, record
        self._said: dict[str, RangeReading] = {}
        self.create_subscription(
            LaserReading, READINGS, self._hear, QoSProfile(history=HistoryPolicy.KEEP_ALL)
        )

    def _hear(self, message: LaserReading) -> None:
        reading = reading_from(message)
        if self._record:
            self._record(reading)
        last = self._said.get(reading.head)
        if not last or (last.outcome != reading.outcome and abs(reading.stamp - last.stamp) >= _QUIET):
            self._said[reading.head] = reading
            self._say(f"{reading.head:7} {describe(reading)}")
