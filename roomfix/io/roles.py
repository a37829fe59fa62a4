"""A role is the purpose of a topic, such as odometry. This module finds each role's topic in a bag."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from roomfix.core.errors import InputError
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings

if TYPE_CHECKING:
    from roomfix.io.bags.bag import Topic


class Role(str, Enum):
    ODOM = "odom"
    IMU = "imu"
    MAG = "mag"
    IMAGE = "image"
    LASER_IMAGE = "laser_image"
    REFERENCE = "reference"
    CAMERA_INFO = "camera_info"
    LASER_CAMERA_INFO = "laser_camera_info"
    INITIAL_POSE = "initial_pose"
    ROOM_LABEL = "room_label"
    TF = "tf"
    TF_STATIC = "tf_static"

    @property
    def setting(self) -> str:
        """The RobotSettings name of its topic. The two of TF have none."""
        return f"{self.value}_topic"

    def named_topic(self, settings: RobotSettings) -> str:
        """The value of its setting. Odometry that is to be read from TF has no topic of its own."""
        named: str = getattr(settings, self.setting, "")
        return NO_TOPIC if self is Role.ODOM and named.rpartition("/")[2] == Role.TF.value else named

    @property
    def usual_names(self) -> tuple[str, ...]:
        return _CONVENTIONS[self].names

    @property
    def option(self) -> str:
        return f"--{self.setting.replace('_', '-')}"


SENSORS = (Role.ODOM, Role.IMU, Role.MAG, Role.IMAGE, Role.LASER_IMAGE)
TF_ROLES = (Role.TF_STATIC, Role.TF)


class _Convention(NamedTuple):
    """The message types and topic names by which a role's topic is recognized."""

    types: tuple[str, ...]
    names: tuple[str, ...]
    """The usual topic names, the preferred one first."""
    by_type: bool = True


_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_INFO = ("sensor_msgs/msg/CameraInfo",)
_ODOMETRY = "nav_msgs/msg/Odometry"
_POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
_TF = ("tf2_msgs/msg/TFMessage",)
_TRUTH = ("reference_pose", "ground_truth", "ground_truth/pose", "ground_truth/odom", "ground_truth/state")
_CAMERAS = ("image", "camera/image_raw", "camera/front/image_raw", "oakd/rgb/preview/image_raw", "image_raw")
_CONVENTIONS = {
    Role.ODOM: _Convention((_ODOMETRY,), ("odom",)),
    Role.IMU: _Convention(("sensor_msgs/msg/Imu",), ("imu", "imu/data_raw", "imu/data", "imu/torso")),
    Role.MAG: _Convention(("sensor_msgs/msg/MagneticField",), ("mag", "imu/mag", "magnetic_field")),
    Role.IMAGE: _Convention(_IMAGES, _CAMERAS),
    Role.LASER_IMAGE: _Convention(_IMAGES, ("laser/image", "laser/image_raw")),
    Role.REFERENCE: _Convention((*_POSES, _ODOMETRY), _TRUTH),
    Role.CAMERA_INFO: _Convention(_INFO, ()),
    Role.LASER_CAMERA_INFO: _Convention(_INFO, ()),
    Role.INITIAL_POSE: _Convention(_POSES, ("initialpose",), by_type=False),
    Role.ROOM_LABEL: _Convention(("std_msgs/msg/String",), ("room_label",), by_type=False),
    Role.TF: _Convention(_TF, ("tf",), by_type=False),
    Role.TF_STATIC: _Convention(_TF, ("tf_static",), by_type=False),
}
_CAMERA_OF = {Role.CAMERA_INFO: Role.IMAGE, Role.LASER_CAMERA_INFO: Role.LASER_IMAGE}
_OWN_OUTPUTS = ("pose", "odometry")


