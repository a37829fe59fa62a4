"""`roomfix goto` beside a real localizer. A node with bt_navigator's topics stands where Nav2 would."""

import math

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid, Odometry
from std_msgs.msg import String
from std_srvs.srv import Empty
from visualization_msgs.msg import MarkerArray

from roomfix.cli.main import main
from roomfix.core.errors import RoomfixError
from roomfix.core.geometry import Pose2D
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import site_goals
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import header, pose_from, pose_message
from roomfix.ros.navigation.floor_map import floor_from
from roomfix.ros.navigation.goal_client import GoalClient
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.sim import layouts
from roomfix.sim.floor_plan import write_map
from roomfix.site.map_files import FREE, OCCUPIED, UNMAPPED, read_map
from roomfix.site.site import Site
from roomfix.site.writer import write_site

PATIENT = 120


@pytest.fixture
def site(tmp_path):
    """A hall and a kitchen along x, and above them an attic along y."""
    along = np.arange(0, 8, 0.1)
    positions = np.concatenate([np.column_stack([along, 0 * along]), np.column_stack([0 * along, along])])
    trajectory = SurveyTrajectory(positions, np.repeat([0, 1], 80), np.repeat([1, 2, 0], [40, 40, 80]))
    write_site(tmp_path / "site", ["attic", "hall", "kitchen"], (0.0, 3.0), [trajectory], {})
    return tmp_path / "site"


class Robot:
    def __init__(self, ros, prefix=""):
        self.stamp, self.pose = 1000.0, Pose2D()
        self._odometry = ros.node.create_publisher(Odometry, f"{prefix}odom", 10)
        self.statuses = ros.collect(String, f"{prefix}status", latched=True)
        self.goals = ros.collect(PoseStamped, f"{prefix}goal_pose")
        ros.node.create_timer(0.05, self._report)

    def is_placed(self):
        return self.statuses and self.statuses[-1].data == "tracking"

    def _report(self):
        self.stamp += 0.05
        odometry = Odometry(header=header(self.stamp, "odom"), child_frame_id="base_link")
        odometry.pose.pose = pose_message(self.pose)
        self._odometry.publish(odometry)


class Navigator:
    """It takes each goal as the second of its life, and leaves it in `outcome`."""

    def __init__(self, ros, outcome, prefix=""):
        self.cancelled, action = [], f"{prefix}navigate_to_pose/_action"
        active = GetState.Response(current_state=State(id=State.PRIMARY_STATE_ACTIVE))
        ros.node.create_service(GetState, f"{prefix}bt_navigator/get_state", lambda *_: active)
        self._status = ros.node.create_publisher(GoalStatusArray, f"{action}/status", LATCHED)
        ros.node.create_subscription(PoseStamped, f"{prefix}goal_pose", lambda _: self.tell(4, outcome), 1)
        ros.node.create_service(CancelGoal, f"{action}/cancel_goal", self._cancel)
        self.tell(GoalStatus.STATUS_SUCCEEDED)

    def tell(self, *states):
        goals = [GoalStatus(status=state) for state in states]
        for number, goal in enumerate(goals, start=1):
            goal.goal_info.goal_id.uuid[0] = number
        self._status.publish(GoalStatusArray(status_list=goals))

    def _cancel(self, request, response):
        self.cancelled.append(request.goal_info.goal_id.uuid[0])
        return response


def localizer(ros, site, **values):
    return ros.session.add(LocalizerNode({"site": str(site), "sensor_timeout": 1000, **values}))


def send(ros, site, room):
    client = GoalClient(ros.session, "", PATIENT)
    client.send(client.choose([goal for goal in site_goals(Site.open(site)) if goal.room == room]))
    return client


def test_the_edited_goal_reaches_a_nav2_that_is_discovered_late_in_a_namespace(ros, site):
    (site / "goals.csv").write_text("room,x,y,yaw\nkitchen,6.5,0.1,90\n")
    robot = Robot(ros, "/tb1/")
    placed = ["-p", "start_pose:=[1.0,0.0,0.0]", "-p", "map_frame:=home", "-r", "__ns:=/tb1"]
    ros.start("roomfix_localizer", "--ros-args", "-p", f"site:={site}", *placed)
    ros.wait(robot.is_placed)
    goto = ros.start("roomfix", "goto", site, "Kitchen", "--namespace", "tb1", "--timeout", PATIENT)
    ros.wait(lambda: ros.node.count_publishers("/tb1/goal_pose"))
    ros.pause(2)
    Navigator(ros, GoalStatus.STATUS_SUCCEEDED, "/tb1/")
    sent = "Sent to kitchen: x 6.50 m, y 0.10 m, yaw 90°, floor 0"
    assert ros.finish(goto) == (0, f"{sent}\nArrived in kitchen\n")
    ros.wait(lambda: robot.goals)
    (goal,) = robot.goals
    assert goal.header == header(0, "home")
    assert pose_from(goal.pose) == pytest.approx((6.5, 0.1, math.pi / 2))


