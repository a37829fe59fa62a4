"""What RViz draws of the localizer: the room's name, the competing hypotheses and the camera's verdict."""

from __future__ import annotations

from collections.abc import Sequence

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D
from roomfix.core.results import UNKNOWN, Estimate, Fix, Sighting, Status
from roomfix.ros.messages import header, point, pose_message

_COLOURS = {
    Status.SEARCHING: ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0),
    Status.TRACKING: ColorRGBA(r=0.1, g=0.9, b=0.3, a=1.0),
    Status.COASTING: ColorRGBA(r=1.0, g=0.7, b=0.1, a=1.0),
    Status.LOST: ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0),
}
_CAMERA = ColorRGBA(r=1.0, g=1.0, b=0.2, a=1.0)
_MATCH = ColorRGBA(r=0.2, g=1.0, b=1.0, a=1.0)
_HYPOTHESES, _VERDICT, _PLACES, _MATCHED = "hypotheses", "camera", "camera places", "matched landmarks"
_MOST_HYPOTHESES = 20
_TEXT_OFFSET = 1.0  # metres beside and above the robot, so that no view hides the pose
_FRESH = 3.0  # seconds for which a sighting is shown
_LIKELY_PLACE = 0.02


def localizer_markers(
    estimate: Estimate,
    hypotheses: Sequence[Fix],
    sighting: Sighting | None,
    frame: str,
    middle: Pose2D,
    matched: Floats | None = None,
) -> MarkerArray:
    """Without a fix, the words stand at `middle`. `matched` are the landmarks that the sighting confirms."""
    (x, y, _), height = (estimate.fix.pose, estimate.fix.height) if estimate.fix else (middle, 0.0)
    doubt = "" if estimate.status is Status.TRACKING else f" ({estimate.status.value})"
    above, colour = Pose2D(x, y + _TEXT_OFFSET), _COLOURS[estimate.status]
    markers = [text("room", 0, f"{estimate.room}{doubt}", above, height + _TEXT_OFFSET, colour, 0.4)]
    for number, fix in enumerate(hypotheses[:_MOST_HYPOTHESES]):
        colour = ColorRGBA(r=1.0, g=0.3, b=1.0, a=0.65 + 0.35 * float(fix.weight))
        markers.append(arrow(_HYPOTHESES, number, fix.pose, fix.height + 0.03, colour))
    if sighting and abs(estimate.stamp - sighting.stamp) < _FRESH:
        below = Pose2D(x, y + _TEXT_OFFSET - 0.35)
        markers.append(text(_VERDICT, 0, _verdict(sighting), below, height + _TEXT_OFFSET / 2, _CAMERA, 0.25))
        floors = [estimate.fix.floor] if estimate.fix else [place.floor for place in sighting.places]
        likely = [p.pose[:2] for p in sighting.places if p.chance > _LIKELY_PLACE and p.floor in floors]
        if likely:
            points, size = [point(*place, height + 0.1) for place in likely], Vector3(x=0.14, y=0.14, z=0.14)
            markers.append(
                Marker(ns=_PLACES, type=Marker.SPHERE_LIST, points=points, scale=size, color=_CAMERA)
            )
        if matched is not None:
            points, size = [point(*landmark) for landmark in matched], Vector3(x=0.07, y=0.07, z=0.07)
            markers.append(
                Marker(ns=_MATCHED, type=Marker.SPHERE_LIST, points=points, scale=size, color=_MATCH)
            )
    # One by one, since DELETEALL would also wipe other nodes' markers on this topic.
    drawn = {(marker.ns, marker.id) for marker in markers}
    possible = [
        (_VERDICT, 0),
        (_PLACES, 0),
        (_MATCHED, 0),
        *((_HYPOTHESES, number) for number in range(_MOST_HYPOTHESES)),
    ]
    markers += [Marker(ns=ns, id=id_, action=Marker.DELETE) for ns, id_ in possible if (ns, id_) not in drawn]
    for marker in markers:
        marker.header = header(estimate.stamp, frame)
    return MarkerArray(markers=markers)


def text(
    kind: str, number: int, words: str, place: Pose2D, height: float, colour: ColorRGBA, size: float = 0.28
) -> Marker:
    pose = pose_message(place, height)
    return Marker(
        ns=kind,
        id=number,
        type=Marker.TEXT_VIEW_FACING,
        text=words,
        pose=pose,
        scale=Vector3(x=0.4 * size, z=size),  # x is a space's width, by default far too wide.
        color=colour,
    )


def arrow(kind: str, number: int, pose: Pose2D, height: float, colour: ColorRGBA) -> Marker:
    scale = Vector3(x=0.5, y=0.08, z=0.08)
    return Marker(
        ns=kind, id=number, type=Marker.ARROW, pose=pose_message(pose, height), scale=scale, color=colour
    )


def _verdict(sighting: Sighting) -> str:
    if sighting.room != UNKNOWN:
        return f"camera: {sighting.room} {sighting.confidence:.0%}"
    if len(sighting.scores):
        return "camera: unfamiliar"
    return "camera: no room" if sighting.places else "camera: unusable frame"
