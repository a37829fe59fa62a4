"""Each robot's bag, read back as any user's would be, gives the readings that went into it."""

from dataclasses import asdict, astuple, replace

import cv2
import numpy as np
import pytest

from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame, ReferencePose, RoomLabel
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.checkup import examine_bag
from roomfix.io.bags.bag import Bag
from roomfix.io.parameters import load_parameters
from roomfix.io.recording import read_readings
from roomfix.io.roles import Role, candidates
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.recording import Recording

FLAT = layouts.flat()
PARAMETER_FILES = {"wheeled": None, "walker": None, "nao_v4": "nao", "turtlebot3_zero_field": "turtlebot3"}
MEASURED = {
    Imu: (lambda reading: [*reading.acceleration, *reading.angular_velocity], 1e-5),
    MagneticField: (lambda reading: reading.field, 1e-10),
    Odometry: (lambda reading: reading.pose, 1e-5),
    ReferencePose: (lambda reading: [*reading.pose, reading.height], 1e-5),
}


def record(path, name, **changes):
    robot, drivers = IMITATIONS[name]
    robot = replace(robot, camera=replace(robot.camera, rate=2))
    recording = Recording(FLAT, routes.wander(FLAT, 6, seed=2), robot)
    write_bag(path, recording, replace(drivers, **changes))
    return recording


def mean_of(imus):
    forces, spins = np.mean([(imu.acceleration, imu.angular_velocity) for imu in imus], axis=0)
    return Imu(imus[-1].stamp, forces, spins)


def first_message(path, topic):
    return next(iter(Bag(path).messages([topic])))[2]


@pytest.mark.parametrize("fleet", [{}, {"namespace": "one"}, {"namespace": "one", "frame_prefix": "one/"}])
@pytest.mark.parametrize("name", IMITATIONS)
def test_a_bag_reads_back_with_only_the_robots_parameter_file(tmp_path, name, fleet):
    recording = record(tmp_path / "bag", name, **fleet)
    readings = list(read_readings(tmp_path / "bag", settings_of(name), [*MEASURED, PendingFrame, RoomLabel]))

    def pairs(kind):
        sent = list(recording.readings([kind]))
        if kind is MagneticField and name == "turtlebot3_zero_field":
            sent = []
        if kind is Imu and name == "turtlebot4":
            # At 100 Hz, the first two messages show the rate, and each four after them give their mean.
            sent[2:] = [mean_of(sent[start : start + 4]) for start in range(2, len(sent) - 3, 4)]
        read = [reading for reading in readings if isinstance(reading, kind)]
        assert len(read) == len(sent), kind
        return zip(sent, read, strict=True)

    for kind, (measure, tolerance) in MEASURED.items():
        for sent, read in pairs(kind):
            assert read.stamp == pytest.approx(sent.stamp, abs=0.03)
            # Without a z gyro, the intake puts the odometry's turning in its place.
            axes = slice(5 if name == "nao_v4" else None)
            assert measure(read)[axes] == pytest.approx(measure(sent)[axes], abs=tolerance)
    for sent, read in pairs(RoomLabel):
        assert read.room == sent.room
    # The first frame may come before the first transform.
    for sent, read in list(pairs(PendingFrame))[1:]:
        assert read.stamp == pytest.approx(sent.stamp, abs=0.03)
        assert cv2.absdiff(read.decode().image, sent.decode().image).mean() < 6
        assert read.camera.mount == pytest.approx(sent.camera.mount, abs=0.03)
        assert read.camera.height == pytest.approx(sent.camera.height, abs=0.03)
        # Read through TF, the pitch includes the sway of a torso.
        assert read.camera.pitch == pytest.approx(sent.camera.pitch, abs=0.06)
        assert read.camera.field_of_view == pytest.approx(sent.camera.field_of_view, abs=0.01)


