from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.results import Fix, Place, Sighting, VerifiedPose
from roomfix.ros import messages


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_a_sighting_of_numpy_numbers_arrives_unchanged():
    place = Place(
        Pose2D(*np.float32([1.5, -2, 3])), np.int64(1), np.float32(0.75), np.float32(1.5), np.int64(17)
    )
    sighting = Sighting(np.float64(1.7e9 + 0.25), "café", np.float32(0.5), np.float32([0.5, 0.25]), (place,))
    arrived = messages.sighting_from(sent(messages.sighting_message(sighting, ("café", "hall"))))
    assert (arrived.stamp, arrived.room, arrived.confidence) == (1.7e9 + 0.25, "café", 0.5)
    assert arrived.scores.tolist() == [0.5, 0.25]
    assert arrived.places == (place,)


def test_a_verified_sighting_arrives_unchanged():
    covariance = np.float32([[1, 0.5, 0.25], [0.5, 2, 0], [0.25, 0, 3]])
    found = VerifiedPose(Pose2D(1.5, -2, 3), covariance, 1, 0.75, np.int32([4, 70_000]), (0.5, 0.25))
    place = Place(Pose2D(), 0, 0.5, 1.0, 3, verifiable=True)
    sighting = Sighting(1.0, "hall", 1.0, np.ones(1), (place,), (found,), True, Pose2D(1, 0, 0.25))
    arrived = messages.sighting_from(sent(messages.sighting_message(sighting, ("hall",))))
    assert (arrived.places, arrived.mount_known, arrived.motion) == ((place,), True, (1, 0, 0.25))
    np.testing.assert_equal(astuple(arrived.poses[0])[1:], astuple(found)[1:])
    assert arrived.poses[0].pose == found.pose


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.floats(-3.1415, 3.1415))
def test_a_fix_arrives_unchanged_with_its_covariance_on_x_y_and_yaw(x, y, yaw):
    covariance = np.array([[1.0, 0.1, 0.2], [0.1, 2.0, 0.3], [0.2, 0.3, 3.0]])
    message = sent(messages.fix_message(Fix(Pose2D(x, y, yaw), covariance, 1, 3)))
    assert message.covariance[[0, 1, 5, 7, 11, 35]].tolist() == [1.0, 0.1, 0.2, 2.0, 0.3, 3.0]
    arrived = messages.fix_from(message, 1)
    assert (*arrived.pose[:2], arrived.height) == (x, y, 3.0)
    assert wrap(arrived.pose.yaw - yaw) == pytest.approx(0, abs=1e-9)
    assert (arrived.covariance == covariance).all()


def test_a_stamp_just_below_a_second_carries_over():
    time = messages.time_message(4.9999999999)
    assert (time.sec, time.nanosec) == (5, 0)
