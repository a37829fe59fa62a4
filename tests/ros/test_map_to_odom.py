"""Where TF puts the base, on robots whose odometry is not simply the same on the topic and on TF."""

from dataclasses import replace

import numpy as np
import pytest
from tf2_msgs.msg import TFMessage

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.progress import silently
from roomfix.core.settings.node import OutputSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.messages.fields import stamp_of
from roomfix.io.messages.tf import TfMessage
from roomfix.io.messages.transforms import Transforms
from roomfix.ros.listener import Listener
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.ros.player import Playback, play
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.drivers import Drivers
from roomfix.sim.publisher import Publisher
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START

FLAT = layouts.flat()
SECONDS, SEARCH = 45, 25
DRIVE = Recording(FLAT, routes.wander(FLAT, SECONDS), replace(WHEELED, camera=None), 3)
FILTERED = Drivers(odometry="filtered")
DAY = 24 * 3600


def renamed_odom(transform):
    """As robot_pose_ekf does it."""
    transform.header.frame_id = "odom_combined"


def of_the_footprint(transform):
    """The topic names base_link, and the static transform that joins the two never comes."""
    transform.child_frame_id = "base_footprint"


def on_another_clock(transform):
    transform.header.stamp.sec += DAY


@pytest.mark.parametrize(
    ("drivers", "change", "base", "ahead"),
    [
        (FILTERED, None, "base_link", 0),
        (replace(FILTERED, tf_delay=0.4), None, "base_link", 0),
        (replace(FILTERED, frame_prefix="tb1/", base_frame="base_footprint"), None, "tb1/base_footprint", 0),
        (FILTERED, renamed_odom, "base_link", 0),
        (FILTERED, of_the_footprint, "base_footprint", 0),
        (FILTERED, on_another_clock, "base_link", DAY),
        (Drivers(odometry="tf"), None, "base_link", 0),
    ],
    ids=["filtered", "late", "prefixed", "odom_combined", "footprint", "another clock", "TF alone"],
)
def test_tf_puts_the_base_on_the_truth(ros, field_site, tmp_path, monkeypatch, drivers, change, base, ahead):
    sent = list(Publisher(DRIVE, drivers).everything(reference=False))
    for _, topic, message in sent:
        if change and topic == "tf":
            change(message.transforms[0])
    monkeypatch.setattr(Publisher, "everything", lambda *_: iter(sent))
    write_bag(tmp_path / "bag", DRIVE, drivers)
    heard = ros.collect(TFMessage, "/tf")
    node = ros.session.add(LocalizerNode({"site": str(field_site), "use_sim_time": True}))
    listener = ros.session.add(Listener(lambda line: None, recording=False))
    list(play(ros.session, [node], listener, Playback(Bag(tmp_path / "bag"), 10, silently)))

    # The tree is asked as Nav2 asks it: for the newest pose, each time that the robot's transform comes.
    tree, distances, turns, margins, valid_until = Transforms(), [], [], [], 0.0
    for transform in (transform for message in heard for transform in message.transforms):
        tree.add(TfMessage.of(TFMessage(transforms=[transform])), static=False)
        stamp = stamp_of(transform)
        if transform.header.frame_id == "map":
            valid_until = stamp
        elif stamp - ahead > START + SEARCH:
            pose, true = Pose2D.of_matrix(tree.lookup("map", base, stamp)), DRIVE.truth.pose_at(stamp - ahead)
            distances.append(pose.distance_to(true))
            turns.append(abs(wrap(pose.yaw - true.yaw)))
            margins.append(valid_until - stamp)
    assert len(distances) > 0.95 * (SECONDS - SEARCH) * WHEELED.odometry.rate
    assert np.mean(distances) < 0.1
    assert np.max(distances) < 0.25
    assert np.degrees(np.mean(turns)) < 3
    assert -1 < np.median(margins) <= OutputSettings().transform_tolerance + drivers.tf_delay + 0.1
