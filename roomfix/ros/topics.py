"""The topics that may carry each sensor on a live robot."""

from typing import Any, NamedTuple

from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.exceptions import InvalidTopicNameException
from rclpy.validate_topic_name import validate_topic_name
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, MagneticField
from tf2_msgs.msg import TFMessage

from roomfix.core.errors import SettingsError
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.roles import Role

CAMERA_OF = {Role.CAMERA_INFO: Role.IMAGE, Role.LASER_CAMERA_INFO: Role.LASER_IMAGE}
_COMPRESSED = "/compressed"
_TYPES = {
    Role.ODOM: Odometry,
    Role.IMU: Imu,
    Role.MAG: MagneticField,
    Role.INITIAL_POSE: PoseWithCovarianceStamped,
    **dict.fromkeys(CAMERA_OF, CameraInfo),
}


class Topic(NamedTuple):
    name: str
    type: Any
    """The message's class."""

    @property
    def type_name(self) -> str:
        return f"{self.type.__module__.partition('.')[0]}/msg/{self.type.__name__}"


def topics_of(role: Role, settings: RobotSettings, camera: Topic | None = None) -> list[Topic]:
    """The best first; none for a sensor that is switched off. CameraInfo is looked for beside `camera`."""
    if role in (Role.TF, Role.TF_STATIC):
        return [Topic(f"/{role.value}", TFMessage)]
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
        return [Topic(name, _TYPES[role]) for name in names]
    return [topic for name in names for topic in _image_topics(name)]


def raw_twin(topic: Topic) -> Topic | None:
    """The raw topic beside a compressed one."""
    return Topic(topic.name.removesuffix(_COMPRESSED), Image) if topic.name.endswith(_COMPRESSED) else None


def _image_topics(name: str) -> list[Topic]:
    if name.endswith(_COMPRESSED):
        return [Topic(name, CompressedImage), Topic(name.removesuffix(_COMPRESSED), Image)]
    return [Topic(name, Image), Topic(name + _COMPRESSED, CompressedImage), Topic(name, CompressedImage)]


def _beside(image: Topic) -> str:
    folder, slash, _ = image.name.removesuffix(_COMPRESSED).rpartition("/")
    return f"{folder}{slash}camera_info"


def _valid(name: str, role: Role) -> str:
    try:
        validate_topic_name(name)
    except InvalidTopicNameException:
        raise SettingsError(f"{role.setting} cannot be {name!r}: it is no valid topic name") from None
    return name
