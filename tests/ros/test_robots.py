"""Imitated robots on their drivers' own topics, each heard by a `roomfix run` that is told only its name."""

import heapq
from dataclasses import replace
from importlib import import_module
from time import monotonic, time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from roomfix_msgs.msg import Room, Sighting
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera, PendingFrame, ReferencePose, RoomLabel
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.node import PaceSettings
from roomfix.io.messages.fields import stamp_of
from roomfix.io.messages.tf import TfParser
from roomfix.io.runs import Run
from roomfix.report.scoring import score
from roomfix.ros.messages import pose_from, time_message
from roomfix.ros.nodes.recognizer import KeyframeSelector, RecognizerNode
from roomfix.sim import layouts, messages, routes
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.messages import TYPES
from roomfix.sim.publisher import Publisher
from roomfix.sim.recording import Recording

FLAT = layouts.flat()
SECONDS, SEARCH = 56, 40
"""Slow robots whose cameras sit unlike the survey's need some 6 m to settle."""
FRAME_RATE = 1
LEAD = 0.5


class Robot:
    def __init__(self, ros, site, name, room, namespace="", frame_prefix=""):
        model, drivers = IMITATIONS[name]
        model = replace(model, camera=replace(model.camera, rate=FRAME_RATE))
        self.ros, self.name = ros, name
        self.drivers = replace(drivers, empty_compressed=False).in_namespace(namespace, frame_prefix)
        self.recording = Recording(FLAT, routes.wander(FLAT, SECONDS, seed=1, start=room), model)
        self.sent = list(Publisher(self.recording, self.drivers).everything(reference=False))
        kinds = {topic: message.__msgtype__ for _, topic, message in self.sent}
        self.publishers = {topic: self._publisher(topic, kind) for topic, kind in kinds.items()}
        self.poses = ros.collect(PoseWithCovarianceStamped, self.drivers.topic("pose"))
        self.rooms = ros.collect(Room, self.drivers.topic("room"))
        self.sightings = ros.collect(Sighting, self.drivers.topic("sighting"))
        placed = ["--", "--ros-args", "-r", f"__ns:=/{namespace}"] if namespace else []
        self.process = ros.start("roomfix", "run", site, "--robot", name, "--use-sim-time", *placed)

    def _publisher(self, topic, kind):
        package, _, name = kind.split("/")
        quality = QoSProfile(depth=200, durability=1 if topic == "tf_static" else 2)
        kind = getattr(import_module(f"{package}.msg"), name)
        return self.ros.node.create_publisher(kind, self.drivers.topic(topic), quality)

    def is_heard(self):
        """On every topic, and on TF by both nodes. They subscribe reliably once they know the publisher."""
        readers = {
            topic: [
                reader
                for reader in self.ros.node.get_subscriptions_info_by_topic(publisher.topic_name)
                if reader.qos_profile.reliability == ReliabilityPolicy.RELIABLE
                and reader.node_name != "test"
                and reader.node_namespace == f"/{self.drivers.namespace}"
            ]
            for topic, publisher in self.publishers.items()
        }
        return all(len(each) >= 1 + ("tf" in t) for t, each in readers.items())

    def send(self, topic, message):
        judged = len(self.sightings)
        self.publishers[topic].publish(bytes(TYPES.serialize_cdr(message, message.__msgtype__)))
        if topic == self.drivers.image_topic:
            # A frame may be dropped, as the first is while its transform is on the way.
            end = monotonic() + 1.5
            self.ros.wait(lambda: len(self.sightings) > judged or monotonic() > end)

    def score(self):
        poses = [ReferencePose(stamp_of(each), pose_from(each.pose.pose)) for each in self.poses]
        run = Run(poses, [RoomLabel(stamp_of(room), room.name) for room in self.rooms if stamp_of(room)])
        truth = Run(*(list(self.recording.readings([kind])) for kind in (ReferencePose, RoomLabel)))
        return score(run, truth, EvaluationSettings(skip_seconds=SEARCH))


def drive(ros, robots):
    """Simulated time waits for the nodes, so that a busy computer changes no result."""
    clock, ticked = ros.node.create_publisher(Clock, "/clock", 1), 0.0
    ros.wait(lambda: all(robot.is_heard() for robot in robots))
    start = robots[0].sent[0].time

    def await_answers(until):
        ros.wait(
            lambda: until < start or all(each.rooms and stamp_of(each.rooms[-1]) > until for each in robots)
        )

    streams = ([(*sent, robot) for sent in robot.sent] for robot in robots)
    for now, topic, message, robot in heapq.merge(*streams, key=lambda sent: sent[0]):
        if now >= ticked + 0.05:
            ticked = now
            clock.publish(Clock(clock=time_message(now)))
            await_answers(now - LEAD)
        robot.send(topic, message)
    await_answers(start + SECONDS - LEAD)


