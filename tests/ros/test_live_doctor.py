import re

from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, MagneticField
from tf2_msgs.msg import TFMessage

from roomfix.core.geometry import Pose2D
from roomfix.ros.messages import header, transform_message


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
