"""The current floor's map on a latched topic."""

from array import array
from typing import Any

import numpy as np
from nav_msgs.msg import MapMetaData, OccupancyGrid
from rclpy.node import Node
from std_msgs.msg import Header

from roomfix.core.geometry import Pose2D
from roomfix.navigation.floor_maps import FloorMaps, has_clearance
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import pose_from, pose_message
from roomfix.site.map_files import FloorMap

MAP = "map"


class MapOutput:
    def __init__(self, node: Node, maps: FloorMaps) -> None:
        self._node, self._maps = node, maps
        self._publisher: Any = None
        self._floor: int | None = None
        self._shown: FloorMap | None = None

    def show(self, floor: int, header: Header, robot: Pose2D | None) -> None:
        """A map server that the user runs always has the topic to itself."""
        if len(self._node.get_publishers_info_by_topic(MAP)) > bool(self._publisher):
            self.withdraw()
            return
        before = self._shown
        if floor != self._floor:
            self._floor, self._plain = floor, self._maps[floor]
            self._shown = self._plain
        if robot and self._shown and not has_clearance(self._shown, robot):
            self._shown = self._maps.joined(self._plain, floor, robot) or self._shown
        if self._shown and self._shown is not before:
            self._publisher = self._publisher or self._node.create_publisher(OccupancyGrid, MAP, LATCHED)
            self._publisher.publish(map_message(self._shown, header))

    def withdraw(self) -> None:
        if self._publisher:
            self._node.destroy_publisher(self._publisher)
        self._publisher = self._floor = None


def map_message(floor: FloorMap, header: Header) -> OccupancyGrid:
    height, width = floor.cells.shape
    origin = pose_message(floor.origin)
    info = MapMetaData(resolution=float(floor.resolution), width=width, height=height, origin=origin)
    return OccupancyGrid(header=header, info=info, data=array("b", floor.cells.tobytes()))


def floor_from(message: OccupancyGrid) -> FloorMap:
    info = message.info
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return FloorMap(cells, info.resolution, pose_from(info.origin))
