"""The `ranger` node: from one laser head's frames to ranges."""

from __future__ import annotations

from array import array

from roomfix_msgs.msg import LaserReading
from sensor_msgs.msg import Image, Range
from std_msgs.msg import Bool
from visualization_msgs.msg import MarkerArray

from roomfix.core.errors import SettingsError
from roomfix.core.ranges import Blindness, RangeReading
from roomfix.core.readings import Odometry, PendingFrame, Reading, Restart
from roomfix.core.settings.laser import LaserSettings, RangerNodeSettings, RangerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import Message, frame_name
from roomfix.io.roles import TF_ROLES, Role
from roomfix.laser.drawing import annotated, describe
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.frame_node import FrameNode
from roomfix.ros.base.parameters import SITE
from roomfix.ros.laser_messages import (
    READINGS,
    costmap_message,
    laser_markers,
    range_message,
    reading_message,
)
from roomfix.ros.messages import header, transform_message
from roomfix.site.laser import calibration_folders, open_ranger

_SILENCE = 2.0  # seconds without a frame, after which the head counts as blind


class RangerNode(FrameNode):
    NAME = "ranger"
    GROUPS = (RobotSettings, LaserSettings, RangerSettings, RangerNodeSettings)
    # The calibration knows the lens better than CameraInfo does.
    roles = (*TF_ROLES, Role.ODOM, Role.LASER_IMAGE)
    sends_tf = True

    def load(self) -> None:
        lasers, head = self.settings(LaserSettings), self.settings(RangerNodeSettings).laser_head
        folders = calibration_folders(lasers, self.open_site() if self.get_parameter(SITE).value else None)
        if head not in folders:
            raise SettingsError(f"name the head's calibration: --ros-args -p {head}:=FOLDER")
        self._head, self._ranger = (
            head,
            open_ranger(folders[head], head, lasers, self.settings(RangerSettings)),
        )
        self._readings = self.output(LaserReading, READINGS)
        self._ranges = self.output(Range, f"{head}/range")
        self._costmap_ranges = self.output(Range, f"{head}/costmap_range")
        self._obstacles = self.output(Bool, f"{head}/obstacle")
        self._pictures = self.output(Image, f"{head}/debug_image", depth=1)
        self._markers = self.output(MarkerArray, "markers")

    def robot(self) -> RobotSettings:
        return self.settings(LaserSettings).robot_for(self._head, super().robot())

    def start(self) -> None:
        self._ranger.reset()
        super().start()
        self._base, self._heard_at = self.intake.base_frame(""), self.now()

    def stop(self) -> None:
        super().stop()
        self._publish(RangeReading(self.now(), self._head, blindness=Blindness.NO_FRAMES))

    def take(self, role: Role, message: Message) -> list[Reading]:
        readings = super().take(role, message)
        if role is Role.LASER_IMAGE and readings:
            self._base = self.intake.base_frame(frame_name(message.header.frame_id))
            self._heard_at = self.now()
        return readings

    def tick(self) -> None:
        super().tick()
        self._heard_at = self._heard_at or self.now()  # Zero until simulated time begins.
        if abs(self.now() - self._heard_at) > _SILENCE:
            stamp = self.intake.clock.now(self.now())
            self._publish(RangeReading(stamp, self._head, blindness=Blindness.NO_FRAMES))

    def process(self, reading: Reading) -> None:
        if isinstance(reading, Odometry):
            self._ranger.feed(reading)
        elif isinstance(reading, Restart):
            self._ranger.reset()
        elif isinstance(reading, PendingFrame):
            result = self._ranger.see(reading)
            if result.mount:
                height = reading.camera.height or 0.0
                self.tf.publish(
                    transform_message(result.mount, result.stamp, self._base, self._frame, height)
                )
            self._publish(result)
            if self._pictures.get_subscription_count() and result.blindness is not Blindness.UNREADABLE:
                self._show(reading, result)

    @property
    def _frame(self) -> str:
        """Its x runs along the beams, as Range demands and no optical frame offers."""
        return f"{self._base}_{self._head}"

    def _publish(self, reading: RangeReading) -> None:
        calibration, frame = self._ranger.calibration, self._frame
        self._readings.publish(reading_message(reading, frame))
        self._ranges.publish(range_message(reading, calibration, frame))
        self._obstacles.publish(Bool(data=not reading.is_clear))
        if not reading.blindness:
            self._costmap_ranges.publish(costmap_message(reading, calibration, frame))
        if self._markers.get_subscription_count():
            self._markers.publish(laser_markers(reading, frame))
        self.frame_health = Health(describe(reading), fine=not reading.blindness)
        if not reading.blindness and not reading.mount:
            remedy = f"publish its camera's frame in TF, or set {self._head}_mount"
            self.frame_health = Health(
                f"{describe(reading)} | the head's place is unknown: {remedy}", fine=False
            )

    def _show(self, frame: PendingFrame, reading: RangeReading) -> None:
        picture = annotated(frame.decode().image, reading, self._ranger.calibration)
        rows, columns = picture.shape[:2]
        data = array("B", picture.tobytes())
        stamped = header(reading.stamp, self._frame)
        self._pictures.publish(
            Image(header=stamped, height=rows, width=columns, encoding="rgb8", step=3 * columns, data=data)
        )
