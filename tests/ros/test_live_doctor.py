import re
import time

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu, MagneticField
from tf2_msgs.msg import TFMessage

from roomfix.core.geometry import Pose2D
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import header, transform_message
from roomfix.sim import messages


def test_it_names_a_wrong_unit_and_a_sensor_on_an_unusual_topic(ros):
    odometry = ros.node.create_publisher(Odometry, "odom", 10)
    fields = ros.node.create_publisher(MagneticField, "imu/mag", 10)
    ros.node.create_publisher(Imu, "bno055/imu", 10)
    sent = []

    def publish():
        now = header(ros.node.get_clock().now().nanoseconds / 1e9, "base_link")
        field = MagneticField(header=now)
        field.magnetic_field.x, field.magnetic_field.z = 0.2, -0.45
        odometry.publish(Odometry(header=header(now.stamp.sec + now.stamp.nanosec / 1e9, "odom")))
        fields.publish(field)
        sent.append(fields.get_subscription_count())

    ros.node.create_timer(0.05, publish)
    doctor = ros.start("roomfix", "doctor", "--seconds", 600)
    ros.wait(lambda: sum(sent) > 60)
    status, text = ros.finish(doctor, interrupt=True)
    assert status == 1
    assert re.search(r"^odom +/odom +\d+", text, re.MULTILINE)
    assert "gauss" in text.partition("Problems:")[2]
    assert "unless named by an option: /bno055/imu" in text


def test_it_finds_odometry_that_is_only_on_tf(ros):
    tf = ros.node.create_publisher(TFMessage, "/tf", 10)
    sent = []

    def publish():
        now = ros.node.get_clock().now().nanoseconds / 1e9
        tf.publish(transform_message(Pose2D(1.0), now, "odom", "base_footprint"))
        sent.append(tf.get_subscription_count())

    ros.node.create_timer(0.05, publish)
    doctor = ros.start("roomfix", "doctor", "--seconds", 600)
    ros.wait(lambda: sum(sent) > 60)
    status, text = ros.finish(doctor, interrupt=True)
    assert status == 0, text
    assert re.search(r"^odom +/tf +\d+", text, re.MULTILINE)
    assert "from odom to base_footprint" in text


@pytest.mark.parametrize(
    ("driver", "topic", "reason"),
    [
        ("sound", "image_raw/compressed", ""),
        ("empty", "image_raw", "format:=RGB888"),
        ("lazy", "image_raw", "only while the raw topic has a subscriber"),
    ],
)
def test_it_records_the_compressed_topic_only_if_that_alone_gives_pictures(ros, driver, topic, reason):
    """TurtleBot3's compressed pictures are empty, and Nao's driver is lazy."""
    raw = ros.node.create_publisher(Image, "/r1/camera/image_raw", 10)
    compressed = ros.node.create_publisher(CompressedImage, "/r1/camera/image_raw/compressed", 10)
    info = ros.node.create_publisher(CameraInfo, "/r1/camera/camera_info", 10)
    static = ros.node.create_publisher(TFMessage, "/r1/tf_static", LATCHED)
    static.publish(transform_message(Pose2D(0.1), 1.0, "base_link", "camera_link"))
    noise = np.random.default_rng(0)

    def publish():
        now, picture = time.time(), noise.integers(0, 256, (96, 128, 3), np.uint8)
        if driver == "lazy" and not ros.node.count_subscribers(raw.topic_name):
            return
        frames = [
            messages.image(messages.header(now, "camera_link"), picture, kind) for kind in ("rgb8", "jpeg")
        ]
        frames[1].data = frames[1].data[: 0 if driver == "empty" else None]
        for publisher, frame in zip((raw, compressed), frames, strict=True):
            publisher.publish(bytes(messages.TYPES.serialize_cdr(frame, frame.__msgtype__)))
        lens = [100.0, 0.0, 64.0, 0.0, 100.0, 48.0, 0.0, 0.0, 1.0]
        info.publish(CameraInfo(header=header(now, "camera_link"), width=128, height=96, k=lens))

    ros.node.create_timer(0.1, publish)
    status, text = ros.finish(ros.start("roomfix", "doctor", "--namespace", "r1", "--seconds", 4))
    (line,) = re.findall(r"^ros2 bag record -o tour (.*)", text, re.MULTILINE)
    assert set(line.split()) == {
        f"/r1/camera/{topic}",
        "/r1/camera/camera_info",
        "/r1/tf_static",
        "/r1/room_label",
    }
    assert reason in text
    assert status == 0, text
