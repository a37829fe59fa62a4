"""The `recognizer` node: from camera frames to sightings."""

import math

from roomfix_msgs.msg import Sighting

from roomfix.core.errors import InputError
from roomfix.core.readings import Imu, MagneticField, PendingFrame, Reading, Restart
from roomfix.core.settings.node import PaceSettings
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.roles import Role
from roomfix.ros.diagnostics import Health
from roomfix.ros.frame_node import FrameNode
from roomfix.ros.messages import sighting_message
from roomfix.ros.tf_tree import TF_ROLES

_JITTER = 0.25
"""The share of a period by which a frame may come early."""


class RecognizerNode(FrameNode):
    NAME = "recognizer"
    GROUPS = (RobotSettings, RecognizerSettings, PaceSettings)

    def load(self) -> None:
        site, settings = self.open_site(), self.settings(RecognizerSettings)
        self._rooms = site.rooms
        self._recognizer = site.recognizer(settings)
        self._period, self._taken_at = 1 / self.settings(PaceSettings).max_frame_rate, -math.inf
        self._sightings = self.output(Sighting, "sighting")
        compass = (Role.IMU, Role.MAG) if self._recognizer.uses_compass else ()
        self.roles = (*TF_ROLES, *compass, Role.IMAGE, Role.CAMERA_INFO)

    def start(self) -> None:
        self._recognizer.feed(Restart(self.now()))
        super().start()

    def receive(self, reading: Reading) -> None:
        """Frames in quick succession show the same, and would only keep a core busy."""
        if isinstance(reading, PendingFrame):
            if 0 <= reading.stamp - self._taken_at < (1 - _JITTER) * self._period:
                return
            self._taken_at = reading.stamp
        super().receive(reading)

    def process(self, reading: Reading) -> None:
        if isinstance(reading, Imu | MagneticField | Restart):
            self._recognizer.feed(reading)
        elif isinstance(reading, PendingFrame):
            try:
                frame = reading.decode(self._recognizer.short_side)
            except InputError:
                return  # The intake has counted it and named the cause.
            sighting = self._recognizer.see(frame)
            self._sightings.publish(sighting_message(sighting, self._rooms))
            self.verdict = Health(f"sees {sighting.room}")
