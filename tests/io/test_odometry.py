"""Odometry in each form that drivers send it: a pose, a twist alone, or a transform alone."""

import math
from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import MagneticField, Odometry, ReferencePose
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.checkup import examine_bag
from roomfix.io.recording import read_readings
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.sim import layouts, messages, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.recording import Recording

TIMES = [tick / 10 for tick in range(50)]
FIXED = (0, 0, 0.1, 0, 0, 0)


def twist(make, time, forward=0.5, left=0.0, spin=0.0, pose=(0,) * 6):
    head = messages.header(make.START + time, "odom")
    return messages.odometry(head, "base_link", pose, (forward, left, 0, 0, 0, spin))


def taken(make, intake, events):
    """Events are a role, a time of arrival and a message."""
    readings = [
        one for role, time, message in events for one in intake.take(role, message, make.START + time)
    ]
    return [reading for reading in readings if isinstance(reading, Odometry)]


def from_twists(make, intake, times, **motion):
    return taken(make, intake, [(Role.ODOM, time, twist(make, time, **motion)) for time in times])


def said(intake):
    return "\n".join(map(str, intake.findings()))


@pytest.mark.parametrize("w", [1.0, 0.0])
@pytest.mark.parametrize("times", [TIMES, [0, 1, 2, 3, 4]], ids=["10 Hz", "1 Hz"])
def test_a_twist_alone_is_integrated_along_its_arc(make, w, times):
    events = [(Role.ODOM, time, twist(make, time, 0.5, 0.1, 0.25)) for time in times]
    for _, _, message in events:
        message.pose.pose.orientation.w = w
    intake = Intake()
    readings = taken(make, intake, events)
    turn = 0.25 * times[-1]
    end = (0.5 + 0.1j) / 0.25j * (np.exp(1j * turn) - 1)
    assert readings[-1].pose == pytest.approx((end.real, end.imag, turn), abs=0.01)
    assert not any(reading.jumped for reading in readings)
    assert [(one.serious, "twist is integrated" in one.cause) for one in intake.findings()] == [(False, True)]


def test_a_heading_without_a_position_steers_the_twist(make):
    readings = from_twists(make, Intake(), TIMES, spin=0.2, pose=(0, 0, 0, 0, 0, math.pi / 2))
    assert readings[-1].pose == pytest.approx((0, 0.5 * TIMES[-1], math.pi / 2), abs=1e-4)


def test_a_driver_that_starts_at_zero_keeps_its_own_pose(make):
    positions = [0.0] * 10 + [0.05 * tick for tick in range(1, 41)]
    events = [
        (Role.ODOM, time, twist(make, time, 0.5 if x else 0.002, pose=(x, 0, 0, 0, 0, 0)))
        for time, x in zip(TIMES, positions, strict=True)
    ]
    intake = Intake()
    assert [one.pose.x for one in taken(make, intake, events)] == pytest.approx(positions, abs=0.002)
    assert not intake.findings()


@pytest.mark.parametrize("faulty", [math.nan, math.inf, 500.0])
def test_a_faulty_twist_is_dropped_and_the_next_covers_its_time(make, faulty):
    intake = Intake()
    events = [(Role.ODOM, time, twist(make, time, faulty if time == 2 else 0.5)) for time in TIMES]
    assert taken(make, intake, events)[-1].pose == pytest.approx((0.5 * TIMES[-1], 0, 0), abs=1e-4)
    assert intake.dropped[Role.ODOM] == 1


def test_the_motion_in_a_gap_between_twists_is_not_made_up(make):
    intake = Intake()
    readings = from_twists(make, intake, TIMES[:10] + TIMES[40:])
    assert [number for number, reading in enumerate(readings) if reading.jumped] == [10]
    assert readings[10].pose == readings[9].pose
    assert "twists are missing" in said(intake)


