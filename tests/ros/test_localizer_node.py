"""The localizer node as its neighbours see it, on a site without a camera."""

import math
import os
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.srv import SetInitialPose
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from roomfix_msgs.msg import Room, Sighting
from sensor_msgs.msg import Imu, MagneticField
from std_msgs.msg import String
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from roomfix.core import readings
from roomfix.core.errors import RoomfixError
from roomfix.core.geometry import Pose2D
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.io.messages.fields import stamp_of
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.ros.base.managed import LATCHED
from roomfix.ros.messages import header, pose_message
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.sim import layouts, routes
from roomfix.sim.recording import Recording
from roomfix.site.review import Review
from roomfix.site.site import Site
from roomfix.site.writer import write_site

IN_ODOM = Pose2D(1.0, 0.0, math.pi / 2)


class StandingRobot:
    """It publishes odometry, best-effort and with prefixed frames, as many drivers do."""

    def __init__(self, ros, site, prefix=""):
        self.ros = ros
        self.stamp = 1000.0
        self.start = Pose2D(*Site.open(site).part(SurveyTrajectory).positions[0], 0.0)
        self.odometry = ros.node.create_publisher(Odometry, f"{prefix}odom", qos_profile_sensor_data)
        self.initial = ros.node.create_publisher(PoseWithCovarianceStamped, f"{prefix}initialpose", 1)
        self.transforms = ros.collect(TFMessage, "/tf")
        self.rooms = ros.collect(Room, f"{prefix}room")
        self.statuses = ros.collect(String, f"{prefix}status", latched=True)
        self.timer = ros.node.create_timer(0.02, self.report)

    @property
    def status(self):
        return self.statuses[-1].data if self.statuses else None

    def report(self):
        self.stamp += 0.05
        odometry = Odometry(header=header(self.stamp, "tb1/odom"), child_frame_id="tb1/base_link")
        odometry.pose.pose = pose_message(IN_ODOM)
        self.odometry.publish(odometry)

    def stand(self, seconds=1.0):
        end = self.stamp + seconds
        self.ros.wait(lambda: self.rooms and stamp_of(self.rooms[-1]) > end and self.stamp > end)

    def be_placed(self):
        self.ros.wait(lambda: self.initial.get_subscription_count() and len(self.rooms) > 3)
        start = PoseWithCovarianceStamped(header=header(0, "map"))
        start.pose.pose = pose_message(self.start)
        self.initial.publish(start)
        self.ros.wait(lambda: len(self.transforms) > 3)


def localizer(ros, site, **values):
    return ros.session.add(LocalizerNode({"site": str(site), **values}))


def change(ros, transition):
    return ros.call(ChangeState, "localizer/change_state", transition=Transition(id=transition)).success


def test_map_to_odom_comes_only_with_a_pose_and_is_dated_ahead_while_standing(ros, field_site):
    robot = StandingRobot(ros, field_site)
    localizer(ros, field_site, transform_tolerance=10)
    ros.wait(lambda: len(robot.rooms) > 10)
    assert (robot.status, robot.transforms) == ("searching", [])
    assert robot.rooms[-1].floor == Room.UNKNOWN_FLOOR

    robot.be_placed()
    robot.stand()
    sent = [message.transforms[0] for message in robot.transforms]
    assert {(t.header.frame_id, t.child_frame_id) for t in sent} == {("map", "tb1/odom")}
    assert (np.diff([stamp_of(t) for t in sent]) > 0).all()
    assert stamp_of(sent[-1]) - stamp_of(robot.rooms[-1]) == pytest.approx(10, abs=2)
    shift, turn = sent[-1].transform.translation, sent[-1].transform.rotation
    assert (shift.x, shift.y, shift.z) == pytest.approx((robot.start.x, robot.start.y + 1, 0), abs=0.02)
    assert 2 * math.atan2(turn.z, turn.w) == pytest.approx(-math.pi / 2, abs=0.02)

    ros.call(Empty, "reinitialize_global_localization")
    robot.stand()
    robot.transforms.clear()
    robot.stand()
    assert (robot.status, robot.transforms) == ("searching", [])


def test_amcls_other_services_place_it_and_leave_it_tracking(ros, field_site):

    robot = StandingRobot(ros, field_site)
    poses = ros.collect(PoseWithCovarianceStamped, "pose")
    localizer(ros, field_site)
    robot.stand()
    start = PoseWithCovarianceStamped(header=header(0, "odom"))
    start.pose.pose = pose_message(robot.start)
    ros.call(SetInitialPose, "set_initial_pose", pose=start)
    robot.stand()
    assert poses == []

    start.header.frame_id = "map"
    ros.call(SetInitialPose, "set_initial_pose", pose=start)
    robot.stand()
    ros.call(Empty, "request_nomotion_update")
    poses.clear()
    robot.stand()
    position = poses[-1].pose.pose.position
    assert (position.x, position.y) == pytest.approx(robot.start[:2], abs=0.02)


