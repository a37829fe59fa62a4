"""The localizer's slow topics: the path, the markers, and the floor's map and survey."""

from collections import deque
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from visualization_msgs.msg import MarkerArray

from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix
from roomfix.fusion.ground import Ground
from roomfix.ros.floor_map import driven_space
from roomfix.ros.managed import LATCHED, ManagedNode
from roomfix.ros.markers import localizer_markers
from roomfix.ros.messages import header, pose_message
from roomfix.ros.survey_markers import survey_markers
from roomfix.site.site import Site

_PATH_STEP = 0.15
_PATH_POSES = 1000
_MAP = "map"


class Views:
    def __init__(self, node: ManagedNode, site: Site, frame: str) -> None:
        self._node, self._frame = node, frame
        self._path = node.output(Path, "path")
        self._markers = node.output(MarkerArray, "markers")
        self._poses: deque[PoseStamped] = deque(maxlen=_PATH_POSES)
        self._path_end = Pose2D()
        self._survey = node.output(MarkerArray, "survey", latched=True)
        self._site = site
        self._drawn_floor: int | None = None
        self._ground = site.part(Ground)
        self._floor = 0 if len(site.floors) == 1 else None
        self._map: Any = None
        self._mapped_floor: int | None = None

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
        if self._path.get_subscription_count():
            self._path.publish(Path(header=header(estimate.stamp, self._frame), poses=list(self._poses)))
        if self._markers.get_subscription_count():
            self._markers.publish(localizer_markers(estimate, hypotheses(), self._frame))
        self._publish_map(estimate.stamp)
        # Drawing a large floor takes a moment, so it waits until somebody looks.
        floor = self._floor or 0
        if self._ground and floor != self._drawn_floor and self._survey.get_subscription_count():
            self._survey.publish(survey_markers(self._site, self._ground, floor, header(0.0, self._frame)))
            self._drawn_floor = floor

    def withdraw_map(self) -> None:
        if self._map:
            self._node.destroy_publisher(self._map)
        self._map = self._mapped_floor = None

    def _publish_map(self, stamp: float) -> None:
        """A map server knows walls, which this map does not: it always has the topic to itself."""
        if len(self._node.get_publishers_info_by_topic(_MAP)) > bool(self._map):
            self.withdraw_map()
        elif self._ground and self._floor != self._mapped_floor:
            positions = self._ground.positions[self._ground.floors == self._floor]
            if len(positions):
                self._map = self._map or self._node.create_publisher(OccupancyGrid, _MAP, LATCHED)
                self._map.publish(driven_space(positions, header(stamp, self._frame)))
                self._mapped_floor = self._floor