def on_tf(make, *chains, times=TIMES):
    """Each chain of frames drives along x at its own speed, the first at 0.5 m/s."""
    events = []
    for time in times:
        for number, (odom, base, *below) in reversed(list(enumerate(chains, 1))):
            links = [(odom, base, (0.5 * number * time, 0, 0, 0, 0, 0))]
            links += [(up, down, FIXED) for up, down in zip([base, *below], below, strict=False)]
            events.append((Role.TF, time, make.tf(time, *links)))
    return events


FLEET = [("tb1/odom", "tb1/base_footprint", "tb1/imu"), ("tb2/odom", "tb2/base_footprint", "tb2/imu")]


@pytest.mark.parametrize(
    ("chains", "given", "frames"),
    [
        ([("odom", "base_link", "base_footprint")], {}, ("odom", "base_link")),
        ([("odom", "base_footprint", "base_link")], {}, ("odom", "base_footprint")),
        ([("odom", "base_footprint", "base_link")], {"base_frame": "base_link"}, ("odom", "base_link")),
        ([("/odom_combined", "/base_stabilized", "/base_link")], {}, ("odom_combined", "base_link")),
        ([("odom", "body", "imu")], {"imu": "imu"}, ("odom", "body")),
        ([("vision", "base_link")], {"odom_frame": "vision"}, ("vision", "base_link")),
        (FLEET[:1], {}, FLEET[0][:2]),
        (FLEET, {"imu": "tb1/imu"}, FLEET[0][:2]),
        (FLEET, {"imu": "tb1/not_on_tf"}, FLEET[0][:2]),
        (FLEET, {"namespace": "/tb1"}, FLEET[0][:2]),
        (FLEET, {"base_frame": "tb1/base_link"}, FLEET[0][:2]),
    ],
)
def test_odometry_on_tf_alone_is_read(make, chains, given, frames):
    given = dict(given)
    imu, namespace = given.pop("imu", None), given.pop("namespace", "/")
    intake = Intake(RobotSettings(**given), namespace=namespace)
    sensors = [(Role.IMU, 0, make.imu(0, frame=imu))] if imu else []
    readings = taken(make, intake, sensors + on_tf(make, *chains))
    assert {(reading.frame, reading.base_frame) for reading in readings} == {frames}
    assert [one.pose.x for one in readings] == pytest.approx([time / 2 for time in TIMES[10:]])
    assert not any(finding.serious for finding in intake.findings())


@pytest.mark.parametrize(
    ("chains", "intake"),
    [
        ([("map", "base_link")], Intake),
        ([("odom", "marker_3")], Intake),
        (FLEET[1:], lambda: Intake(namespace="/tb1")),
        ([("odom", "base_link")], lambda: Intake(RobotSettings(odom_topic="none"))),
    ],
    ids=["motion capture", "no base", "another robot", "switched off"],
)
def test_no_other_transform_passes_for_odometry(make, chains, intake):
    assert taken(make, intake(), on_tf(make, *chains)) == []


def test_several_robots_that_cannot_be_told_apart_are_named(make):
    intake = Intake()
    assert taken(make, intake, on_tf(make, *FLEET)) == []
    assert "tb1/base_footprint, tb2/base_footprint" in said(intake)
    assert "set base_frame" in said(intake)


def test_repeated_and_invalid_transforms_give_no_reading(make):
    events = on_tf(make, ("odom", "base_link"), times=sorted(TIMES * 2))
    for _, time, message in events:
        if time == 3:
            message.transforms[0].transform.translation.x = math.nan
    intake = Intake()
    assert [one.pose.x for one in taken(make, intake, events)] == [t / 2 for t in TIMES[10:] if t != 3]
    assert intake.dropped[Role.ODOM] == 0


@pytest.mark.parametrize(("start", "jumps"), [(0.5, 0), (3.0, 1)])
def test_the_topic_takes_over_from_tf_and_the_change_is_no_motion(make, start, jumps):
    topic = [(Role.ODOM, t + 0.05, make.odom(t + 0.05, 0.3 + t / 2)) for t in TIMES if t >= start]
    intake = Intake()
    readings = taken(make, intake, sorted(on_tf(make, ("odom", "base_link")) + topic, key=lambda e: e[1]))
    assert [one.pose.x for one in readings[-len(topic) :]] == [one[2].pose.pose.position.x for one in topic]
    assert [one.jumped for one in readings if one.jumped] == [readings[-len(topic)].jumped] * jumps
    assert not intake.findings()


