"""The topics that may carry each sensor and TF on a live robot."""

from typing import Any, NamedTuple

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, MagneticField
from tf2_msgs.msg import TFMessage

from roomfix.core.errors import SettingsError
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.roles import TF_ROLES, Role

CAMERA_OF = {Role.CAMERA_INFO: Role.IMAGE, Role.LASER_CAMERA_INFO: Role.LASER_IMAGE}
_COMPRESSED = "/compressed"
_TYPES = {
    Role.ODOM: Odometry,
    Role.IMU: Imu,
    Role.MAG: MagneticField,
    Role.INITIAL_POSE: PoseWithCovarianceStamped,
    **dict.fromkeys(CAMERA_OF, CameraInfo),
}


class TypedTopic(NamedTuple):
    name: str
    type: Any
    """The message's class."""

    @property
    def type_name(self) -> str:
        return f"{self.type.__module__.partition('.')[0]}/msg/{self.type.__name__}"


def topics_of(role: Role, settings: RobotSettings, camera: TypedTopic | None = None) -> list[TypedTopic]:
    """The best first; none for a sensor that is switched off. CameraInfo is looked for beside `camera`."""
    if role in (Role.TF, Role.TF_STATIC):
        return [TypedTopic(f"/{role.value}", TFMessage)]
    named = role.named_topic(settings)
    if named == NO_TOPIC:
        return []
    if named:
        names = [_valid(named, role)]
    elif role in CAMERA_OF:
        names = [_beside(image) for image in ([camera] if camera else topics_of(CAMERA_OF[role], settings))]
    else:
        names = list(role.usual_names)
    if role in _TYPES:
        return [TypedTopic(name, _TYPES[role]) for name in names]
    return [topic for name in names for topic in _image_topics(name)]


def raw_twin(topic: TypedTopic) -> TypedTopic | None:
    """The raw topic beside a compressed one."""
    return (
        TypedTopic(topic.name.removesuffix(_COMPRESSED), Image) if topic.name.endswith(_COMPRESSED) else None
    )


def compressed_twin(raw: TypedTopic) -> TypedTopic:
    return TypedTopic(raw.name + _COMPRESSED, CompressedImage)


def _image_topics(name: str) -> list[TypedTopic]:
    if name.endswith(_COMPRESSED):
        return [TypedTopic(name, CompressedImage), TypedTopic(name.removesuffix(_COMPRESSED), Image)]
    return [
        TypedTopic(name, Image),
        TypedTopic(name + _COMPRESSED, CompressedImage),
        TypedTopic(name, CompressedImage),
    ]


def _beside(image: TypedTopic) -> str:
    folder, slash, _ = image.name.removesuffix(_COMPRESSED).rpartition("/")
    return f"{folder}{slash}camera_info"


def _valid(name: str, role: Role) -> str:
    try:
        validate_topic_name(name)
    except InvalidTopicNameException:
        raise SettingsError(f"{role.setting} cannot be {name!r}: it is no valid topic name") from None
    return name


class TfTree:
    """A node is on its namespace's TF, if the robot publishes there, and else on the global one."""

    def __init__(self, node: Node, sends: bool) -> None:
        self._node, self._sends = node, sends
        self._root = "/"
        # An outdated one stays, since a worker may be using it.
        self._publishers: list[Any] = []
        self.follow()

    def topic(self, role: Role) -> TypedTopic:
        return TypedTopic(self._root + role.value, TFMessage)

    def follow(self) -> None:
        """The robot's drivers may start later than this node."""
        node = self._node
        namespaced = self._root and node.get_namespace() != "/"
        if namespaced and any(node.count_publishers(role.value) for role in TF_ROLES):
            self._root = ""
        elif self._publishers:
            return
        if self._sends:
            self._publishers.append(node.create_publisher(TFMessage, self.topic(Role.TF).name, 100))

    def publish(self, transforms: TFMessage) -> None:
        if self._publishers:
            self._publishers[-1].publish(transforms)

    def close(self) -> None:
        while self._publishers:
            self._node.destroy_publisher(self._publishers.pop())