def test_an_unknown_name_is_refused(site, capsys):
    assert main(["goto", str(site), "kitchn"]) == 1
    assert "no room 'kitchn': the nearest names are kitchen" in capsys.readouterr().err


def test_another_floor_a_goal_off_the_map_and_a_lost_robot_are_refused(ros, site):
    with pytest.raises(RoomfixError, match="no localizer answers on /tb9/status"):
        GoalClient(ros.session, "tb9", 0.1).choose([])
    (site / "goals.csv").write_text("room,x,y\nkitchen,6,1\n")
    robot = Robot(ros)
    localizer(ros, site, start_pose=(1, 0, 0))
    maps = ros.collect(OccupancyGrid, "map", latched=True)
    ros.wait(lambda: robot.is_placed() and maps)
    with pytest.raises(RoomfixError, match="attic is on floor 1, and the robot on floor 0"):
        send(ros, site, "attic")
    hasty = GoalClient(ros.session, "", 1)
    ros.wait(lambda: ros.node.count_publishers("goal_pose"))
    with pytest.raises(RoomfixError, match="nothing offers the action /navigate_to_pose"):
        hasty.send(site_goals(Site.open(site))[1])
    Navigator(ros, GoalStatus.STATUS_SUCCEEDED)
    with pytest.raises(RoomfixError, match="goal of kitchen is not free on /map"):
        send(ros, site, "kitchen")
    ros.call(Empty, "reinitialize_global_localization")
    with pytest.raises(RoomfixError, match="the robot is searching"):
        send(ros, site, "hall")
    assert robot.goals == []


def test_it_follows_its_own_goal_to_the_end_and_cancels_it_when_lost(ros, site):
    robot, navigator = Robot(ros), Navigator(ros, GoalStatus.STATUS_EXECUTING)
    localizer(ros, site, start_pose=(1, 0, 0))
    ros.wait(robot.is_placed)
    client = send(ros, site, "kitchen")
    navigator.tell(GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_ABORTED)
    with pytest.raises(RoomfixError, match="without arriving"):
        client.follow()
    navigator.tell(GoalStatus.STATUS_ABORTED, GoalStatus.STATUS_SUCCEEDED)
    ros.pause(0.2)
    client.follow()
    navigator.tell(GoalStatus.STATUS_SUCCEEDED, GoalStatus.STATUS_EXECUTING)
    ros.call(Empty, "reinitialize_global_localization")
    ros.pause(0.2)
    with pytest.raises(RoomfixError, match="lost its pose on the way"):
        client.follow()
    assert navigator.cancelled == [2]


def test_ctrl_c_stops_the_robot(ros, site):
    robot, navigator = Robot(ros), Navigator(ros, GoalStatus.STATUS_EXECUTING)
    localizer(ros, site, start_pose=(1, 0, 0))
    ros.wait(robot.is_placed)
    goto = ros.start("roomfix", "goto", site, "kitchen", "--timeout", PATIENT)
    ros.wait(lambda: robot.goals)
    status, text = ros.finish(goto, interrupt=True)
    assert (status, navigator.cancelled) == (130, [2])
    assert "Traceback" not in text


def test_the_start_pose_names_the_floor_whose_map_and_markers_are_shown(ros, site):
    robot = Robot(ros)
    maps, drawn = ros.collect(OccupancyGrid, "map", True), ros.collect(MarkerArray, "survey", True)
    localizer(ros, site, start_pose=(0, 2, 90), start_floor=1)
    ros.wait(lambda: maps and drawn and any(marker.text == "attic" for marker in drawn[-1].markers))
    assert floor_from(maps[0]).at(np.array([[0, 6], [6, 0]])).tolist() == [FREE, UNMAPPED]
    (goal,) = (marker for marker in drawn[-1].markers if marker.ns == "goals")
    assert pose_from(goal.pose) == pytest.approx((0, 4, math.pi / 2), abs=0.11)
    assert goal.pose.position.z == pytest.approx(3, abs=0.1)

    # It holds through a jump of the clock, but only until the robot has moved.
    for moved, status in ((0, "tracking"), (0.5, "searching")):
        for _ in range(round(moved / 0.05)):
            robot.pose = robot.pose.compose(Pose2D(0.05))
            ros.pause(0.06)
        robot.statuses.clear()
        robot.stamp -= 100
        ros.wait(lambda: robot.statuses)
        until = robot.stamp + 0.7
        ros.wait(lambda until=until: robot.stamp > until)
        assert robot.statuses[-1].data == status


def test_the_users_own_map_is_published(ros, field_site, tmp_path):
    write_map(tmp_path / "own.yaml", layouts.flat())
    maps = ros.collect(OccupancyGrid, "map", True)
    localizer(ros, field_site, walls=[str(tmp_path / "own.yaml")])
    ros.wait(lambda: maps)
    published = floor_from(maps[0])
    assert np.array_equal(published.cells, read_map(tmp_path / "own.yaml").cells)
    assert published.at(np.array([[0, 1], [1, 1]])).tolist() == [OCCUPIED, FREE]
