"""Subscribers to the nodes' results: for the terminal, and for files that `evaluate` can score."""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterator

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile
from roomfix_msgs.msg import LaserReading, Room
from std_msgs.msg import String

from roomfix.core.ranges import RangeReading
from roomfix.core.results import Estimate, Status
from roomfix.io.messages.fields import Message, stamp_of
from roomfix.laser.drawing import describe
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.laser_messages import READINGS, reading_from
from roomfix.ros.messages import fix_from

_REMEMBERED_POSES = 1000
_QUIET = 2.0  # seconds between two lines about one head


class Listener(Node):
    def __init__(self, say: Callable[[str], None], recording: bool) -> None:
        super().__init__("listener", start_parameter_services=False)
        self._say = say
        self._status = Status.SEARCHING
        self._rooms: deque[Message] = deque()
        self._poses: OrderedDict[float, Message] = OrderedDict()
        self.create_subscription(String, "room_name", lambda name: say(f"room    {name.data}"), LATCHED)
        self.create_subscription(String, "status", self._hear_status, LATCHED)
        if recording:
            everything = QoSProfile(history=HistoryPolicy.KEEP_ALL)
            self.create_subscription(PoseWithCovarianceStamped, "pose", self._hear_pose, everything)
            self.create_subscription(Room, "room", lambda room: self._rooms.append(room), everything)

    def has_estimate(self) -> bool:
        """A room that names a floor waits for the pose of its stamp."""
        if not self._rooms:
            return False
        return self._rooms[0].floor == Room.UNKNOWN_FLOOR or stamp_of(self._rooms[0]) in self._poses

    def estimates(self) -> Iterator[Estimate]:
        """Those heard since the last call."""
        while self.has_estimate():
            room = self._rooms.popleft()
            stamp, placed = stamp_of(room), room.floor != Room.UNKNOWN_FLOOR
            if stamp > 0:  # Zero until simulated time begins.
                fix = fix_from(self._poses[stamp].pose, room.floor) if placed else None
                yield Estimate(stamp, self._status, room.name, room.confidence, fix)

    def _hear_status(self, status: Message) -> None:
        if status.data in tuple(Status):
            self._status = Status(status.data)
            self._say(f"status  {status.data}")

    def _hear_pose(self, pose: Message) -> None:
        self._poses[stamp_of(pose)] = pose
        if len(self._poses) > _REMEMBERED_POSES:
            self._poses.popitem(last=False)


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
