import math
import sqlite3

import pytest

from roomfix.core.errors import InputError
from roomfix.core.readings import (
    Imu,
    MagneticField,
    Odometry,
    PendingFrame,
    ReferencePose,
    Restart,
    RoomLabel,
)
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import LaserFrame, kinds_in, read_readings

MOTION = {Odometry, Imu, MagneticField}


def read(path, kinds, **settings):
    return list(read_readings(path, RobotSettings(**settings), kinds))


def by_time(entries):
    return sorted(entries, key=lambda entry: entry[1])


def test_late_frames_are_put_in_their_place(make, tmp_path):
    frames = [("/image", time + 0.7, make.image(time)) for time in range(5)]
    path = make.write_bag(tmp_path / "run", by_time(make.drive(5) + frames))
    assert kinds_in(path, RobotSettings()) == {*MOTION, PendingFrame}
    stamps = [reading.stamp for reading in read(path, {*MOTION, PendingFrame})]
    assert (len(stamps), stamps) == (305, sorted(stamps))
    assert {type(reading) for reading in read(path, {Imu})} == {Imu}


@pytest.mark.parametrize("kept", [3, 50, 200])
def test_cutting_a_bag_short_changes_no_earlier_reading(make, tmp_path, kept):
    entries = make.drive(5)
    whole = read(make.write_bag(tmp_path / "whole", entries), MOTION)
    cut = read(make.write_bag(tmp_path / "cut", entries[:kept]), MOTION)
    assert list(map(repr, cut)) == list(map(repr, whole[:kept]))


def test_every_pass_is_on_the_odometrys_clock(make, tmp_path):
    entries = [("/room_label", 0.0, make.text(" living\troom ")), ("/image", 0.1, make.image(0.1))]
    entries += [("/odom", n / 10, make.odom(n / 10, clock=500)) for n in range(2, 30)]
    path = make.write_bag(tmp_path / "run", entries)
    assert read(path, {RoomLabel}) == [RoomLabel(pytest.approx(500), "living room")]
    assert [frame.stamp for frame in read(path, {PendingFrame})] == pytest.approx([500.1])


def test_readings_before_a_restart_stay_before_it(make, tmp_path):
    entries = [("/odom", lap + n / 10, make.odom(n / 10)) for lap in (0, 3) for n in range(30)]
    kinds = [type(reading) for reading in read(make.write_bag(tmp_path / "run", entries), {Odometry})]
    assert kinds == [Odometry] * 30 + [Restart] + [Odometry] * 29


def test_laser_frames_come_only_when_asked_for(make, tmp_path):
    path = make.write_bag(tmp_path / "run", [("/laser/image", 0, make.image(0))])
    assert kinds_in(path, RobotSettings()) == {LaserFrame}
    assert read(path, {PendingFrame}) == []
    assert [frame.laser for frame in read(path, {LaserFrame})] == [True]


def test_the_reference_comes_from_tf_at_the_stamps_of_the_base(make, tmp_path, caplog):
    slam = [("/tf", t, make.tf(t + 0.5, ("map", "odom", (1, 0, 3, 0, 0, math.pi / 2)))) for t in (0, 1)]
    wheels = [("/tf", n / 4, make.tf(n / 4, ("odom", "base_link", (n, 0, 0, 0, 0, 0)))) for n in range(8)]
    path = make.write_bag(tmp_path / "run", by_time(slam + wheels))
    assert read(path, {ReferencePose}) == []
    poses = read(path, {ReferencePose}, reference_frame="map")
    assert [(pose.stamp - make.START, *pose.pose, pose.height) for pose in poses] == [
        pytest.approx((n / 4, 1, n, math.pi / 2, 3), abs=1e-5) for n in range(8)
    ]
    assert not caplog.text
    assert read(path, {ReferencePose}, reference_frame="world") == []
    assert "TF does not join world to base_link" in caplog.text


def test_the_reference_can_be_an_odometry_topic(make, tmp_path):
    path = make.write_bag(tmp_path / "run", [("/wheels", 0, make.odom(0, 1)), ("/mocap", 0, make.odom(0, 2))])
    readings = read(path, {Odometry, ReferencePose}, reference_topic="mocap")
    assert {type(reading): reading.pose.x for reading in readings} == {Odometry: 1, ReferencePose: 2}


def test_a_mistyped_topic_does_not_pass_for_a_missing_sensor(make, tmp_path):
    path, settings = make.write_bag(tmp_path / "run", make.drive(1)), RobotSettings(mag_topic="/typo")
    with pytest.raises(InputError, match="--mag-topic can be: /imu/mag"):
        list(read_readings(path, settings, kinds_in(path, settings)))


def test_a_damaged_message_is_dropped_and_logged_once(make, tmp_path, caplog):
    path = make.write_bag(tmp_path / "run", make.drive(1), "sqlite3")
    with sqlite3.connect(path / "run.db3") as database:
        database.execute("UPDATE messages SET data = substr(data, 1, 30) WHERE id = 10")
    database.close()
    assert len(read(path, MOTION)) == len(read(path, MOTION)) == 59
    assert caplog.text.count("is damaged (1 dropped)") == 1
