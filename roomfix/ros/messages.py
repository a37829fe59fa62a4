"""Results as ROS messages, and back. Every number is made a plain one: Humble's setters take no other."""

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from roomfix_msgs import msg as own
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from roomfix.core.geometry import Pose2D, Quaternion
from roomfix.core.results import Estimate, Fix, Place, Sighting, VerifiedPose
from roomfix.io.messages.fields import stamp_of

_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])  # x, y and yaw among ROS's six axes


def time_message(stamp: float) -> Time:
    seconds, fraction = divmod(float(stamp), 1)
    carry, nanoseconds = divmod(round(fraction * 1e9), 10**9)
    return Time(sec=int(seconds) + carry, nanosec=nanoseconds)


def header(stamp: float, frame: str = "") -> Header:
    return Header(stamp=time_message(stamp), frame_id=frame)


def point(x: float, y: float, z: float = 0.0) -> geometry.Point:
    return geometry.Point(x=float(x), y=float(y), z=float(z))


def orientation(yaw: float) -> geometry.Quaternion:
    return geometry.Quaternion(**Quaternion.from_yaw(yaw)._asdict())


def pose_message(pose: Pose2D, height: float = 0.0) -> geometry.Pose:
    return geometry.Pose(position=point(pose.x, pose.y, height), orientation=orientation(pose.yaw))


def fix_message(fix: Fix) -> geometry.PoseWithCovariance:
    covariance = np.zeros((6, 6))
    covariance[_PLANAR] = fix.covariance
    return geometry.PoseWithCovariance(pose=pose_message(fix.pose, fix.height), covariance=covariance.ravel())


def pose_from(message: geometry.Pose) -> Pose2D:
    position, turn = message.position, message.orientation
    return Pose2D(position.x, position.y, Quaternion(turn.x, turn.y, turn.z, turn.w).yaw)


def fix_from(message: geometry.PoseWithCovariance, floor: int) -> Fix:
    covariance = np.reshape(message.covariance, (6, 6))[_PLANAR]
    return Fix(pose_from(message.pose), covariance, floor, message.pose.position.z)


def transform_message(pose: Pose2D, stamp: float, parent: str, child: str, height: float = 0.0) -> TFMessage:
    shift = geometry.Vector3(x=float(pose.x), y=float(pose.y), z=float(height))
    transform = geometry.Transform(translation=shift, rotation=orientation(pose.yaw))
    stamped = geometry.TransformStamped(
        header=header(stamp, parent), child_frame_id=child, transform=transform
    )
    return TFMessage(transforms=[stamped])


def room_message(estimate: Estimate, frame: str) -> own.Room:
    return own.Room(
        header=header(estimate.stamp, frame),
        name=str(estimate.room),
        floor=int(estimate.fix.floor) if estimate.fix else own.Room.UNKNOWN_FLOOR,
        confidence=float(estimate.confidence),
    )


def sighting_message(sighting: Sighting, rooms: tuple[str, ...], site: str = "") -> own.Sighting:
    return own.Sighting(
        header=header(sighting.stamp),
        room=str(sighting.room),
        confidence=float(sighting.confidence),
        rooms=list(rooms),
        scores=sighting.scores.astype(float).tolist(),
        places=[_place_message(place) for place in sighting.places],
        site=site,
        poses=[_verified_message(pose) for pose in sighting.poses],
        mount_known=bool(sighting.mount_known),
        motion=[float(value) for value in sighting.motion or ()],
    )


def sighting_from(message: own.Sighting) -> Sighting:
    return Sighting(
        stamp_of(message),
        message.room,
        message.confidence,
        np.array(message.scores),
        tuple(map(_place_from, message.places)),
        tuple(map(_verified_from, message.poses)),
        message.mount_known,
        Pose2D(*message.motion) if message.motion else None,
    )


def _place_from(place: own.Place) -> Place:
    pose = Pose2D(place.x, place.y, place.yaw)
    return Place(pose, place.floor, place.chance, place.spread, place.view, place.verifiable)


def _verified_from(found: own.VerifiedPose) -> VerifiedPose:
    pose, covariance = Pose2D(found.x, found.y, found.yaw), np.reshape(found.covariance, (3, 3))
    shift, turn = found.map_sigmas.tolist()
    return VerifiedPose(
        pose, covariance, found.floor, found.chance, np.array(found.landmarks, int), (shift, turn)
    )


def _verified_message(found: VerifiedPose) -> own.VerifiedPose:
    x, y, yaw = map(float, found.pose)
    return own.VerifiedPose(
        x=x,
        y=y,
        yaw=yaw,
        covariance=found.covariance.astype(float).ravel(),
        floor=int(found.floor),
        chance=float(found.chance),
        landmarks=found.landmarks.tolist(),
        map_sigmas=np.array(found.map_sigmas, float),
    )


def _place_message(place: Place) -> own.Place:
    x, y, yaw = map(float, place.pose)
    return own.Place(
        x=x,
        y=y,
        yaw=yaw,
        floor=int(place.floor),
        chance=float(place.chance),
        spread=float(place.spread),
        view=int(place.view),
        verifiable=bool(place.verifiable),
    )
