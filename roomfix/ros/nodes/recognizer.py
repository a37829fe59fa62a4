"""The `recognizer` node: from camera frames to sightings."""

import math

from roomfix_msgs.msg import Sighting

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Imu, MagneticField, PendingFrame, Reading, Restart
from roomfix.core.settings.edge import EdgeSettings, PlacementSettings
from roomfix.core.settings.node import PaceSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.roles import TF_ROLES, Role
from roomfix.ros.base.diagnostics import Health
from roomfix.ros.base.frame_node import FrameNode
from roomfix.ros.edge.client import EdgeClient
from roomfix.ros.messages import sighting_message
from roomfix.site.vision import fingerprint

_JITTER = 0.25
"""The share of the shortest period by which a frame may come early."""
_NEW_VIEW = 0.25
"""Metres plus radians of the camera's motion. The localizer takes twice as much as an independent view."""


class KeyframeSelector:
    """Keyframe selection by motion: frames that show the same would only keep a core busy."""

    def __init__(self, settings: PaceSettings) -> None:
        early = _JITTER / settings.max_frame_rate
        self._shortest, self._longest = (
            1 / rate - early for rate in (settings.max_frame_rate, settings.min_frame_rate)
        )
        self._stamp = -math.inf
        self._pose: Pose2D | None = None

    def select(self, frame: PendingFrame, base: Pose2D | None) -> bool:
        """`base` is the robot's pose by odometry. Without one, any frame may show something new."""
        elapsed, pose = frame.stamp - self._stamp, base and base.compose(frame.camera.mount)
        motion = math.inf
        if pose and self._pose:
            motion = pose.distance_to(self._pose) + abs(wrap(pose.yaw - self._pose.yaw))
        if 0 <= elapsed < self._shortest or (0 <= elapsed < self._longest and motion < _NEW_VIEW):
            return False
        self._stamp, self._pose = frame.stamp, pose
        return True


class RecognizerNode(FrameNode):
    NAME = "recognizer"
    GROUPS = (RobotSettings, RecognizerSettings, PaceSettings, PlacementSettings, EdgeSettings)
    _client: EdgeClient | None = None

    def load(self) -> None:
        site, settings = self.open_site(), self.settings(RecognizerSettings)
        self._rooms, self._fingerprint = site.rooms, fingerprint(site)
        self._recognizer = site.recognizer(settings)
        self._keyframes = KeyframeSelector(self.settings(PaceSettings))
        self._sightings = self.output(Sighting, "sighting")
        compass = (Role.IMU, Role.MAG) if self._recognizer.uses_compass else ()
        self.roles = (*TF_ROLES, *compass, Role.IMAGE, Role.CAMERA_INFO)

    def start(self) -> None:
        self._recognizer.feed(Restart(self.now()))
        placement, server = self.settings(PlacementSettings), self.settings(EdgeSettings).edge_name
        if placement.placement != "robot":
            self._client = EdgeClient(self, self._recognizer, self._fingerprint, server, placement)
        super().start()

    def stop(self) -> None:
        super().stop()
        if self._client:
            self._client.close()
            self._client = None

    def tick(self) -> None:
        super().tick()
        if self._client:
            self._client.tick()

    def while_catching_up(self) -> None:
        if self._client:
            self._client.read()

    def health(self) -> Health:
        return super().health().beside(self._client.health()) if self._client else super().health()

    def receive(self, reading: Reading) -> None:
        if not isinstance(reading, PendingFrame) or self._keyframes.select(reading, self.intake.base_pose()):
            super().receive(reading)

    def process(self, reading: Reading) -> None:
        if isinstance(reading, Imu | MagneticField | Restart):
            self._recognizer.feed(reading)
        elif isinstance(reading, PendingFrame):
            try:
                frame = reading.decode(self._recognizer.short_side)
            except InputError:
                return  # The intake has counted it and named the cause.
            sighting = (self._client or self._recognizer).see(frame)
            self._sightings.publish(sighting_message(sighting, self._rooms, self._fingerprint))
            self.frame_health = Health(f"sees {sighting.room}")