def test_silent_sensors_make_it_lost(ros, field_site):
    robot = StandingRobot(ros, field_site)
    names = ros.collect(String, "room_name", latched=True)
    localizer(ros, field_site, sensor_timeout=1)
    robot.be_placed()
    ros.wait(lambda: names[-1].data != "unknown")
    robot.timer.cancel()
    ros.wait(lambda: robot.status == "lost" and names[-1].data == "unknown")


def test_time_running_backwards_starts_it_anew(ros, field_site):
    robot = StandingRobot(ros, field_site)
    localizer(ros, field_site)
    robot.be_placed()
    robot.stamp = 500.0
    ros.wait(lambda: stamp_of(robot.rooms[-1]) < 900 and robot.status == "searching")


def test_in_a_namespace_as_a_program_of_its_own(ros, field_site):
    robot = StandingRobot(ros, field_site, prefix="/tb1/")
    node = ros.start("roomfix_localizer", "--ros-args", "-r", "__ns:=/tb1", "-p", f"site:={field_site}")
    robot.be_placed()
    topics = ros.node.get_publisher_names_and_types_by_node("localizer", "/tb1")
    topics += ros.node.get_subscriber_names_and_types_by_node("localizer", "/tb1")
    outside = {name for name, _ in topics if not name.startswith("/tb1/")}
    assert outside == {"/tf", "/tf_static", "/diagnostics", "/rosout", "/parameter_events"}
    assert ros.finish(node, interrupt=True) == (0, "")


def test_a_lifecycle_manager_can_take_it_through_every_state(ros, field_site):
    robot = StandingRobot(ros, field_site)
    node = localizer(ros, "nowhere", autostart=False)
    assert not change(ros, Transition.TRANSITION_CONFIGURE)
    assert not change(ros, Transition.TRANSITION_ACTIVATE)
    assert node.set_parameters_atomically([Parameter("site", value=str(field_site))]).successful
    for _ in range(2):
        assert change(ros, Transition.TRANSITION_CONFIGURE)
        assert "clean up" in node.set_parameters_atomically([Parameter("rate", value=5.0)]).reason
        assert change(ros, Transition.TRANSITION_ACTIVATE)
        robot.stand()
        robot.transforms.clear()
        robot.be_placed()
        assert change(ros, Transition.TRANSITION_DEACTIVATE)
        ros.wait(lambda: robot.status == "lost" and not robot.odometry.get_subscription_count())
        assert change(ros, Transition.TRANSITION_CLEANUP)
    assert not node.set_parameters_atomically([Parameter("method", value="guess")]).successful
    assert change(ros, Transition.TRANSITION_UNCONFIGURED_SHUTDOWN)
    assert ros.call(GetState, "localizer/get_state").current_state.label == "finalized"


def test_parameters_are_described_and_come_from_the_robots_file(ros, field_site, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("/**:\n  ros__parameters:\n    rate: 5\n    mag_unit: gauss\n    use_sim_time: true\n")
    node = localizer(ros, field_site, robot=str(file), mag_unit="microtesla")
    values = [node.get_parameter(name).value for name in ("rate", "mag_unit", "use_sim_time")]
    assert values == [5.0, "microtesla", True]
    assert node.now() == 0
    rate = node.describe_parameter("rate")
    assert rate.description.startswith(LocalizerSettings.model_fields["rate"].description)
    assert (rate.floating_point_range[0].from_value, rate.floating_point_range[0].to_value) == (1, 200)
    assert "gauss" in node.describe_parameter("mag_unit").additional_constraints


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"rate": 0}, "rate cannot be 0"),
        ({"mag_topics": "mag"}, "the nearest is mag_topic"),
        ({"imu_topic": "my imu"}, "no valid topic name"),
        ({"site": ""}, "name a site"),
    ],
)
def test_a_wrong_parameter_is_named(ros, field_site, values, cause):
    with pytest.raises(RoomfixError, match=cause):
        ros.session.add(LocalizerNode({"site": str(field_site), **values}))


def test_a_program_that_cannot_start_says_why_in_one_line(ros):
    status, text = ros.finish(ros.start("roomfix_localizer", "--ros-args", "-p", f"site:={os.devnull}"))
    assert (status, text.count("\n")) == (1, 1)
    assert "is no site" in text


def test_faults_show_in_the_diagnostics(ros, field_site):
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    fields = ros.node.create_publisher(MagneticField, "magnetic_field", 10)
    sightings = ros.node.create_publisher(Sighting, "sighting", 10)

    def publish():
        field = MagneticField(header=header(ros.node.get_clock().now().nanoseconds / 1e9, "base_link"))
        field.magnetic_field.x, field.magnetic_field.z = 20.0, -45.0
        fields.publish(field)
        sightings.publish(Sighting(header=field.header, rooms=["attic"], scores=[1.0]))

    ros.node.create_timer(0.05, publish)
    localizer(ros, field_site)
    ros.wait(
        lambda: reports and all(word in reports[-1].status[0].message for word in ("mag_unit", "same site"))
    )
    (status,) = reports[-1].status
    assert status.level == DiagnosticStatus.WARN
    assert {value.key: value.value for value in status.values}["mag"].startswith("/magnetic_field: ")


