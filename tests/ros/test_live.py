"""Each node in a process of its own, with the sample bag played to them over DDS."""

import math
import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs import msg as navigation
from roomfix_msgs.msg import Room, Sighting
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Odometry
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.node import OutputSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.messages.fields import stamp_of
from roomfix.io.recording import read_readings
from roomfix.io.roles import Role
from roomfix.io.runs import Run, read_run
from roomfix.replay import Replay
from roomfix.report.scoring import score
from roomfix.ros.listener import Listener
from roomfix.ros.player import Player
from roomfix.site.site import Site

AFTER_THE_SEARCH = EvaluationSettings(skip_seconds=15)
BOTH_NODES = (Role.TF_STATIC, Role.IMU, Role.MAG)
LISTENERS = [
    (RobotSettings(), (*BOTH_NODES, *own)) for own in ((Role.TF, Role.ODOM), (Role.IMAGE, Role.CAMERA_INFO))
]
LEAD = 0.6
"""Seconds by which the bag may run ahead of the nodes. Frames are 0.5 s apart."""


@pytest.fixture(scope="module")
def live(network, sample_site, sample_bags, tmp_path_factory):
    with network(tmp_path_factory.mktemp("live")) as ros:
        arguments = ["--ros-args", "-p", f"site:={sample_site}", "-p", "use_sim_time:=true"]
        nodes = [ros.start(name, *arguments) for name in ("roomfix_recognizer", "roomfix_localizer")]
        heard = SimpleNamespace(
            clock=ros.collect(Clock, "/clock"),
            sightings=ros.collect(Sighting, "sighting"),
            rooms=ros.collect(Room, "room"),
            odometry=ros.collect(navigation.Odometry, "odometry"),
            tf=ros.collect(TFMessage, "/tf"),
            paths=ros.collect(navigation.Path, "path"),
            markers=ros.collect(MarkerArray, "markers"),
            reports=ros.collect(DiagnosticArray, "/diagnostics"),
        )
        listener = ros.session.add(Listener(lambda line: None, recording=True))
        player = ros.session.add(Player(Bag(sample_bags / "run"), LISTENERS, "map"))
        ros.wait(lambda: player.is_heard() and len({report.status[0].name for report in heard.reports}) == 2)
        stop, estimates = Event(), []

        def behind():
            """The bag waits for the nodes, so that a busy computer changes no result."""
            answers = (heard.sightings, heard.rooms)
            if not heard.clock:
                return False
            first, now = seconds(heard.clock[0]), seconds(heard.clock[-1])
            return any(now - max(stamp_of(answer[-1]) if answer else 0, first) > LEAD for answer in answers)

        def stopped():
            while behind() and not stop.is_set():
                time.sleep(0.005)
            return stop.is_set()

        with ThreadPoolExecutor(1) as thread:
            playing = thread.submit(player.play, 5, stopped)
            try:
                while not playing.done():
                    ros.wait(lambda: listener.has_estimate() or playing.done())
                    estimates += listener.estimates()
            finally:
                stop.set()
            playing.result()
        heard.matched = [m for drawn in heard.markers for m in drawn.markers if m.ns == "matched landmarks"]
        heard.markers.clear()
        ros.wait(lambda: len(heard.markers) > 1)
        heard.run = Run.of([*estimates, *listener.estimates()])
        heard.ends = [ros.finish(node, interrupt=True) for node in nodes]
    return heard


def seconds(tick):
    return tick.clock.sec + tick.clock.nanosec / 1e9


@pytest.fixture(scope="module")
def truth(sample_bags):
    return read_run(sample_bags / "run")


def nearest(items, stamp):
    after = bisect_left(items, stamp, key=lambda item: item.stamp)
    return min(items[max(after - 1, 0) : after + 1], key=lambda item: abs(item.stamp - stamp))


def test_room_and_pose_hold_to_the_truth(live, truth):
    result = score(live.run, truth, AFTER_THE_SEARCH)
    assert result.poses.lost < 2
    assert result.poses.mean < 0.2
    assert result.poses.heading < 3
    assert result.rooms.wrong < 10


def test_they_agree_with_the_offline_result_within_5_cm_and_2_degrees(live, sample_site, sample_bags):
    offline = Run.of(Replay(Site.open(sample_site)).of_bag(sample_bags / "run"))
    result = score(live.run, offline, AFTER_THE_SEARCH)
    assert result.poses.lost < 2
    assert result.poses.mean < 0.05
    assert result.poses.heading < 2
    assert result.rooms.wrong < 5


def test_map_to_odom_puts_the_odometry_on_the_truth(live, truth, sample_bags):
    odometry = list(read_readings(sample_bags / "run", RobotSettings(), {Odometry}))
    sent = [t for message in live.tf for t in message.transforms if t.header.frame_id == "map"]
    assert {transform.child_frame_id for transform in sent} == {"odom"}
    stamps = np.array([stamp_of(transform) for transform in sent]) - OutputSettings().transform_tolerance
    assert stamps[0] >= live.run.poses[0].stamp - 0.1
    settled = stamps > truth.poses[0].stamp + AFTER_THE_SEARCH.skip_seconds
    assert np.diff(stamps[settled]).max() < OutputSettings().transform_tolerance
    distances, turns = [], []
    for stamp, message in zip(stamps, sent, strict=True):
        shift, turn = message.transform.translation, message.transform.rotation
        assert (shift.z, turn.x, turn.y) == (0, 0, 0)
        map_to_odom = Pose2D(shift.x, shift.y, 2 * math.atan2(turn.z, turn.w))
        pose, true = map_to_odom.compose(nearest(odometry, stamp).pose), nearest(truth.poses, stamp).pose
        distances.append(pose.distance_to(true))
        turns.append(abs(wrap(pose.yaw - true.yaw)))
    assert np.mean(distances, where=settled) < 0.2
    assert np.median(np.degrees(turns)[settled]) < 3


def test_rviz_is_shown_the_path_the_room_and_the_hypotheses(live, truth):
    end = truth.poses[-1].pose
    markers = {marker.ns: marker for marker in reversed(live.markers[-1].markers)}
    assert markers["room"].text.splitlines()[0] == truth.rooms[-1].room
    for pose in (markers["hypotheses"].pose, live.paths[-1].poses[-1].pose, live.odometry[-1].pose.pose):
        assert math.hypot(pose.position.x - end.x, pose.position.y - end.y) < 0.6
    assert len(live.paths[-1].poses) > 50
    assert (live.odometry[-1].header.frame_id, live.odometry[-1].child_frame_id) == ("map", "base_link")


def test_rviz_is_shown_the_matched_landmarks_between_floor_and_ceiling(live):
    heights = [point.z for marker in live.matched for point in marker.points]
    assert len(heights) > 100
    assert np.mean([-0.2 < height < 2.8 for height in heights]) > 0.9


def test_a_clean_bag_gives_no_warning_and_ctrl_c_ends_both_quietly(live):
    for status, text in live.ends:
        assert status == 0
        # A node that had to wait for the other may have said that nothing has come yet.
        assert [line for line in text.splitlines() if "nothing has come" not in line] == []
