"""The localizer's slow topics: the path, the markers, and the floor's map and survey."""

from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from visualization_msgs.msg import MarkerArray

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix, Sighting
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.navigation import MapSettings
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.floor_maps import FloorMaps
from roomfix.ros.base.managed import ManagedNode
from roomfix.ros.messages import header, pose_message
from roomfix.ros.navigation.floor_map import MapOutput
from roomfix.ros.visualization.markers import localizer_markers
from roomfix.ros.visualization.survey_markers import survey_markers
from roomfix.site.site import Site
from roomfix.vision.landmarks import LandmarkMap

_PATH_STEP = 0.15
_PATH_POSES = 1000


class Displays:
    def __init__(self, node: ManagedNode, site: Site, frame: str) -> None:
        self._site, self._frame = site, frame
        self._path = node.output(Path, "path")
        self._markers = node.output(MarkerArray, "markers")
        self._survey = node.output(MarkerArray, "survey", latched=True)
        self._poses: deque[PoseStamped] = deque(maxlen=_PATH_POSES)
        self._path_end = Pose2D()
        self._floor = 0 if len(site.floors) == 1 else None
        self._drawn_floor: int | None = None
        self._map: MapOutput | None = None
        self.sighting: Sighting | None = None
        self._middle = Pose2D()
        if trajectory := site.part(SurveyTrajectory):
            self._middle = Pose2D(*trajectory.positions.mean(axis=0).tolist())
            walls, width = node.settings(LocalizerSettings).walls, node.settings(MapSettings).driven_width
            self._map = MapOutput(node, FloorMaps(site, walls, width))

    def extend_path(self, estimate: Estimate) -> None:
        """The path starts anew whenever the pose is lost."""
        if not (fix := estimate.fix):
            self._poses.clear()
            return
        self._floor = fix.floor
        if not self._poses or fix.pose.distance_to(self._path_end) >= _PATH_STEP:
            self._path_end = fix.pose
            pose = pose_message(fix.pose, fix.height)
            self._poses.append(PoseStamped(header=header(estimate.stamp, self._frame), pose=pose))

    def publish(self, estimate: Estimate, hypotheses: Callable[[], list[Fix]]) -> None:
        stamped, shown = header(estimate.stamp, self._frame), self._floor or 0
        if self._path.get_subscription_count():
            self._path.publish(Path(header=stamped, poses=list(self._poses)))
        if self._markers.get_subscription_count():
            markers = localizer_markers(
                estimate, hypotheses(), self.sighting, self._frame, self._middle, self._matched()
            )
            self._markers.publish(markers)
        if self._map and self._floor is not None:
            self._map.show(self._floor, stamped, estimate.fix.pose if estimate.fix else None)
        # Drawing a large floor takes a moment, so it waits until somebody looks.
        if self._map and shown != self._drawn_floor and self._survey.get_subscription_count():
            self._survey.publish(survey_markers(self._site, shown, header(0, self._frame)))
            self._drawn_floor = shown

    def withdraw_map(self) -> None:
        if self._map:
            self._map.withdraw()

    def _matched(self) -> Floats | None:
        if not (self.sighting and self.sighting.poses and self.sighting.poses[0].chance > 0.5):
            return None
        best, positions = self.sighting.poses[0], self._landmarks
        matched: Floats = positions[best.landmarks[best.landmarks < len(positions)]]
        return matched + np.array([0, 0, self._site.floors[best.floor]]) if len(matched) else None

    @cached_property
    def _landmarks(self) -> Floats:
        """Read only once somebody looks."""
        landmarks = self._site.part(LandmarkMap)
        return landmarks.positions if landmarks else np.zeros((0, 3))
