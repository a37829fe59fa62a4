"""A laser head's readings as ROS messages, and back."""

import math

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from roomfix_msgs.msg import LaserReading
from sensor_msgs.msg import Range
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import Blindness, RangeReading
from roomfix.io.messages.fields import stamp_of
from roomfix.laser.calibration import LaserCalibration
from roomfix.ros.messages import header, point

READINGS = "laser/reading"
"""All heads share this topic: each reading names its head and says where that sits."""

_MEASURES = ("range", "variance", "wall_angle", "angle_variance", "obstacle_probability")
_CAUSES = {cause.value: cause for cause in Blindness}


def reading_message(reading: RangeReading, frame: str) -> LaserReading:
    x, y, yaw = map(float, reading.mount or (math.nan,) * 3)
    measures = {name: float(getattr(reading, name)) for name in _MEASURES}
    return LaserReading(
        header=header(reading.stamp, frame),
        head=reading.head,
        mount_x=x,
        mount_y=y,
        mount_yaw=yaw,
        cause=reading.cause,
        **measures,
    )


def reading_from(message: LaserReading) -> RangeReading:
    mount = Pose2D(message.mount_x, message.mount_y, message.mount_yaw)
    return RangeReading(
        stamp_of(message),
        head=message.head,
        blindness=_CAUSES.get(message.cause),
        mount=mount if all(map(math.isfinite, mount)) else None,
        **{name: getattr(message, name) for name in _MEASURES},
    )


def range_message(reading: RangeReading, calibration: LaserCalibration, frame: str) -> Range:
    """By REP-117."""
    width = 2 * math.atan2(
        calibration.head.spacing / 2, reading.range if reading.range > 0 else calibration.min_range
    )
    message = Range(
        header=header(reading.stamp, frame),
        radiation_type=Range.INFRARED,
        field_of_view=max(width, 2 * math.atan2(calibration.head.spacing / 2, calibration.max_range)),
        min_range=float(calibration.min_range),
        max_range=float(calibration.max_range),
        range=float(reading.range),
    )
    if hasattr(message, "variance") and math.isfinite(reading.variance):  # Humble has no such field.
        message.variance = float(reading.variance)
    return message


def costmap_message(reading: RangeReading, calibration: LaserCalibration, frame: str) -> Range:
    """Nav2's range layer drops infinities, and clears at exactly `max_range`. Not for a blind head."""
    message = range_message(reading, calibration, frame)
    message.range = min(max(message.range, message.min_range), message.max_range)
    return message


def laser_markers(reading: RangeReading, frame: str) -> MarkerArray:
    """The beams, and their hits: green on a wall, red on an obstacle."""
    hits = [] if reading.hits is None else reading.hits.tolist()
    beams = Marker(
        id=0,
        type=Marker.LINE_LIST,
        points=[end for x, y, z in hits for end in (point(0, y, z), point(x, y, z))],
        scale=Vector3(x=0.025),
        color=ColorRGBA(r=1.0, g=0.2, b=0.2, a=0.9),
    )
    spots = Marker(
        id=1,
        type=Marker.SPHERE_LIST,
        points=[point(*hit) for hit in hits],
        scale=Vector3(x=0.08, y=0.08, z=0.08),
        color=ColorRGBA(r=float(reading.is_obstacle), g=float(reading.is_clear), b=0.2, a=1.0),
    )
    for marker in (beams, spots):
        marker.header, marker.ns, marker.lifetime = (
            header(reading.stamp, frame),
            reading.head,
            Duration(sec=2),
        )
        marker.action = Marker.ADD if hits else Marker.DELETE
        marker.frame_locked = True  # RViz does not wait for TF to reach the stamp of an array's marker.
    return MarkerArray(markers=[beams, spots])