def test_swapped_magnetometer_axes_are_named_in_the_diagnostics_with_their_setting(ros, field_site):
    reports, rooms = ros.collect(DiagnosticArray, "/diagnostics"), ros.collect(Room, "room")
    wheels = ros.node.create_publisher(Odometry, "odom", 100)
    fields = ros.node.create_publisher(MagneticField, "magnetic_field", 100)
    localizer(ros, field_site)
    ros.wait(lambda: wheels.get_subscription_count() and fields.get_subscription_count())
    flat = layouts.flat()
    drive = Recording(flat, routes.wander(flat, 40, seed=1))
    for count, reading in enumerate(drive.readings((readings.Odometry, readings.MagneticField))):
        if isinstance(reading, readings.Odometry):
            odometry = Odometry(header=header(reading.stamp, "odom"), child_frame_id="base_link")
            odometry.pose.pose = pose_message(reading.pose)
            wheels.publish(odometry)
        else:
            field = MagneticField(header=header(reading.stamp, "base_link"))
            sent = field.magnetic_field
            sent.y, sent.x, sent.z = (reading.field * (1, 1, -1)).tolist()
            fields.publish(field)
        if count % 20 == 19:
            ros.pause(0.01)
    ros.wait(lambda: reports and "set mag_axes to y,x,-z" in reports[-1].status[0].message)
    assert rooms[-1].floor == Room.UNKNOWN_FLOOR


def test_an_untrusted_map_is_named_in_the_log_and_the_diagnostics(ros, field_site, tmp_path, capfd):
    good = Site.open(field_site)
    review = replace(good.part(Review), doubts=("tour closed no loop",))
    files = {name: read() for name, read in good.files.items()}
    write_site(tmp_path / "site", good.rooms, good.floors, [review], {}, files)
    reports, named = ros.collect(DiagnosticArray, "/diagnostics"), "is an untrusted map: tour closed no loop"
    localizer(ros, tmp_path / "site")
    ros.wait(lambda: reports)
    assert named in reports[-1].status[0].message
    assert named in capfd.readouterr().err


def test_wheels_without_odometry_are_told_why_it_keeps_searching(ros, field_site, monkeypatch):
    monkeypatch.setattr("roomfix.io.validation.rates.SILENCE", 0.5)
    reports = ros.collect(DiagnosticArray, "/diagnostics")
    fields, imus = (
        ros.node.create_publisher(MagneticField, "mag", 10),
        ros.node.create_publisher(Imu, "imu", 10),
    )

    def publish():
        now = header(ros.node.get_clock().now().nanoseconds / 1e9, "base_link")
        field, imu = MagneticField(header=now), Imu(header=now)
        field.magnetic_field.z, imu.linear_acceleration.z = -45e-6, 9.8
        imus.publish(imu)
        fields.publish(field)

    ros.node.create_timer(0.05, publish)
    localizer(ros, field_site)
    ros.wait(lambda: reports and "no usable odometry and the IMU" in reports[-1].status[0].message)
    assert reports[-1].status[0].message.startswith("searching")


def test_the_survey_is_drawn_for_whoever_subscribes(ros, field_site):
    localizer(ros, field_site)
    drawings = ros.collect(MarkerArray, "survey", latched=True)
    ros.wait(lambda: drawings)
    site, markers = Site.open(field_site), drawings[0].markers
    assert {marker.text for marker in markers if marker.ns == "rooms"} == set(site.rooms)
    path, field = (next(marker for marker in markers if marker.ns == name) for name in ("path", "field"))
    assert np.allclose([(point.x, point.y) for point in path.points], site.part(SurveyTrajectory).positions)
    assert len(field.colors) == len(field.points) > 100
    assert np.ptp([colour.g for colour in field.colors]) > 0.3


def test_the_map_frees_the_driven_ground_and_gives_way_to_a_map_server(ros, field_site):
    maps = ros.collect(OccupancyGrid, "map", latched=True)
    localizer(ros, field_site)
    ros.wait(lambda: maps)
    info = maps[0].info
    cells = np.reshape(maps[0].data, (info.height, info.width))
    driven = Site.open(field_site).part(SurveyTrajectory).positions - (
        info.origin.position.x,
        info.origin.position.y,
    )
    columns, rows = (driven / info.resolution).astype(int).T
    assert (cells[rows, columns] == 0).all()
    assert (cells[0] == -1).all()

    ros.node.create_publisher(OccupancyGrid, "map", LATCHED)
    ros.wait(lambda: [info.node_name for info in ros.node.get_publishers_info_by_topic("map")] == ["test"])
