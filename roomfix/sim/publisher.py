"""A recording as the messages that a robot's drivers would have published."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import turned
from roomfix.core.readings import Imu, MagneticField, PendingFrame, Reading, ReferencePose, RoomLabel
from roomfix.sim import messages, sensors
from roomfix.sim.drivers import Drivers
from roomfix.sim.laser_robot import MountedHead
from roomfix.sim.messages import SixAxes
from roomfix.sim.recording import Recording
from roomfix.sim.truth import START, attitudes

_HEAD_RATE = 20.0
_OPTICAL_ANGLES = (-math.pi / 2, 0.0, -math.pi / 2)
_FILTER_START = (3.0, -2.0, 0.0, 0.0, 0.0, 1.0)
"""Where a filter such as robot_localization has the robot at first. From there it never drifts."""


class Sent(NamedTuple):
    time: float
    topic: str
    message: Any


class Publisher:
    def __init__(self, recording: Recording, drivers: Drivers, lasers: Sequence[MountedHead] = ()) -> None:
        self._lasers = lasers
        self._recording = recording
        self._robot = recording.robot
        self._drivers = drivers
        self._delays = np.random.default_rng(0)

    def everything(self, reference: bool) -> Iterator[Sent]:
        return chain(self.mounts(), self.readings(reference))

    def readings(self, reference: bool) -> Iterator[Sent]:
        """All but the static transforms."""
        kinds = [Imu, MagneticField, PendingFrame, *([RoomLabel, ReferencePose] if reference else [])]
        streams = [self._head(), self._odometry(), *map(self._readings, kinds)]
        return heapq.merge(*streams, *map(self._laser_frames, self._lasers), key=lambda sent: sent.time)

    def _header(self, stamp: float, frame: str) -> Any:
        return messages.header(stamp, self._drivers.frame(frame))

    def _link(self, stamp: float, parent: str, child: str, pose: SixAxes) -> tuple[Any, str, SixAxes]:
        return self._header(stamp, parent), self._drivers.frame(child), pose

    def _on_base(self, stamp: float, child: str, pose: SixAxes) -> tuple[Any, str, SixAxes]:
        return self._link(stamp, self._drivers.base_frame, child, pose)

    def _late(self, stamp: float) -> float:
        return stamp + self._drivers.latency * self._delays.random()

    def mounts(self) -> Iterator[Sent]:
        robot, drivers, links = self._robot, self._drivers, []
        shared_chip = robot.magnetometer and drivers.mag_frame == drivers.imu_frame
        if robot.imu and drivers.imu_frame != drivers.base_frame and not shared_chip:
            links.append(self._on_base(START, drivers.imu_frame, (0, 0, 0, 0, 0, 0)))
        if robot.magnetometer:
            above = robot.magnetometer.height - robot.base_height
            links.append(self._on_base(START, drivers.mag_frame, (0, 0, above, 0, 0, drivers.mag_yaw)))
        if robot.camera:
            optical = (0, 0, 0, *_OPTICAL_ANGLES)
            links.append(self._link(START, drivers.head_frame, drivers.optical_frame, optical))
            if not robot.camera.head_turn:
                links.append(self._on_base(START, drivers.head_frame, self._head_pose(0.0)))
        for laser in self._lasers:
            (x, y, yaw), (roll, pitch, quarter_turn) = laser.mount, _OPTICAL_ANGLES
            pose = x, y, laser.height - robot.base_height, roll, pitch, yaw + quarter_turn
            links.append(self._on_base(START, f"{laser.name}_optical_frame", pose))
        yield Sent(START, "tf_static", messages.transforms(*links))

    def _laser_frames(self, laser: MountedHead) -> Iterator[Sent]:
        for stamp, file in laser.frames(self._recording):
            message = messages.jpeg(self._header(stamp, f"{laser.name}_optical_frame"), file)
            yield Sent(stamp, f"{laser.name}/image/compressed", message)

    def _head_pose(self, yaw: float) -> SixAxes:
        camera = self._robot.camera
        assert camera
        return camera.forward, 0, camera.height - self._robot.base_height, camera.roll, camera.pitch, yaw

    def _head(self) -> Iterator[Sent]:
        if (camera := self._robot.camera) and camera.head_turn:
            times = self._recording.times(_HEAD_RATE)
            for stamp, yaw in zip(START + times, sensors.head_yaw(camera, times), strict=True):
                link = self._on_base(stamp, self._drivers.head_frame, self._head_pose(yaw))
                yield Sent(stamp, "tf", messages.transforms(link))

    def _odometry(self) -> Iterator[Sent]:
        if not (model := self._robot.odometry):
            return iter(())
        truth, times, form = self._recording.truth, self._recording.times(model.rate), self._drivers.odometry
        poses = truth.sample(self._recording.dead_reckoning, times)
        before = truth.sample(self._recording.dead_reckoning, np.maximum(times - 1 / model.rate, 0))
        velocities = turned(poses - before, -poses[:, 5]) * model.rate
        on_tf = poses
        if form == "filtered":
            on_tf = turned(truth.sample(truth.felt, times), _FILTER_START[5]) + _FILTER_START
        stamps = [self._late(START + time) for time in times]
        return heapq.merge(
            () if form == "twist" else map(self._odometry_transform, stamps, on_tf),
            () if form == "tf" else self._odometry_messages(stamps, poses, velocities),
            key=lambda sent: sent.time,
        )

    def _odometry_transform(self, stamp: float, pose: Floats) -> Sent:
        links = [self._link(stamp, "odom", self._drivers.base_frame, pose.tolist())]
        if self._robot.base_height:
            links.append(self._on_base(stamp, "base_footprint", _footprint(pose)))
        return Sent(stamp + self._drivers.tf_delay, "tf", messages.transforms(*links))

    def _odometry_messages(
        self, stamps: Sequence[float], poses: Floats, velocities: Floats
    ) -> Iterator[Sent]:
        reported = np.zeros_like(poses) if self._drivers.odometry == "twist" else poses
        for stamp, pose, velocity in zip(stamps, reported.tolist(), velocities.round(2), strict=True):
            link = self._link(stamp, "odom", self._drivers.base_frame, pose)
            yield Sent(stamp, "odom", messages.odometry(*link, velocity))

    def _readings(self, kind: type) -> Iterator[Sent]:
        for reading in self._recording.readings([kind]):
            yield from self._published(reading)

    def _published(self, reading: Reading) -> Iterator[Sent]:
        drivers, stamp = self._drivers, reading.stamp
        match reading:
            case RoomLabel(room=room):
                yield Sent(stamp, "room_label", messages.text(room))
            case ReferencePose(pose=(x, y, yaw), height=height):
                pose = messages.pose_stamped(messages.header(stamp, "map"), (x, y, height, 0, 0, yaw))
                yield Sent(stamp, "reference_pose", pose)
            case Imu(acceleration=acceleration, angular_velocity=turning):
                stamp = self._late(stamp)
                head = self._header(stamp, drivers.imu_frame)
                force = -acceleration if drivers.negated_acceleration else acceleration
                yield Sent(stamp, drivers.imu_topic, messages.imu(head, force, turning, drivers.disowned_imu))
            case MagneticField(field=field):
                head, field = self._header(stamp, drivers.mag_frame), turned(field, -drivers.mag_yaw)
                yield Sent(stamp, drivers.mag_topic, messages.magnetic_field(head, field))
            case PendingFrame() if camera := self._robot.camera:
                stamp, picture = self._late(stamp), self._recording.picture(stamp)
                head = self._header(stamp + drivers.computer_clock, drivers.optical_frame)
                yield Sent(stamp, drivers.camera_info_topic, messages.camera_info(head, camera.lens))
                yield Sent(stamp, drivers.image_topic, messages.image(head, picture, drivers.encoding))


def _footprint(torso: Floats) -> SixAxes:
    """The level frame on the floor under a swaying base, as seen from that base."""
    untilt = attitudes(torso * (1, 1, 1, 1, 1, 0)).inv()
    return (*untilt.apply([0, 0, -torso[2]]), *untilt.as_euler("xyz"))
