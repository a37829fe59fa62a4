"""Writes a recording as a rosbag2 in MCAP, the way that a robot's drivers would have published it."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from roomfix.core.geometry import turned
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import Imu, MagneticField, PendingFrame, Reading, ReferencePose, RoomLabel
from roomfix.sim import messages, sensors
from roomfix.sim.drivers import Drivers
from roomfix.sim.recording import Recording
from roomfix.sim.truth import START

_HEAD_RATE = 20.0
_OPTICAL_ANGLES = (-math.pi / 2, 0.0, -math.pi / 2)
_UNSET = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNSET,
    _UNSET,
    QosLiveliness.AUTOMATIC,
    _UNSET,
    avoid_ros_namespace_conventions=False,
)


class _Sent(NamedTuple):
    time: float
    topic: str
    message: Any


def write_bag(
    path: Path,
    recording: Recording,
    drivers: Drivers | None = None,
    reference: bool = True,
    progress: Progress = silently,
) -> None:
    """`path` must not exist. With `reference`, the bag also holds the true poses and room names."""
    drivers = drivers or Drivers()
    writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    connections: dict[str, Connection] = {}
    seconds = iter(progress(range(math.ceil(recording.truth.seconds)), f"Simulating {path.name}"))
    written: float = -1
    with writer:
        for time, topic, message in _Publisher(recording, drivers).everything(reference):
            kind = message.__msgtype__
            if topic not in connections:
                offered = [_LATCHED] if topic == "tf_static" else []
                connections[topic] = writer.add_connection(
                    drivers.topic(topic), kind, typestore=messages.TYPES, offered_qos_profiles=offered
                )
            writer.write(
                connections[topic], messages.nanoseconds(time), messages.TYPES.serialize_cdr(message, kind)
            )
            if time - START >= written + 1:
                written = next(seconds, math.inf)


class _Publisher:
    def __init__(self, recording: Recording, drivers: Drivers) -> None:
        self._recording = recording
        self._robot = recording.robot
        self._drivers = drivers
        self._delays = np.random.default_rng(0)

    def everything(self, reference: bool) -> Iterator[_Sent]:
        kinds = [Imu, MagneticField, PendingFrame, *([RoomLabel, ReferencePose] if reference else [])]
        streams = [self._mounts(), self._head(), self._odometry(), *map(self._readings, kinds)]
        return heapq.merge(*streams, key=lambda sent: sent.time)

    def _header(self, stamp: float, frame: str) -> Any:
        return messages.header(stamp, self._drivers.frame(frame))

    def _link(self, stamp: float, parent: str, child: str, *pose: float) -> tuple[Any, str, messages.SixAxes]:
        return self._header(stamp, parent), self._drivers.frame(child), pose

    def _late(self, stamp: float) -> float:
        return stamp + self._drivers.latency * self._delays.random()

    def _mounts(self) -> Iterator[_Sent]:
        robot, drivers, base = self._robot, self._drivers, self._drivers.base_frame
        mounts: dict[str, tuple[str, messages.SixAxes]] = {}
        if robot.imu and drivers.imu_frame != base:
            mounts[drivers.imu_frame] = base, (0, 0, 0, 0, 0, 0)
        if robot.magnetometer:
            mounts[drivers.mag_frame] = (
                base,
                (0, 0, robot.magnetometer.height - robot.base_height, 0, 0, drivers.mag_yaw),
            )
        if robot.camera:
            mounts[drivers.optical_frame] = drivers.head_frame, (0, 0, 0, *_OPTICAL_ANGLES)
            if not robot.camera.head_turn:
                mounts[drivers.head_frame] = base, self._head_pose(0.0)
        links = [self._link(START, parent, child, *pose) for child, (parent, pose) in mounts.items()]
        yield _Sent(START, "tf_static", messages.transforms(*links))

    def _head_pose(self, yaw: float) -> messages.SixAxes:
        camera = self._robot.camera
        assert camera
        return camera.forward, 0, camera.height - self._robot.base_height, camera.roll, camera.pitch, yaw

    def _head(self) -> Iterator[_Sent]:
        if (camera := self._robot.camera) and camera.head_turn:
            times = self._recording.times(_HEAD_RATE)
            for stamp, yaw in zip(START + times, sensors.head_yaw(camera, times), strict=True):
                link = self._link(
                    stamp, self._drivers.base_frame, self._drivers.head_frame, *self._head_pose(yaw)
                )
                yield _Sent(stamp, "tf", messages.transforms(link))

    def _odometry(self) -> Iterator[_Sent]:
        if not self._robot.odometry:
            return
        times = self._recording.times(self._robot.odometry.rate)
        poses = self._recording.truth.sample(self._recording.dead_reckoning, times)
        velocities = (
            turned(np.diff(poses, axis=0, prepend=poses[:1]), -poses[:, 5]) * self._robot.odometry.rate
        )
        for time, pose, velocity in zip(
            times.tolist(), poses.tolist(), velocities.round(2).tolist(), strict=True
        ):
            sent = self._late(START + time)
            link = self._link(sent + self._drivers.base_clock, "odom", self._drivers.base_frame, *pose)
            yield _Sent(sent, "tf", messages.transforms(link))
            yield _Sent(sent, "odom", messages.odometry(*link, velocity))

    def _readings(self, kind: type) -> Iterator[_Sent]:
        for reading in self._recording.readings([kind]):
            yield from self._published(reading)

    def _published(self, reading: Reading) -> Iterator[_Sent]:
        drivers, stamp = self._drivers, reading.stamp
        match reading:
            case RoomLabel(room=room):
                yield _Sent(stamp, "room_label", messages.text(room))
            case ReferencePose(pose=(x, y, yaw), height=height):
                pose = messages.pose_stamped(messages.header(stamp, "map"), (x, y, height, 0, 0, yaw))
                yield _Sent(stamp, "reference_pose", pose)
            case Imu(acceleration=acceleration, angular_velocity=turning):
                stamp = self._late(stamp)
                head = self._header(stamp + drivers.base_clock, drivers.imu_frame)
                force = -acceleration if drivers.negated_acceleration else acceleration
                yield _Sent(
                    stamp, drivers.imu_topic, messages.imu(head, force, turning, drivers.disowned_imu)
                )
            case MagneticField(field=field):
                head = self._header(stamp, drivers.mag_frame)
                yield _Sent(
                    stamp, drivers.mag_topic, messages.magnetic_field(head, turned(field, -drivers.mag_yaw))
                )
            case PendingFrame() if self._robot.camera:
                stamp = self._late(stamp)
                head = self._header(stamp, drivers.optical_frame)
                yield _Sent(
                    stamp, drivers.camera_info_topic, messages.camera_info(head, self._robot.camera.lens)
                )
                yield _Sent(
                    stamp, drivers.image_topic, messages.image(head, reading.decode().image, drivers.encoding)
                )
