"""The Live and Surveying views in Chromium, with robots on real DDS. A plain node stands in for Nav2."""

import itertools
import math
import re
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from browsing import PATIENCE_MS, PHONE, viewing
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from roomfix.core.geometry import Pose2D
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.track import travelled
from roomfix.io.bags.bag import Bag
from roomfix.io.roles import Role, find_topics
from roomfix.io.runs import read_run
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import header, pose_from, pose_message
from roomfix.ros.player import Player
from roomfix.site.writer import write_site


class Robot:
    """Its odometry, its localizer, and a navigator that takes goals and never arrives."""

    def __init__(self, ros, site, namespace, *arguments):
        self.stamp, self.pose, self.goals, self.cancelled = 1000.0, Pose2D(), [], 0
        options = [
            "-p",
            f"site:={site}",
            "-p",
            "sensor_timeout:=1000.0",
            "-r",
            f"__ns:={namespace}",
            *arguments,
        ]
        self.localizer = ros.start("roomfix_localizer", "--ros-args", *options)
        self.poses = ros.collect(PoseWithCovarianceStamped, f"{namespace}/pose")
        node, action = ros.node, f"{namespace}/navigate_to_pose/_action"
        self._odometry = node.create_publisher(Odometry, f"{namespace}/odom", 10)
        self._status = node.create_publisher(GoalStatusArray, f"{action}/status", LATCHED)
        node.create_subscription(PoseStamped, f"{namespace}/goal_pose", self._take, 1)
        node.create_service(CancelGoal, f"{action}/cancel_goal", self._cancel)
        node.create_timer(0.05, self._report)

    def _report(self):
        self.stamp += 0.05
        odometry = Odometry(header=header(self.stamp, "odom"), child_frame_id="base_link")
        odometry.pose.pose = pose_message(self.pose)
        self._odometry.publish(odometry)

    def _take(self, goal):
        self.goals.append(pose_from(goal.pose))
        self._tell(GoalStatus.STATUS_EXECUTING)

    def _cancel(self, request, response):
        self.cancelled += 1
        self._tell(GoalStatus.STATUS_CANCELED)
        return response

    def _tell(self, state):
        goal = GoalStatus(status=state)
        goal.goal_info.goal_id.uuid[0] = len(self.goals)
        self._status.publish(GoalStatusArray(status_list=[goal]))


def await_text(ros, tab, pattern):
    """The test's nodes spin meanwhile."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (found := re.search(pattern, tab.page.locator("body").inner_text())):
        ros.pause(0.2)
        assert time.monotonic() < deadline, tab.page.locator("body").inner_text()
    return found


def test_a_fleet_is_watched_placed_sent_and_stopped(ros, open_tab, tmp_path):
    site, along = tmp_path / "site", np.arange(0, 8, 0.1)
    trajectory = SurveyTrajectory(
        np.column_stack([along, 0 * along]), np.zeros(80, int), np.repeat([0, 1], 40)
    )
    write_site(site, ["--hall", "kitchen"], (0.0,), [trajectory], {})
    first, second = Robot(ros, site, "/tb1", "-p", "start_pose:=[1.0,0.0,0.0]"), Robot(ros, site, "/tb2")
    with viewing(site) as address:
        tab = open_tab(f"{address}#live")
        await_text(ros, tab, r"(?s)tb2.*searching.*tb1: tracking.*x 1.00 m.*localizer: tracking")
        for _ in range(10):
            first.pose = first.pose.compose(Pose2D(0.02))
            ros.pause(0.06)
        await_text(ros, tab, "x 1.20 m")

        tab.page.get_by_role("button", name="tb2").click()
        await_text(ros, tab, "tb2: searching")
        assert tab.button("Send").is_disabled()
        tab.button("Give a start pose").click()
        tab.drag((6, 0), (6, 1))
        await_text(ros, tab, "tb2: tracking")
        ros.wait(lambda: second.poses)
        assert pose_from(second.poses[-1].pose.pose) == pytest.approx((6, 0, math.pi / 2), abs=0.03)
        assert {"tb1", "tb2"} <= set(tab.labels())

        tab.page.get_by_label("Room", exact=True).select_option("--hall")
        tab.button("Send").click()
        await_text(ros, tab, "Sent to --hall")
        assert (first.goals, second.goals) == ([], [pytest.approx((2, 0, 0), abs=0.11)])
        tab.button("Cancel").click()
        await_text(ros, tab, "(?s)was cancelled.*Nav2 has no goal")
        assert (first.cancelled, second.cancelled > 0) == (0, True)

        ros.finish(second.localizer, interrupt=True)
        await_text(ros, tab, "tb2: silent")
        assert "tb2" not in tab.labels()


def test_a_survey_drive_shows_its_loops_and_its_buttons_label_the_recording(ros, open_tab, sample_bags):
    with viewing("--image-topic=none") as address:
        tab = open_tab(address, PHONE)
        tab.button("Start").click()
        heard = [(RobotSettings(), (Role.TF_STATIC, Role.ODOM, Role.IMU, Role.MAG))]
        bag = Bag(sample_bags / "survey")
        player = ros.session.add(Player(bag, heard, "map"))
        await_text(ros, tab, r"(?s)Waiting for the robot.*ros2 bag record .*/odom .*/room_label")
        ros.wait(player.is_heard)

        labels = ros.collect(String, "room_label")
        await_text(ros, tab, r"(?s)\A(?!.*Nothing records)")
        tab.name(" <b>hall</b> ")
        ros.wait(lambda: labels)
        # It pauses after about 4 m, before it first comes back to its start.
        sent, onwards = itertools.count(), Event()
        early = sum(topic.count for topic in find_topics(bag.topics, *heard[0]).values()) // 29

        def pause_early():
            if next(sent) == early:
                onwards.wait()

        with ThreadPoolExecutor(1) as thread:
            playing = thread.submit(player.play, 20, pause_early)
            try:
                await_text(ros, tab, r"(?s)0 loops closed.*cannot be trusted.*NEEDS ANOTHER PASS")
            finally:
                onwards.set()
            ros.wait(playing.done)

        driven = travelled(np.array([one.pose for one in read_run(sample_bags / "survey").poses]))[-1]
        state = await_text(
            ros, tab, r"(?s)(\d+) m driven, [1-9]\d* loops? closed.*The map holds.*Nothing that was driven"
        )
        assert int(state[1]) == pytest.approx(driven, rel=0.1)
        assert list(tab.labels()) == ["<b>hall</b>"]
        tab.button("No room").click()
        ros.wait(lambda: len(labels) == 2)
        assert [label.data for label in labels] == ["<b>hall</b>", ""]

        tab.button("Stop following").click()
        tab.button("Start a new drive").click()
        await_text(ros, tab, "Waiting for the robot")
