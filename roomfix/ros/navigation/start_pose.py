"""The start pose that the parameters give, for as long as it can still be true."""

from __future__ import annotations

import math

from roomfix.core.errors import SettingsError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import InitialPose
from roomfix.core.results import Fix
from roomfix.core.settings.navigation import StartSettings
from roomfix.site.site import Site

_MOVED_M, _TURNED = 0.3, 0.3


class StartPose:
    def __init__(self, settings: StartSettings, site: Site) -> None:
        self.reading: InitialPose | None = None
        """It outlasts a restart, since the sensors' clocks may settle only after the first messages."""
        if settings.start_pose:
            if settings.start_floor >= len(site.floors):
                raise SettingsError(f"start_pose is on floor {settings.start_floor}, which {site.path} lacks")
            x, y, yaw = settings.start_pose
            pose = Pose2D(x, y, wrap(math.radians(yaw)))
            self.reading = InitialPose(0.0, pose, height=site.floors[settings.start_floor])

    def follow(self, fix: Fix) -> None:
        if self.reading:
            step = self.reading.pose.step_to(fix.pose)
            if math.hypot(step.x, step.y) > _MOVED_M or abs(step.yaw) > _TURNED:
                self.drop()

    def drop(self) -> None:
        self.reading = None
