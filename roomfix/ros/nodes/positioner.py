"""The `positioner` node: from two laser heads' readings to x and y in a rectangular room."""

from collections.abc import Mapping
from typing import Any

from rclpy.clock import Clock, ClockType
from roomfix_msgs.msg import LaserReading, RoomPosition

from roomfix.core.errors import SettingsError
from roomfix.core.settings.laser import LaserSettings
from roomfix.laser.position import Positioner
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.laser_messages import READINGS, reading_from
from roomfix.ros.messages import header

_WAKE_PERIOD = 0.5


class PositionerNode(ManagedNode):
    NAME = "positioner"
    GROUPS = (LaserSettings,)

    def __init__(self, given: Mapping[str, Any] | None = None) -> None:
        super().__init__(given)
        # With no timer and no readings, nothing would wake the process to end on Ctrl-C.
        self.create_timer(_WAKE_PERIOD, lambda: None, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def load(self) -> None:
        self._size = self.settings(LaserSettings).room_size
        if not self._size:
            raise SettingsError("give the room's size: --ros-args -p room_size:=[X,Y]")
        self._positions = self.output(RoomPosition, "laser/position")

    def start(self) -> None:
        self._positioner = Positioner(self._size)
        self._readings = self.create_subscription(LaserReading, READINGS, self._hear, 100)

    def stop(self) -> None:
        self.destroy_subscription(self._readings)

    def _hear(self, message: LaserReading) -> None:
        if at := self._positioner.feed(reading_from(message)):
            numbers = {
                name: float(getattr(at, name)) for name in ("x", "y", "yaw", "x_variance", "y_variance")
            }
            self._positions.publish(RoomPosition(header=header(at.stamp, "room"), cause=at.cause, **numbers))
