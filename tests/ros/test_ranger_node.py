import csv
import math
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from roomfix_msgs.msg import LaserReading, RoomPosition
from sensor_msgs.msg import CompressedImage, Image, Range
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from roomfix.cli.main import main
from roomfix.core.geometry import Pose2D
from roomfix.core.ranges import RangeReading
from roomfix.core.results import Fix
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.laser_messages import reading_message
from roomfix.ros.messages import fix_message, header, transform_message
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.ros.nodes.positioner import PositionerNode
from roomfix.ros.nodes.ranger import RangerNode
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.floor_plan import write_map
from roomfix.sim.laser.camera import photograph
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import MountedHead, write_calibration_photos
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Panel, Scene
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.site.writer import write_site

HEAD = SimulatedHead.random(2)
BOX = Panel(0.8, OBSTACLES["cardboard"], outline=np.array([(-1, 0.03), (1, 0.03), (1, 1), (-1, 1)]))


def wall(distance, *more):
    return Scene((Panel(distance, WALLS["plaster"]), *more))


@pytest.fixture(scope="module")
def calibration(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laser")
    table = write_calibration_photos(folder, HEAD, count=2)
    assert main(["calibrate", "laser", str(table), "--out", str(folder / "out"), "--lbp-steps", "0"]) == 0
    return folder / "out"


def test_the_ranger_publishes_by_rep_117_and_for_nav2_and_is_never_clear_when_blind(ros, calibration):
    camera = ros.node.create_publisher(CompressedImage, "laser/image/compressed", 1)
    ros.wait(lambda: ros.node.count_publishers("laser/image/compressed"))
    node = ros.session.add(RangerNode({"laser": str(calibration)}))
    mounting = transform_message(Pose2D(0.1, 0, math.pi / 2), 0.0, "base_link", "camera")
    ros.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(mounting)
    ros.wait(lambda: node.intake.transforms.version)
    topics = {
        "laser/range": Range,
        "laser/costmap_range": Range,
        "laser/obstacle": Bool,
        "laser/reading": LaserReading,
        "laser/debug_image": Image,
        "markers": MarkerArray,
        "/tf": TFMessage,
    }
    heard = {topic: ros.collect(kind, topic) for topic, kind in topics.items()}
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    ros.wait(
        lambda: (
            camera.get_subscription_count() and all(p.get_subscription_count() for p in node._own_publishers)
        )
    )

    views = [(HEAD, wall(1.5)), (HEAD, wall(1.5, BOX)), (HEAD, wall(0.22)), (HEAD, wall(4.5))]
    for shown, (head, scene) in enumerate([*views, (replace(HEAD, powers=np.zeros(4)), wall(1.5))], start=1):
        file = photograph(head, scene, np.random.default_rng(0))
        camera.publish(CompressedImage(header=header(node.now(), "camera"), format="jpeg", data=file))
        ros.wait(lambda shown=shown: len(heard["laser/debug_image"]) == shown)
    ros.wait(lambda: heard["laser/reading"] and heard["laser/reading"][-1].cause.startswith("no frames"))
    ros.wait(lambda: reports and "no frames" in reports[-1].status[0].message)

    framed = [number for number, one in enumerate(heard["laser/reading"]) if "no frames" not in one.cause]
    ranges, limits = [heard["laser/range"][number].range for number in framed], heard["laser/range"][0]
    assert ranges == pytest.approx([1.5, 0.8, -math.inf, math.inf, math.nan], abs=0.01, nan_ok=True)
    for_nav2 = [message.range for message in heard["laser/costmap_range"]]
    assert for_nav2 == [*ranges[:2], limits.min_range, limits.max_range]
    assert [number for number, flag in enumerate(heard["laser/obstacle"]) if not flag.data] == framed[::3]
    assert heard["laser/reading"][framed[-1]].cause.startswith("no laser spots")

    (link,) = heard["/tf"][0].transforms
    assert (link.header.frame_id, link.child_frame_id) == ("base_link", limits.header.frame_id)
    assert (link.transform.translation.x, link.transform.rotation.z) == pytest.approx((0.1, math.sqrt(0.5)))
    hits = heard["markers"][framed[1]].markers[1].points
    assert [hit.x for hit in hits] == pytest.approx([1.5, 1.5, 0.8, 0.8], abs=0.02)
    assert [hit.z > 0 for hit in hits] == [True, True, False, False]
    assert (heard["laser/debug_image"][0].width, heard["laser/debug_image"][0].encoding) == (1280, "rgb8")


def test_the_positioner_refuses_the_axis_with_an_obstacle(ros):
    ros.session.add(PositionerNode({"room_size": [3.0, 4.0]}))
    readings = ros.node.create_publisher(LaserReading, "laser/reading", 10)
    positions = ros.collect(RoomPosition, "laser/position")
    ros.wait(lambda: readings.get_subscription_count() and ros.node.count_publishers("laser/position"))
    front = RangeReading(5.0, "laser", 1.0, 1e-5, 0.0, 1e-4, 0.0, mount=Pose2D(0.1))
    left = RangeReading(5.0, "laser2", 0.5, 1e-5, obstacle_probability=1.0, mount=Pose2D(yaw=math.pi / 2))
    for reading in (front, left):
        readings.publish(reading_message(reading, "any"))
    ros.wait(lambda: positions)
    assert (positions[0].x, positions[0].y) == pytest.approx((1.9, math.nan), nan_ok=True)
    assert positions[0].cause == "y: an obstacle hides the wall"


def test_run_plays_a_bag_to_two_heads_without_a_site(ros, calibration, tmp_path):
    building = layouts.flat(rooms=1)
    leg = routes.Leg(np.array([(2.0, 2.0), (3.0, 2.0)]), seconds=3, pauses=((0, 3),))
    heads = [MountedHead(HEAD, Pose2D(0.1)), MountedHead(HEAD, Pose2D(0, 0.1, math.pi / 2), "laser2")]
    write_bag(tmp_path / "bag", Recording(building, [leg], replace(WHEELED, camera=None)), lasers=heads)
    room = building.rooms[0]
    options = ["--laser2", calibration, "--room-size", f"{room.east},{room.north}", "--out", tmp_path]
    status, text = ros.finish(ros.start("roomfix", "run", calibration, "--bag", tmp_path / "bag", *options))
    assert (status, "laser2  wall at" in text) == (0, True), text
    with (tmp_path / "bag.position.csv").open() as file:
        places = [(float(row["x"]), float(row["y"])) for row in csv.DictReader(file) if not row["cause"]]
    assert np.median(places, axis=0) == pytest.approx((2, 2), abs=0.006)


def test_a_ranger_without_a_calibration_says_so(ros):
    status, text = ros.finish(ros.start("roomfix_ranger"))
    assert (status, "laser:=FOLDER" in text, "Traceback" in text) == (1, True, False)


def test_the_live_localizer_measures_against_the_walls(ros, tmp_path):
    write_site(tmp_path / "site", [], [0.0], [], {})
    building = layouts.flat(rooms=1)
    write_map(tmp_path / "map.yaml", building)
    kinds = {"odom": Odometry, "initialpose": PoseWithCovarianceStamped, "laser/reading": LaserReading}
    odometry, start, readings = (ros.node.create_publisher(kind, topic, 10) for topic, kind in kinds.items())
    poses = ros.collect(PoseWithCovarianceStamped, "pose")
    node = ros.session.add(
        LocalizerNode({"site": str(tmp_path / "site"), "walls": [str(tmp_path / "map.yaml")]})
    )
    wall_ahead = RangeReading(
        0.0, "laser", building.rooms[0].east - 2.1, 1e-5, 0.0, 1e-3, 0.0, mount=Pose2D(0.1)
    )
    told = fix_message(Fix(Pose2D(2.15, 2), np.diag([0.1, 0.1, 0.05]) ** 2, 0, 0.0))

    def sense():
        odometry.publish(Odometry(header=header(node.now(), "odom"), child_frame_id="base_link"))
        if poses:
            readings.publish(reading_message(replace(wall_ahead, stamp=node.now()), "any"))
        else:
            start.publish(PoseWithCovarianceStamped(header=header(node.now(), "map"), pose=told))

    ros.node.create_timer(0.05, sense)
    ros.wait(lambda: poses and abs(poses[-1].pose.pose.position.x - 2) < 0.01)
    assert poses[0].pose.pose.position.x == pytest.approx(2.15)


def test_a_positioner_that_hears_nothing_still_ends_on_ctrl_c(ros):
    program = ros.start("roomfix_positioner", "--ros-args", "-p", "room_size:=[3.0,3.0]")
    ros.wait(lambda: ros.node.count_publishers("laser/position"))
    ros.pause(0.5)
    assert ros.finish(program, interrupt=True) == (0, "")
