import pytest

from roomfix.core.errors import InputError
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Topic
from roomfix.io.roles import Role, find_topics

IMU, ODOM, TEXT = "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry", "std_msgs/msg/String"
RAW, JPEG, INFO = (f"sensor_msgs/msg/{name}" for name in ("Image", "CompressedImage", "CameraInfo"))
POSE, COVARIANT = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"


def found(types, role, **settings):
    topics = {name: Topic(name, kind, 10) for name, kind in types.items()}
    topic = find_topics(topics, RobotSettings(**settings), [role]).get(role)
    return topic and topic.name


@pytest.mark.parametrize(
    ("types", "role", "wanted"),
    [
        ({"/imu/data": IMU, "/imu/data_raw": IMU, "/oakd/imu": IMU}, Role.IMU, "/imu/data_raw"),
        ({"/tb1/odom": ODOM, "/tb1/odometry/filtered": ODOM}, Role.ODOM, "/tb1/odom"),
        ({"/wheels": ODOM, "/ground_truth": ODOM}, Role.ODOM, "/wheels"),
        ({"/wheels": ODOM, "/ground_truth": ODOM}, Role.REFERENCE, "/ground_truth"),
        ({"/odom": ODOM}, Role.REFERENCE, None),
        (
            {"/amcl_pose": COVARIANT, "/initialpose": COVARIANT, "/goal_pose": POSE},
            Role.REFERENCE,
            "/amcl_pose",
        ),
        ({"/tb1/pose": COVARIANT}, Role.REFERENCE, None),
        ({"/odometry": ODOM}, Role.ODOM, None),
        ({"/room_name": TEXT, "/robot_description": TEXT}, Role.ROOM_LABEL, None),
        (
            {"/eye/image": RAW, "/eye/image/compressed": JPEG, "/eye/depth/image": RAW},
            Role.IMAGE,
            "/eye/image",
        ),
        ({"/laser/image": RAW}, Role.IMAGE, None),
        ({"/laser/image": RAW, "/image": RAW}, Role.LASER_IMAGE, "/laser/image"),
        (
            {"/a/x/compressed": JPEG, "/a/camera_info": INFO, "/camera_info": INFO},
            Role.CAMERA_INFO,
            "/a/camera_info",
        ),
    ],
)
def test_topics_are_found_by_name_then_by_type(types, role, wanted):
    assert found(types, role) == wanted


def test_several_that_fit_are_listed_with_the_option():
    cameras = {"/left/image": RAW, "/right/image": RAW}
    with pytest.raises(InputError, match="--image-topic: /left/image, /right/image"):
        found(cameras, Role.IMAGE)
    assert found(cameras, Role.IMAGE, image_topic="right/image") == "/right/image"
    assert found(cameras, Role.IMAGE, laser_image_topic="/left/image") == "/right/image"
    assert found(cameras, Role.IMAGE, image_topic="none") is None


def test_a_named_topic_matches_in_a_namespace_and_compressed():
    name = "/tb1/camera/image_raw/compressed"
    assert found({name: JPEG}, Role.IMAGE, image_topic="camera/image_raw") == name


def test_a_mistyped_topic_is_refused_with_those_that_fit():
    with pytest.raises(InputError, match="on /imo; --imu-topic can be: /imu"):
        found({"/imu": IMU}, Role.IMU, imu_topic="/imo")