def simulated(folder, name, **changes):
    robot, drivers = IMITATIONS[name]
    flat = layouts.flat()
    recording = Recording(flat, routes.wander(flat, 20), replace(robot, camera=None))
    write_bag(folder, recording, replace(drivers, **changes))
    return recording


@pytest.mark.parametrize("name", ["turtlebot3", "nao_magnetometer", "turtlebot4"])
def test_a_bag_gives_the_same_readings_with_its_odometry_on_tf_alone(tmp_path, name):
    # With the whole body, TF would have another rate than the topic.
    fleet = {"namespace": "tb1", "frame_prefix": "tb1/", "whole_body_tf": False}
    simulated(tmp_path / "both", name, **fleet)
    simulated(tmp_path / "tf", name, **fleet, odometry="tf")
    for kind in (Odometry, MagneticField, ReferencePose):
        both, tf = (list(read_readings(tmp_path / bag, RobotSettings(), {kind})) for bag in ("both", "tf"))
        assert [(type(one), one.stamp) for one in tf] == [(type(one), one.stamp) for one in both]
        if kind is Odometry:
            assert np.allclose([one.pose for one in tf], [one.pose for one in both], atol=1e-6)
            assert (tf[-1].frame, tf[-1].base_frame) == (both[-1].frame, both[-1].base_frame)


def test_a_shared_tree_in_a_bag_gives_this_robots_odometry_from_the_first_message(make, tmp_path):
    entries = [("/tf", time, message) for _, time, message in on_tf(make, *FLEET)]
    entries += [("/imu", time + 0.05, make.imu(time + 0.05, frame="tb1/imu")) for time in TIMES]
    bag = make.write_bag(tmp_path / "bag", sorted(entries, key=lambda entry: entry[1]))
    readings = read_readings(bag, RobotSettings(), {Odometry})
    assert [reading.pose.x for reading in readings] == [time / 2 for time in TIMES]


@pytest.mark.parametrize("topic", ["tf", "/tf"])
def test_the_setting_chooses_tf_over_the_topic(tmp_path, topic):
    truth = simulated(tmp_path / "bag", "wheeled", odometry="filtered").truth
    first, *_, last = read_readings(tmp_path / "bag", RobotSettings(odom_topic=topic), {Odometry})
    driven = truth.pose_at(first.stamp).step_to(truth.pose_at(last.stamp))
    assert first.pose.step_to(last.pose) == pytest.approx(driven, abs=1e-3)


def test_a_bags_twists_add_up_to_its_poses(tmp_path):
    simulated(tmp_path / "both", "wheeled")
    simulated(tmp_path / "twist", "wheeled", odometry="twist")
    posed, summed = (
        list(read_readings(tmp_path / b, RobotSettings(), {Odometry})) for b in ("both", "twist")
    )
    expected = posed[0].pose.step_to(posed[-1].pose)
    assert expected.distance_to(Pose2D()) > 1
    assert summed[-1].pose.distance_to(expected) < 0.1
    assert abs(wrap(summed[-1].pose.yaw - expected.yaw)) < 0.02


@pytest.mark.parametrize(
    ("form", "topic", "note"), [("tf", "/tf", "read from TF"), ("twist", "/odom", "twist is integrated")]
)
def test_doctor_says_where_the_odometry_comes_from(tmp_path, form, topic, note):
    simulated(tmp_path / "bag", "wheeled", odometry=form)
    checkup = examine_bag(tmp_path / "bag", RobotSettings())
    assert checkup.heard[0][:2] == (Role.ODOM, topic)
    assert checkup.heard[0].rate == pytest.approx(20)
    assert note in "".join(checkup.notes)
    assert "pose from the magnetic field" in checkup.uses
    assert not checkup.problems