def check_localized(robot, transforms):
    result = robot.score()
    poses, rooms = result.poses, result.rooms
    print(f"{robot.name}: {poses.mean:.2f} m, {poses.heading:.1f}°, {rooms.wrong:.0f} % wrong rooms")
    assert poses.lost < 5
    assert poses.mean < 0.5
    assert poses.heading < 10
    assert rooms.wrong < 20
    assert robot.drivers.frame("odom") in from_map(transforms)


def from_map(heard):
    return {child for each in map(TfParser(), heard) for parent, child in each.frames if parent == "map"}


@pytest.mark.parametrize("name", ["nao", "nao_magnetometer", "turtlebot3", "turtlebot4"])
def test_each_robot_localizes_with_only_its_parameter_file(ros, sample_site, name):
    robot, transforms = Robot(ros, sample_site, name, "office"), ros.collect(TFMessage, "/tf", raw=True)
    drive(ros, [robot])
    check_localized(robot, transforms)
    status, text = ros.finish(robot.process, interrupt=True)
    assert status == 0
    assert "transform" not in text


def test_a_fast_camera_is_thinned_to_the_frame_rate(ros, sample_site):
    node = ros.session.add(RecognizerNode({"site": str(sample_site)}))
    sightings = ros.collect(Sighting, "sighting")
    ros.wait(lambda: ros.node.count_publishers("sighting"))
    ros.pause(0.3)
    for number in range(10):
        node.receive(PendingFrame(100 + number / 30, Camera(), lambda _: np.zeros((48, 64, 3), np.uint8)))
        node.catch_up()
    ros.wait(lambda: len(sightings) >= 4)
    assert [stamp_of(each) for each in sightings] == pytest.approx([100, 100.1, 100.2, 100.3], abs=1e-6)


@pytest.mark.parametrize(
    ("speed", "head_turn", "per_second"),
    [(0, 0, 2), (0.15, 0, 2), (0.9, 0, 10 / 3), (0, 1.3, 5), (None, 0, 10)],
)
def test_frames_are_judged_as_often_as_the_view_changes(speed, head_turn, per_second):
    selector, selected = KeyframeSelector(PaceSettings()), 0
    for stamp in np.arange(60) / 10:
        frame = PendingFrame(stamp, Camera(Pose2D(yaw=head_turn * stamp)), None)
        selected += selector.select(frame, None if speed is None else Pose2D(speed * stamp))
    assert selected / 6 == pytest.approx(per_second)


def test_a_nao_sends_compressed_frames_and_no_raw_one_crosses_the_network(ros, sample_site):
    """Its driver asks the graph whether the raw topic has a subscriber, and else sends nothing."""
    topic = IMITATIONS["nao"][1].image_topic
    raw = ros.node.create_publisher(Image, topic, 10)
    compressed = ros.node.create_publisher(CompressedImage, f"{topic}/compressed", 10)
    ros.session.add(RecognizerNode({"site": str(sample_site), "image_topic": f"{topic}/compressed"}))
    sightings, noise = ros.collect(Sighting, "sighting"), np.random.default_rng(0)

    def send():
        if ros.node.count_subscribers(topic):
            picture = noise.integers(0, 256, (48, 64, 3), np.uint8)
            frame = messages.image(messages.header(time(), "base_link"), picture, "jpeg")
            compressed.publish(bytes(TYPES.serialize_cdr(frame, frame.__msgtype__)))

    ros.node.create_timer(0.1, send)
    ros.wait(lambda: sightings)
    assert raw.get_subscription_count() == 0


def test_two_turtlebots_and_a_nao_share_a_site(ros, sample_site):
    """The TurtleBot4 has a TF of its own. The others share the global one, with prefixed frames."""
    robots = [
        Robot(ros, sample_site, "turtlebot3", "kitchen", "tb3"),
        Robot(ros, sample_site, "turtlebot4", "living room", "tb4"),
        Robot(ros, sample_site, "nao", "bedroom", "nao", "nao/"),
    ]
    own, shared = (ros.collect(TFMessage, topic, raw=True) for topic in ("/tb4/tf", "/tf"))
    reports, markers = ros.collect(DiagnosticArray, "/diagnostics"), ros.collect(MarkerArray, "/nao/markers")
    drive(ros, robots)
    for robot, transforms in zip(robots, (shared, own, shared), strict=True):
        check_localized(robot, transforms)
    assert (from_map(own), from_map(shared)) == ({"odom"}, {"tb3/odom", "nao/odom"})
    assert {report.status[0].hardware_id for report in reports} == {"/tb3", "/tb4", "/nao"}
    verdicts = {each.text for array in markers for each in array.markers if each.ns == "camera"}
    assert any(verdict.startswith("camera: bedroom") for verdict in verdicts)
