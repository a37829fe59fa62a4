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
from roomfix.sim.laser.robot import MountedHead
from roomfix.sim.messages import SixAxes
from roomfix.sim.recording import Recording
from roomfix.sim.truth import START, attitudes

_HEAD_RATE = 20.0
_BODY_RATE, _BODY_LINKS, _FOOTPRINT_AGE = 50.0, 84, 0.1
"""naoqi_driver2 sends Nao's 82 joints, its odometry and its footprint at 50 Hz. The last is 0.1 s old."""
_OPTICAL_ANGLES = (-math.pi / 2, 0.0, -math.pi / 2)
_FILTER_START = (3.0, -2.0, 0.0, 0.0, 0.0, 1.0)
"""Where a filter such as robot_localization has the robot at first. From there it never drifts."""
_LIMB = messages.transforms((None, "", (0.0, 0.05, -0.1, 0.0, 0.0, 0.0))).transforms[0].transform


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
        tree = self._whole_body() if self._drivers.whole_body_tf else self._head()
        streams = [tree, self._odometry(), *map(self._readings, kinds)]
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
        if not self._drivers.whole_body_tf:
            yield Sent(START, "tf_static", messages.transforms(*self._fixed_links(START)))

    def _fixed_links(self, stamp: float) -> list[tuple[Any, str, SixAxes]]:
        robot, drivers, links = self._robot, self._drivers, []
        shared_chip = robot.magnetometer and drivers.mag_frame == drivers.imu_frame
        if robot.imu and drivers.imu_frame != drivers.base_frame and not shared_chip:
            links.append(self._on_base(stamp, drivers.imu_frame, (0, 0, 0, 0, 0, 0)))
        if robot.magnetometer:
            above = robot.magnetometer.height - robot.base_height
            links.append(self._on_base(stamp, drivers.mag_frame, (0, 0, above, 0, 0, drivers.mag_yaw)))
        if robot.camera:
            optical = (0, 0, 0, *_OPTICAL_ANGLES)
            links.append(self._link(stamp, drivers.head_frame, drivers.optical_frame, optical))
            if not robot.camera.head_turn:
                links.append(self._on_base(stamp, drivers.head_frame, self._head_pose(0.0)))
        for laser in self._lasers:
            (x, y, yaw), (roll, pitch, quarter_turn) = laser.mount, _OPTICAL_ANGLES
            pose = x, y, laser.height - robot.base_height, roll, pitch, yaw + quarter_turn
            links.append(self._on_base(stamp, f"{laser.name}_optical_frame", pose))
        return links

    def _whole_body(self) -> Iterator[Sent]:
        recording, times = self._recording, self._recording.times(_BODY_RATE)
        odometry = recording.dead_reckoning if self._robot.odometry else recording.truth.continuous
        filtered = self._drivers.odometry == "filtered"
        torsos = self._filtered(times) if filtered else recording.truth.sample(odometry, times)
        earlier = recording.truth.sample(odometry, np.maximum(times - _FOOTPRINT_AGE, 0))
        for time, torso, before in zip(times.tolist(), torsos, earlier, strict=True):
            yield self._body_message(START + time, torso, before)

    def _body_message(self, stamp: float, torso: Floats, earlier_torso: Floats) -> Sent:
        drivers, links = self._drivers, self._fixed_links(stamp)
        if (camera := self._robot.camera) and camera.head_turn:
            yaw = float(sensors.head_yaw(camera, np.array(stamp - START)))
            links.append(self._on_base(stamp, drivers.head_frame, self._head_pose(yaw)))
        if self._robot.odometry and drivers.odometry != "twist":
            links.append(self._link(stamp, "odom", drivers.base_frame, torso.tolist()))
        links.append(self._on_base(stamp - _FOOTPRINT_AGE, "base_footprint", _footprint(earlier_torso)))
        message = messages.transforms(*links)
        limbs = (drivers.frame(f"limb_{number}_link") for number in range(_BODY_LINKS - len(links)))
        message.transforms[:0] = messages.restamped(self._header(stamp, drivers.base_frame), limbs, _LIMB)
        return Sent(stamp + drivers.tf_delay, "tf", message)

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
        on_tf = self._filtered(times) if form == "filtered" else poses
        own_transform = form != "twist" and not self._drivers.whole_body_tf
        stamps = [self._late(START + time) for time in times]
        return heapq.merge(
            map(self._odometry_transform, stamps, on_tf) if own_transform else (),
            () if form == "tf" else self._odometry_messages(stamps, poses, velocities),
            key=lambda sent: sent.time,
        )

    def _filtered(self, times: Floats) -> Floats:
        truth = self._recording.truth
        return turned(truth.sample(truth.continuous, times), _FILTER_START[5]) + _FILTER_START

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
                force = force - np.array([0, 0, sensors.GRAVITY * drivers.gravity_removed])
                yield Sent(stamp, drivers.imu_topic, messages.imu(head, force, turning, drivers.disowned_imu))
            case MagneticField(field=field):
                head, field = self._header(stamp, drivers.mag_frame), turned(field, -drivers.mag_yaw)
                field = field[[1, 0, 2]] * (1, 1, -1) if drivers.mag_in_chip_axes else field
                yield Sent(stamp, drivers.mag_topic, messages.magnetic_field(head, field))
            case PendingFrame() if camera := self._robot.camera:
                stamp, picture = self._late(stamp), self._recording.picture(stamp)
                head = self._header(stamp + drivers.computer_clock, drivers.optical_frame)
                head.frame_id = drivers.stamped_frame or head.frame_id
                if drivers.empty_compressed and drivers.encoding == "nv21":
                    yield Sent(stamp, f"{drivers.image_topic}/compressed", messages.empty_picture())
                yield Sent(stamp, drivers.camera_info_topic, messages.camera_info(head, camera.lens))
                yield Sent(stamp, drivers.image_topic, messages.image(head, picture, drivers.encoding))


def _footprint(torso: Floats) -> SixAxes:
    """The level frame on the floor under a swaying base, as seen from that base."""
    untilt = attitudes(torso * (1, 1, 1, 1, 1, 0)).inv()
    return (*untilt.apply([0, 0, -torso[2]]), *untilt.as_euler("xyz"))
