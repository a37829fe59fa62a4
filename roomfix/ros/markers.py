"""What RViz draws of the localizer: the room's name and the competing hypotheses."""

from collections.abc import Sequence

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix, Status
from roomfix.ros.messages import header, pose_message

_COLOURS = {
    Status.SEARCHING: ColorRGBA(r=0.8, g=0.8, b=0.8, a=1.0),
    Status.TRACKING: ColorRGBA(r=0.1, g=0.8, b=0.3, a=1.0),
    Status.COASTING: ColorRGBA(r=1.0, g=0.7, b=0.1, a=1.0),
    Status.LOST: ColorRGBA(r=1.0, g=0.2, b=0.2, a=1.0),
}
_HYPOTHESES = "hypotheses"
_MOST_HYPOTHESES = 20
_TEXT_OFFSET = 0.7  # metres beside and above the robot, so that no view hides the pose


def localizer_markers(estimate: Estimate, hypotheses: Sequence[Fix], frame: str) -> MarkerArray:
    likeliest = hypotheses[:_MOST_HYPOTHESES]
    markers = [_room_name(estimate)]
    markers += [_arrow(number, fix) for number, fix in enumerate(likeliest)]
    # One by one, since DELETEALL would also wipe other nodes' markers on this topic.
    gone = range(len(likeliest), _MOST_HYPOTHESES)
    markers += [Marker(ns=_HYPOTHESES, id=number, action=Marker.DELETE) for number in gone]
    for marker in markers:
        marker.header = header(estimate.stamp, frame)
    return MarkerArray(markers=markers)


def _room_name(estimate: Estimate) -> Marker:
    (x, y, _), height = (estimate.fix.pose, estimate.fix.height) if estimate.fix else (Pose2D(), 0.0)
    doubt = "" if estimate.status is Status.TRACKING else f"\n({estimate.status.value})"
    return Marker(
        ns="room",
        type=Marker.TEXT_VIEW_FACING,
        text=f"{estimate.room}{doubt}",
        pose=pose_message(Pose2D(x, y + _TEXT_OFFSET), height + _TEXT_OFFSET),
        scale=Vector3(z=0.4),
        color=_COLOURS[estimate.status],
    )


def _arrow(number: int, fix: Fix) -> Marker:
    return Marker(
        ns=_HYPOTHESES,
        id=number,
        type=Marker.ARROW,
        pose=pose_message(fix.pose, fix.height),
        scale=Vector3(x=0.4, y=0.06, z=0.06),
        color=ColorRGBA(r=0.3, g=0.5, b=1.0, a=0.2 + 0.8 * float(fix.weight)),
    )
