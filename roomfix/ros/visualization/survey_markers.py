"""What RViz draws of a floor's survey. Each namespace can be switched off there."""

import colorsys
import logging
from collections.abc import Iterator

import cv2
import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.floor_maps import trajectory_of
from roomfix.navigation.goals import site_goals, surveyed_goals
from roomfix.ros.visualization.markers import arrow, text
from roomfix.site.review import Review, Weakness
from roomfix.site.site import Site
from roomfix.vision.landmarks import LandmarkMap

_MOST_POINTS = 20_000
_KNOWN_BELOW = 0.1
_WEAKNESS_COLOURS = {
    Weakness.ONE_PASS: (1.0, 0.9, 0.5),
    Weakness.ONE_WAY: (1.0, 0.7, 0.3),
    Weakness.LOOSE: (1.0, 0.3, 0.3),
    Weakness.FEATURELESS: (0.8, 0.7, 1.0),
}
_DIMMED = 0.45
"""All else must be legible on the heat map. It is opaque, or RViz would draw it over the beams."""
_FIELD_DEPTH = 0.3  # metres: RViz pushes a map back in depth, so at 2 cm the heat map still covers it
_GOLDEN_TURN = 0.382

logger = logging.getLogger(__name__)


def survey_markers(site: Site, floor: int, header: Header) -> MarkerArray:
    trajectory, height = trajectory_of(site), site.floors[floor]
    here = np.flatnonzero(trajectory.floors == floor)
    here = here[:: len(here) // _MOST_POINTS + 1]
    path, rooms = trajectory.positions[here], trajectory.rooms[here]
    markers = [_points("path", Marker.POINTS, path, height + 0.03, 0.04, _room_colour(-1))]
    colours = {room: _opaque(*_room_colour(room)) for room in set(rooms.tolist())}
    markers[0].colors = [colours[room] for room in rooms.tolist()]
    markers += _goals(site, trajectory, floor)
    if review := site.part(Review):
        ends = review.loops[review.loop_floors == floor][: _MOST_POINTS // 2].reshape(-1, 2)
        markers.append(_points("loops", Marker.LINE_LIST, ends, height + 0.05, 0.03, (0.2, 0.9, 0.4)))
        for want, colour in _WEAKNESS_COLOURS.items():
            wanted = review.wanted[(review.wanted_floors == floor) & (review.wants == want)]
            markers.append(_points(want.reason, Marker.SPHERE_LIST, wanted, height, 0.25, colour))
        if review.doubts and len(path):
            words, red = "The map cannot be trusted", _opaque(1.0, 0.2, 0.2)
            markers.append(text("doubts", 0, words, Pose2D(*path[0]), height + 1, red))
    if field := site.part(FieldMap):
        markers.append(_heat_map(field, floor, height))
    if landmarks := site.part(LandmarkMap):
        markers.append(_landmarks(landmarks, floor, height))
    drawn = [marker for marker in markers if marker.points or marker.text or marker.type == Marker.ARROW]
    for number, marker in enumerate(drawn):
        marker.header, marker.id = header, number
    # The topic is this node's alone, and another floor's markers must go.
    return MarkerArray(markers=[Marker(header=header, id=-1, action=Marker.DELETEALL), *drawn])


def _room_colour(room: int) -> tuple[float, float, float]:
    return colorsys.hsv_to_rgb((0.1 + room * _GOLDEN_TURN) % 1, 0.35 * (room >= 0), 1.0)


def _goals(site: Site, trajectory: SurveyTrajectory, floor: int) -> Iterator[Marker]:
    """Each room's name stands beside its goal."""
    try:
        goals = site_goals(site)
    except InputError as error:
        logger.warning("%s", error)
        goals = list(surveyed_goals(trajectory, site.rooms))
    for goal in goals:
        if goal.floor == floor:
            colour, height = _opaque(*_room_colour(site.rooms.index(goal.room))), site.floors[floor]
            yield arrow("goals", 0, goal.pose, height + 0.05, colour)
            yield text("rooms", 0, goal.room, Pose2D(goal.pose.x, goal.pose.y - 0.35), height + 0.3, colour)


def _landmarks(landmarks: LandmarkMap, floor: int, height: float) -> Marker:
    """Those whose depth is best known, if there are too many to draw."""
    seen = landmarks.seen_from(np.flatnonzero(landmarks.floors == floor))
    best = seen[np.argsort(np.linalg.norm(landmarks.depth_errors[seen], axis=1))[:_MOST_POINTS]]
    marker = _points("landmarks", Marker.POINTS, np.zeros((0, 2)), height, 0.02, (0.7, 0.75, 0.8))
    marker.points = [Point(x=x, y=y, z=height + z) for x, y, z in landmarks.positions[best].tolist()]
    return marker


def _heat_map(field: FieldMap, floor: int, height: float) -> Marker:
    for every in (1, 2, 4, 8, 16):
        positions, floors, values = field.grid.nodes(every)
        shown = (floors == floor) & (values[:, 3:].mean(axis=1) < _KNOWN_BELOW)
        if shown.sum() <= _MOST_POINTS:
            break
    # The floor's map and Nav2's plan lie at a height of zero on every floor, and must not be covered.
    z = min(height, 0.0) - _FIELD_DEPTH
    marker = _points("field", Marker.CUBE_LIST, positions[shown], z, every * field.grid.cell, (1.0, 1.0, 1.0))
    marker.scale.z = 0.01
    if shown.any():
        strengths = np.linalg.norm(values[shown, :3], axis=1)
        levels = np.interp(strengths, np.quantile(strengths, (0.01, 0.99)), (0, 255)).astype(np.uint8)
        colours = cv2.applyColorMap(levels[:, None], cv2.COLORMAP_VIRIDIS)[:, 0] / 255 * _DIMMED
        marker.colors = [ColorRGBA(r=r, g=g, b=b, a=1.0) for b, g, r in colours.tolist()]
    return marker


def _points(
    name: str, kind: int, positions: Floats, z: float, size: float, colour: tuple[float, ...]
) -> Marker:
    points = [Point(x=x, y=y, z=z) for x, y in positions.tolist()]
    depth = 0.0 if kind in (Marker.LINE_LIST, Marker.POINTS) else size
    scale = Vector3(x=size, y=0.0 if kind == Marker.LINE_LIST else size, z=depth)
    return Marker(ns=name, type=kind, points=points, scale=scale, color=_opaque(*colour))


def _opaque(red: float, green: float, blue: float) -> ColorRGBA:
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)