def find_topics(
    topics: Mapping[str, Topic], settings: RobotSettings, roles: Iterable[Role]
) -> dict[Role, Topic]:
    """The topic of each role that has one. InputError where several fit, or a named one is not there."""
    found = {}
    for role in roles:
        fitting = candidates(topics, settings, role)
        if len(fitting) > 1:
            raise InputError(f"several topics fit; choose one with {role.option}: {_names(fitting)}")
        if fitting:
            found[role] = fitting[0]
        elif others := alternatives(topics, settings, role):
            named = role.named_topic(settings)
            raise InputError(f"no {role.value} messages on {named}; {role.option} can be: {_names(others)}")
    return found


def alternatives(topics: Mapping[str, Topic], settings: RobotSettings, role: Role) -> list[Topic]:
    """If the settings name a role's topic, those that would fit without that."""
    if role.named_topic(settings) in ("", NO_TOPIC):
        return []
    return candidates(topics, settings.model_copy(update={role.setting: ""}), role)


def candidates(topics: Mapping[str, Topic], settings: RobotSettings, role: Role) -> list[Topic]:
    """The topics that fit a role equally well."""
    convention, named = _CONVENTIONS[role], role.named_topic(settings)
    typed = [topic for topic in topics.values() if topic.count and topic.type in convention.types]
    if named == NO_TOPIC or (role is Role.REFERENCE and settings.reference_frame and not named):
        return []
    if named:
        return [topic for topic in typed if topic.name == named] or _called(typed, [named])
    if role in _CAMERA_OF:
        cameras = candidates(topics, settings, _CAMERA_OF[role])
        beside = {f"{_plain(camera).rpartition('/')[0]}/camera_info" for camera in cameras}
        return [topic for topic in typed if _plain(topic) in beside]
    taken = [other.named_topic(settings) for other in Role if other is not role]
    free = [topic for topic in typed if not any(_called([topic], [name]) for name in taken if name)]
    free = [topic for topic in free if _may_play(topic, role)]
    # A bare "image" under some namespace is any camera's name, so there it settles nothing.
    usual = _called(free, convention.names, anywhere=role is not Role.IMAGE)
    return usual or (_one_per_camera(free) if convention.by_type else [])


def _may_play(topic: Topic, role: Role) -> bool:
    name = topic.name.lower()
    last = name.rpartition("/")[2]
    if role in (Role.IMAGE, Role.LASER_IMAGE):
        no_view = "depth" in name.replace("depthai", "") or "debug" in name
        return not no_view and ("laser" in name) == (role is Role.LASER_IMAGE)
    if role not in (Role.ODOM, Role.REFERENCE):
        return True
    if _called([topic], _TRUTH):
        return role is Role.REFERENCE
    # Recorded outputs of the localizer would confirm themselves.
    if last in _OWN_OUTPUTS:
        return False
    return role is Role.ODOM or not (topic.type == _ODOMETRY or last == "initialpose" or "goal" in name)


def _plain(topic: Topic) -> str:
    return "/" + topic.name.removesuffix("/compressed").lstrip("/")


def _called(topics: list[Topic], names: Iterable[str], anywhere: bool = True) -> list[Topic]:
    """Those with the first of the names that any has: at the root, else in a namespace if it is relative."""
    wanted = [("/" + name.removesuffix("/compressed").lstrip("/"), name.startswith("/")) for name in names]
    matches = [[topic for topic in topics if _plain(topic) == name] for name, _ in wanted]
    if anywhere:
        matches += [[t for t in topics if _plain(t).endswith(name)] for name, rooted in wanted if not rooted]
    return _one_per_camera(next(filter(None, matches), []))


def _one_per_camera(topics: list[Topic]) -> list[Topic]:
    """Of a raw topic and its compressed twin, the fuller one, or else the raw one."""
    ranked = sorted(topics, key=lambda topic: (topic.count * (not topic.empty), -len(topic.name)))
    return sorted({_plain(topic): topic for topic in ranked}.values(), key=lambda topic: topic.name)


def _names(topics: Iterable[Topic]) -> str:
    return ", ".join(topic.name for topic in topics)
