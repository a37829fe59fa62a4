"""The simulated inputs of interfaces.py. Each grows with `scale`. No test or other benchmark uses them."""

from dataclasses import replace

import numpy as np
from rosbags.rosbag2 import Writer

from roomfix.core.geometry import Pose2D, turned
from roomfix.sim import layouts, messages, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import MountedHead, write_calibration_photos
from roomfix.sim.photos import write_photos
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED, CameraModel, ImuModel, MagnetometerModel
from roomfix.sim.truth import START

SEED = 7319
ROOMS, RUN_SECONDS, LIVE_SECONDS = 3, 30, 10


def robot(sensor_rate, frame_rate):
    return replace(
        WHEELED,
        camera=CameraModel(frame_rate) if frame_rate else None,
        imu=ImuModel(sensor_rate),
        magnetometer=MagnetometerModel(sensor_rate),
    )


def write_inputs(folder, scale):
    building, head = layouts.flat(ROOMS * scale, seed=SEED), SimulatedHead.random(SEED)
    run = routes.wander(building, RUN_SECONDS * scale, SEED)
    write_bag(folder / "tour", Recording(building, routes.survey(building), robot(20, 0.15), 1))
    write_bag(folder / "run", Recording(building, run, robot(20, 2), 2))
    write_bag(folder / "fast", Recording(building, run, robot(200, 0), 3))
    # Nodes run in real time, so their input grows in its rates.
    live = Recording(building, routes.wander(building, LIVE_SECONDS, SEED), robot(20 * scale, scale), 4)
    write_bag(folder / "live", live, lasers=[MountedHead(head, Pose2D(0.1), rate=scale)])
    write_photos(folder / "photos", building, 8, seed=SEED)
    write_photos(folder / "annex", layouts.flat(1, seed=SEED + 1), 4 * scale)
    (folder / "annex" / "kitchen").rename(folder / "annex" / "annex")
    write_calibration_photos(folder / "taped", head, 2 * scale)
    _write_turning(folder / "turning", 20 * scale)


def _write_turning(path, seconds):
    times = np.arange(0, seconds, 0.05)
    fields = turned(np.array([0, 20e-6, -44e-6]), -0.7 * times)
    fields += np.random.default_rng(SEED).normal(9e-6, 0.3e-6, fields.shape)
    kind = "sensor_msgs/msg/MagneticField"
    with Writer(path, version=8) as writer:
        connection = writer.add_connection("/imu/mag", kind, typestore=messages.TYPES)
        for stamp, field in zip((START + times).tolist(), fields, strict=True):
            message = messages.magnetic_field(messages.header(stamp, "base_link"), field)
            writer.write(connection, messages.nanoseconds(stamp), messages.TYPES.serialize_cdr(message, kind))
