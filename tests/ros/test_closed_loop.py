"""The live simulated robot on ROS. A small path follower stands where Nav2 would."""

import heapq
import math
import os
from unittest.mock import patch

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid, Odometry
from roomfix_msgs.msg import Room
from rosgraph_msgs.msg import Clock
from scipy.ndimage import distance_transform_edt
from std_msgs.msg import String, UInt32
from tf2_msgs.msg import TFMessage

from roomfix.core.geometry import Pose2D
from roomfix.core.settings.simulation import SimulationSettings
from roomfix.io.messages.fields import stamp_of
from roomfix.navigation.goals import site_goals
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import header, pose_from, time_message
from roomfix.ros.navigation.floor_map import floor_from
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.ros.nodes.simulator import SimulatorNode
from roomfix.ros.run import start_nodes
from roomfix.sim.live import STEP
from roomfix.sim.scenario import live_robot
from roomfix.sim.truth import START
from roomfix.site.map_files import FREE
from roomfix.site.site import Site


def shortest_path(floor, start, end):
    """Dijkstra's, over free cells alone and along their middle. Empty if there is none."""
    clearance = distance_transform_edt(floor.cells == FREE)
    first, last = (
        tuple(((np.array(p[:2]) - floor.origin[:2]) // floor.resolution).astype(int)) for p in (start, end)
    )
    queue, onward = [(0.0, last, None)], {}
    while queue and first not in onward:
        cost, (x, y), parent = heapq.heappop(queue)
        if (x, y) not in onward and clearance[y, x]:
            onward[x, y] = parent
            for east, north in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                heapq.heappush(queue, (cost + 1 + 8 / clearance[y, x], (x + east, y + north), (x, y)))
    cells = [first] if first in onward else []
    while cells and onward[cells[-1]]:
        cells.append(onward[cells[-1]])
    return [floor.origin[:2] + (np.array(cell) + 0.5) * floor.resolution for cell in cells]


class PathFollower:
    """It knows what Nav2 would: `map`, TF and `goal_pose`. Like Nav2, it drops goals until it is active."""

    def __init__(self, ros):
        self._frames, self._path, self._state, self._asked = {}, [], State.PRIMARY_STATE_INACTIVE, 0
        self._maps = ros.collect(OccupancyGrid, "map", latched=True)
        self._commands = ros.node.create_publisher(Twist, "cmd_vel", 1)
        self._status = ros.node.create_publisher(GoalStatusArray, "navigate_to_pose/_action/status", LATCHED)
        ros.node.create_subscription(TFMessage, "/tf", self._follow, 100)
        ros.node.create_subscription(PoseStamped, "goal_pose", self._plan, 1)
        ros.node.create_service(GetState, "bt_navigator/get_state", self._tell_state)

    def command(self, forward, turn):
        twist = Twist()
        twist.linear.x, twist.angular.z = float(forward), float(turn)
        self._commands.publish(twist)

    def _pose(self):
        return self._frames["odom"].compose(self._frames["base_link"])

    def _tell_state(self, request, response):
        self._asked += 1
        if self._asked > 1:
            self._state = State.PRIMARY_STATE_ACTIVE
        response.current_state.id = self._state
        return response

    def _plan(self, goal):
        if self._state == State.PRIMARY_STATE_ACTIVE:
            self._path = shortest_path(floor_from(self._maps[-1]), self._pose(), pose_from(goal.pose))
            self._report(GoalStatus.STATUS_EXECUTING if self._path else GoalStatus.STATUS_ABORTED)

    def _follow(self, message):
        for link in message.transforms:
            shift, turn = link.transform.translation, link.transform.rotation
            self._frames[link.child_frame_id] = Pose2D(shift.x, shift.y, 2 * math.atan2(turn.z, turn.w))
        if not self._path:
            return
        pose = self._pose()
        while self._path and math.dist(self._path[0], pose[:2]) < 0.3:
            self._path.pop(0)
        if self._path:
            ahead = pose.step_to(Pose2D(*self._path[0]))
            bearing = math.atan2(ahead.y, ahead.x)
            self.command(0.3 * (abs(bearing) < 0.5), np.clip(1.5 * bearing, -0.8, 0.8))
        else:
            self.command(0, 0)
            self._report(GoalStatus.STATUS_SUCCEEDED)

    def _report(self, status):
        self._status.publish(GoalStatusArray(status_list=[GoalStatus(status=status)]))


def test_goto_takes_the_robot_from_an_unknown_start_to_the_farthest_room(ros, sample_site):
    robot, drivers = live_robot(SimulationSettings(run_seed=1))
    simulator, follower = ros.session.add(SimulatorNode(robot, drivers)), PathFollower(ros)
    site = Site.open(sample_site)
    start_nodes(ros.session, site, {"use_sim_time": True})
    statuses = ros.collect(String, "status", latched=True)

    def step():
        """Up to five times as fast as real time, but on a busy computer no node is left behind."""
        ros.session.read_all()
        simulator.step()

    ros.node.create_timer(STEP / 5, step)
    turning = ros.node.create_timer(0.05, lambda: follower.command(0, 0.5))
    ros.wait(lambda: statuses and statuses[-1].data == "tracking")
    turning.cancel()
    follower.command(0, 0)

    goal = max(site_goals(site), key=lambda goal: goal.pose.distance_to(robot.pose))
    assert goal.room != robot.room.name
    goto = ros.start("roomfix", "goto", sample_site, goal.room, "--timeout", 120)
    assert ros.finish(goto) == (0, f"Sent to {goal}\nArrived in {goal.room}\n")
    assert (robot.room.name, robot.bumps) == (goal.room, 0)
    assert robot.pose.distance_to(goal.pose) < 0.5


def test_the_command_runs_a_turtlebot_that_takes_its_drivers_type_and_reports_a_bump(ros):
    domain = os.environ["ROS_DOMAIN_ID"]
    options = ["--robot=turtlebot3", "--room-count=1", "--leave-out=camera", "--topic-namespace=tb1"]
    with patch.dict(os.environ, ROS_DOMAIN_ID="0", ROS_DISTRO="jazzy"):
        simulator = ros.start("roomfix", "simulate", "--live", "--speed=10", "--domain", domain, *options)
    bumps, odometry = ros.collect(UInt32, "/tb1/bumps", latched=True), ros.collect(Odometry, "/tb1/odom")
    wrong = ros.node.create_publisher(Twist, "/tb1/cmd_vel", 1)
    ros.wait(
        lambda: "carries Twist, but this robot takes TwistStamped" in ros.programs[simulator].read_text()
    )
    ros.node.destroy_publisher(wrong)

    commands, forward = ros.node.create_publisher(TwistStamped, "/tb1/cmd_vel", 1), TwistStamped()
    forward.twist.linear.x = 0.2
    ros.node.create_timer(0.1, lambda: commands.publish(forward))
    ros.wait(lambda: bumps and bumps[-1].data)
    assert odometry[-1].child_frame_id == "tb1/base_footprint"
    assert max(message.twist.twist.linear.x for message in odometry) > 0.19
    status, text = ros.finish(simulator, interrupt=True)
    assert status == 0
    assert "bumped into something in kitchen" in text
    assert text.endswith("Bumps: 1\n")


def test_messages_that_come_before_the_first_clock_do_no_harm(ros, field_site):
    odometry, clock = (
        ros.node.create_publisher(Odometry, "odom", 10),
        ros.node.create_publisher(Clock, "/clock", 1),
    )
    reports, rooms = ros.collect(DiagnosticArray, "/diagnostics"), ros.collect(Room, "room")
    ros.session.add(LocalizerNode({"site": str(field_site), "use_sim_time": True}))
    ros.wait(lambda: odometry.get_subscription_count() and clock.get_subscription_count())
    for tick in range(40):
        if tick >= 5:
            clock.publish(Clock(clock=time_message(START + tick / 20)))
        odometry.publish(Odometry(header=header(START + tick / 20, "odom"), child_frame_id="base_link"))
        ros.pause(0.01)
    reports.clear()
    ros.wait(lambda: reports)
    assert stamp_of(rooms[-1]) == pytest.approx(START + 2, abs=0.3)
    (rate,) = (value.value.split()[1] for value in reports[-1].status[0].values if value.key == "odom")
    assert float(rate) == pytest.approx(20, rel=0.3)
