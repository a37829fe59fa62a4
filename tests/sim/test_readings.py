"""Each sensor against the truth that it measures."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import find_peaks

from roomfix.core.geometry import turned, wrap
from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame, ReferencePose, RoomLabel
from roomfix.sim import layouts, routes
from roomfix.sim.field import field_at
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WALKER, WHEELED, ImuModel, MagnetometerModel, OdometerModel
from roomfix.sim.sensors import GRAVITY, Magnet
from roomfix.sim.truth import CADENCE, START

FLAT = layouts.flat()
RUN = routes.wander(FLAT, 40, seed=3)
CORRIDORS = layouts.corridors()
STRAIGHT = [routes.Leg(np.array([(0.5, 1.0), (11.5, 1.0)]))]
PERFECT = replace(
    WHEELED,
    imu=ImuModel(50, (0, 0, 0), 0, (0, 0, 0), 0),
    magnetometer=MagnetometerModel(noise=0),
    odometry=OdometerModel(scale=1, drift=0, position_noise=0, yaw_noise=0),
)


def column(recording, kind, name):
    return np.array([getattr(reading, name) for reading in recording.readings([kind])])


def test_readings_come_in_order_at_their_rates_and_a_missing_sensor_is_silent():
    readings = list(Recording(FLAT, RUN, replace(WHEELED, magnetometer=None)).readings())
    assert np.diff([reading.stamp for reading in readings]).min() >= 0
    counts = [sum(isinstance(reading, kind) for reading in readings) for kind in SENSORS]
    assert dict(zip(SENSORS, counts, strict=True)) == {
        Odometry: 801,
        Imu: 801,
        MagneticField: 0,
        PendingFrame: 81,
    }


def test_the_seed_decides_all_noise():
    def sample(seed, robot=WHEELED):
        recording = Recording(FLAT, RUN, robot, seed)
        picture = list(recording.readings([PendingFrame]))[7].decode().image
        return picture, column(recording, Imu, "acceleration"), column(recording, Odometry, "pose")

    assert all(map(np.array_equal, sample(1), sample(1, replace(WHEELED, magnetometer=None))))
    assert not any(map(np.array_equal, sample(1), sample(2)))


@pytest.mark.parametrize("walks", [False, True])
def test_perfect_odometry_is_the_truth_seen_from_the_start(walks):
    recording = Recording(FLAT, RUN, replace(PERFECT, walks=walks))
    start = recording.truth.pose_at(START)
    for reading in recording.readings([Odometry]):
        error = start.compose(reading.pose).step_to(recording.truth.pose_at(reading.stamp))
        assert error == pytest.approx((0, 0, 0), abs=1e-3)


def test_odometry_has_the_scale_and_drift_it_was_given():
    robot = replace(PERFECT, odometry=replace(PERFECT.odometry, scale=1.1, drift=0.01))
    recording = Recording(CORRIDORS, STRAIGHT, robot)
    poses, travelled = column(recording, Odometry, "pose"), recording.truth.poses[-1, 0] - 0.5
    assert np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).sum() == pytest.approx(
        1.1 * travelled, abs=0.01
    )
    assert poses[-1, 2] == pytest.approx(0.01 * travelled, abs=1e-3)


def test_a_perfect_imu_integrates_to_the_path():
    recording = Recording(FLAT, routes.wander(FLAT, 12, seed=3), PERFECT)
    turning = column(recording, Imu, "angular_velocity")[:, 2]
    yaw = (np.cumsum(turning) - turning / 2) / 50
    acceleration = turned(column(recording, Imu, "acceleration"), yaw) - (0, 0, GRAVITY)
    x, y, _ = np.cumsum(acceleration, axis=0).sum(0) / 50**2
    truth = recording.truth.pose_at(START).step_to(recording.truth.pose_at(START + 12))
    assert math.hypot(*truth[:2]) > 1
    assert (x, y, wrap(yaw[-1])) == pytest.approx(truth, abs=0.05)


def test_an_imu_at_rest_reads_gravity_and_its_biases():
    recording = Recording(FLAT, routes.stand(FLAT, "office", 60), WALKER)
    assert column(recording, Imu, "angular_velocity").mean(0) == pytest.approx(WALKER.imu.gyro_bias, abs=2e-4)
    force = column(recording, Imu, "acceleration").mean(0) - (0, 0, GRAVITY)
    assert force == pytest.approx(WALKER.imu.acceleration_bias, abs=0.005)


def test_a_walker_bounces_once_a_step_and_turns_its_head():
    recording = Recording(CORRIDORS, STRAIGHT, WALKER)
    vertical = column(recording, Imu, "acceleration")[250:750, 2]
    assert len(find_peaks(vertical, prominence=2)[0]) == pytest.approx(10 * CADENCE, abs=1)
    looks = [frame.camera.mount.yaw for frame in recording.readings([PendingFrame])]
    assert min(looks) < -0.4 < 0.4 < max(looks)


def test_the_magnetometer_reads_the_field_in_its_own_axes_with_its_gain_and_hard_iron():
    model = MagnetometerModel(10, gains=(1.1, 0.9, 1), hard_iron=(5e-6, -8e-6, 2e-6), noise=0)
    recording = Recording(FLAT, RUN, replace(WHEELED, magnetometer=model))
    poses = column(recording, ReferencePose, "pose")
    field = turned(field_at(FLAT, np.c_[poses[:, :2], np.full(len(poses), model.height)]), -poses[:, 2])
    expected = field * model.gains + model.hard_iron
    np.testing.assert_allclose(column(recording, MagneticField, "field"), expected, atol=4e-8)


def test_a_magnet_disturbs_the_field_only_while_it_passes():
    calm, passed = (Recording(FLAT, RUN, PERFECT, magnets=magnets) for magnets in ((), (Magnet(20),)))
    added = np.linalg.norm(
        column(passed, MagneticField, "field") - column(calm, MagneticField, "field"), axis=1
    )
    assert added[400] == pytest.approx(32e-6, rel=0.01)
    assert max(added[:300].max(), added[500:].max()) < 0.4e-6


def test_being_carried_moves_the_truth_and_no_motion_sensor_notices():
    building = layouts.flat(floors=2)
    route = routes.wander(building, 10, start="kitchen") + routes.wander(building, 10, start="pantry")
    recording = Recording(building, route, PERFECT)
    truth = recording.truth
    assert (truth.floor_at(START + 10.01), truth.floor_at(START + 10.03)) == (0, 1)
    assert truth.pose_at(START + 10.01).distance_to(truth.pose_at(START + 10)) < 0.001
    assert truth.pose_at(START + 10.01).distance_to(truth.pose_at(START + 10.03)) > 1
    assert set(column(recording, ReferencePose, "height")) == {0, 3}
    assert "pantry" in column(recording, RoomLabel, "room")
    assert abs(np.diff(column(recording, Odometry, "pose")[:, :2], axis=0)).max() < 0.03
    assert abs(column(recording, Imu, "acceleration")[490:520, :2]).max() < 0.3


def test_a_room_is_named_when_it_is_entered():
    recording = Recording(FLAT, RUN)
    labels = list(recording.readings([RoomLabel]))
    assert labels[0].stamp == START
    assert len(labels) >= 3
    for label in labels[1:]:
        assert (
            recording.truth.room_at(label.stamp - 0.1) != label.room == recording.truth.room_at(label.stamp)
        )