def test_nao_sends_what_its_driver_does(tmp_path):
    record(tmp_path / "bag", "nao_v4")
    imu = first_message(tmp_path / "bag", "/imu/torso")
    assert imu.linear_acceleration.z == pytest.approx(-9.8, abs=0.3)
    assert imu.angular_velocity.z == 0
    assert imu.linear_acceleration_covariance[0] == imu.angular_velocity_covariance[0] == -1
    torso = [message.pose for _, _, message in Bag(tmp_path / "bag").messages(["/odom"])]
    assert np.mean([each.pose.position.z for each in torso]) == pytest.approx(0.33, abs=0.01)
    assert np.ptp([each.pose.orientation.x for each in torso]) > 0.02
    assert not torso[0].covariance.any()
    topics = Bag(tmp_path / "bag").topics
    assert "/tf_static" not in topics
    assert topics["/tf"].count == 6 * 50 + 1
    assert len(first_message(tmp_path / "bag", "/tf").transforms) == 84


def test_turtlebot4_has_two_clocks(tmp_path):
    record(tmp_path / "bag", "turtlebot4")
    topics = "/oakd/rgb/preview/image_raw", "/odom"
    camera, base = (first_message(tmp_path / "bag", topic).header.stamp.sec for topic in topics)
    assert camera - base > 30 * 24 * 3600


@pytest.mark.parametrize(
    ("name", "tf", "frames"),
    [
        ("turtlebot3", "/tf", ("one/odom", "one/base_footprint")),
        ("turtlebot4", "/one/tf", ("odom", "base_link")),
    ],
)
def test_each_turtlebot_joins_a_fleet_in_its_own_way(tmp_path, name, tf, frames):
    record(tmp_path / "bag", name, **asdict(IMITATIONS[name][1].in_namespace("one")))
    link = first_message(tmp_path / "bag", tf).transforms[0]
    assert (link.header.frame_id, link.child_frame_id) == frames
    assert first_message(tmp_path / "bag", "/one/reference_pose").header.frame_id == "map"


def settings_of(name, **overrides):
    return load_parameters(PARAMETER_FILES.get(name, name)).settings(RobotSettings, overrides)


@pytest.mark.parametrize(
    ("name", "changes", "note"),
    [
        ("turtlebot3", {}, "camera_rgb_optical_frame is taken for it"),
        ("turtlebot3", {"optical_frame": "base_scan"}, "taken as upright and facing forward"),
        ("turtlebot4", {}, "gravity removed"),
    ],
    ids=["Waffle Pi", "Burger, with no camera in TF", "TurtleBot4"],
)
def test_doctor_notes_what_a_stock_driver_does_and_sees_no_problem_in_it(tmp_path, name, changes, note):
    record(tmp_path / "bag", name, **changes)
    checkup = examine_bag(tmp_path / "bag", settings_of(name))
    assert note in "".join(checkup.notes)
    assert not [line for line in checkup.problems if line.startswith(("imu", "mag")) or "transform" in line]


def test_a_turtlebot3s_field_is_in_its_chips_axes(tmp_path):
    x, y, z = next(record(tmp_path / "bag", "turtlebot3").readings([MagneticField])).field
    sent = first_message(tmp_path / "bag", "/magnetic_field")
    assert sent.header.frame_id == "imu_link"
    assert astuple(sent.magnetic_field)[:3] == (y, x, -z)


def test_empty_compressed_pictures_are_named_and_the_raw_ones_preferred(tmp_path):
    record(tmp_path / "bag", "turtlebot3")
    topics, raw = dict(Bag(tmp_path / "bag").topics), "/camera/image_raw"
    topics[raw] = replace(topics[raw], count=2)  # A recorder loses large messages first.
    assert [one.name for one in candidates(topics, settings_of("turtlebot3"), Role.IMAGE)] == [raw]
    checkup = examine_bag(tmp_path / "bag", settings_of("turtlebot3", image_topic=f"{raw}/compressed"))
    assert "format:=RGB888" in "".join(checkup.problems)
