from types import SimpleNamespace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from roomfix.sim import messages

START = 1_700_000_000.0


def imu(time, force=(0, 0, 9.8), spin=(0, 0, 0.1), frame="base_link", clock=START):
    return messages.imu(messages.header(clock + time, frame), force, spin, disowned=True)


def mag(time, field=(2e-5, 0, -4e-5), frame="base_link", clock=START):
    return messages.magnetic_field(messages.header(clock + time, frame), field)


def odom(time, x=0.0, yaw=0.0, child="base_link", clock=START):
    return messages.odometry(messages.header(clock + time, "odom"), child, (x, 0, 0, 0, 0, yaw), (0,) * 6)


def pose(time, x=0.0, z=0.0, yaw=0.0, frame="map", clock=START):
    return messages.pose_stamped(messages.header(clock + time, frame), (x, 0, z, 0, 0, yaw))


def image(time, frame="camera", encoding="rgb8", clock=START):
    picture = np.full((12, 16, 3), (200, 100, 50), np.uint8)
    picture[-1, -1, -1] += (
        round(1000 * time) % 7
    )  # As a sensor's noise would, or the camera counts as frozen.
    return messages.image(messages.header(clock + time, frame), picture, encoding)


def tf(time, *links):
    return messages.transforms(*[(messages.header(START + time, up), down, at) for up, down, at in links])


def drive(seconds=10, rate=20):
    """Entries of a robot that drives along x at 0.5 m/s through a changing field."""
    entries = []
    for time in np.arange(0, seconds, 1 / rate).tolist():
        entries += [
            ("/odom", time, odom(time, x=time / 2)),
            ("/imu/data_raw", time, imu(time)),
            ("/imu/mag", time, mag(time, (2e-5, time * 1e-7, -4e-5))),
        ]
    return entries


def write_bag(path, entries, storage="mcap", compression=None):
    """Entries are topic, seconds after START on the recorder's clock, and message."""
    types, ros1 = messages.TYPES, storage == "ros1"
    if ros1:
        writer, types = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, message in entries:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            data = messages.TYPES.serialize_cdr(message, kind)
            data = messages.TYPES.cdr_to_ros1(data, kind) if ros1 else data
            writer.write(connections[topic], messages.nanoseconds(START + time), data)
    return path


@pytest.fixture(scope="session")
def make():
    """Builders of messages and bags. Times are seconds after `make.START`."""
    builders = imu, mag, odom, pose, image, tf, drive, write_bag, messages.text
    return SimpleNamespace(START=START, **{builder.__name__: builder for builder in builders})
