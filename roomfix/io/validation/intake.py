"""Input validation: `Intake.take` turns every message, live or from a bag, into checked readings."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.core.names import room_name
from roomfix.core.readings import (
    InitialPose,
    MagneticField,
    Odometry,
    PendingFrame,
    Reading,
    ReferencePose,
    Restart,
    RoomLabel,
)
from roomfix.core.results import Sighting
from roomfix.core.settings.robot import NO_TOPIC, RobotSettings
from roomfix.io.messages.fields import INVALID_POSE, Message, frame_name, planar, stamp_of
from roomfix.io.messages.images import EMPTY_PICTURES, check_not_depth, decode_image, is_empty
from roomfix.io.messages.samples import Sample, sample_of
from roomfix.io.messages.tf import TfMessage
from roomfix.io.messages.tf_odometry import Chain, TfOdometry
from roomfix.io.messages.transforms import Transforms
from roomfix.io.roles import TF_ROLES, Role
from roomfix.io.validation.averaging import Averager, Window
from roomfix.io.validation.clock import OTHER_CLOCK, Clock
from roomfix.io.validation.findings import Finding, FindingLog
from roomfix.io.validation.frozen import FrozenCheck
from roomfix.io.validation.lenses import CameraLens, Rectifier
from roomfix.io.validation.mounts import TF_WAIT, MountRotation, Mounts
from roomfix.io.validation.odometry import OdometryCheck
from roomfix.io.validation.rates import RateMonitor
from roomfix.io.validation.sensors import FieldCheck, ImuCheck

_PLANAR_AXES = np.ix_((0, 1, 5), (0, 1, 5))
_WIDEST_VARIANCE = 1e8


class Intake:
    """Checks messages, converts their units, turns them into the base frame, and counts what it drops."""

    def __init__(
        self,
        settings: RobotSettings | None = None,
        awaits_tf: bool = True,
        upright: bool = True,
        odometry_from_tf: bool = True,
        namespace: str = "",
    ) -> None:
        """Without `awaits_tf`, as for a bag that has none, nothing is held back for its transform.

        Without `upright`, as for a calibration, the magnetometer is read however the robot is held.
        With `odometry_from_tf`, TF gives the odometry until a message comes on its topic.
        """
        self._upright = upright
        self._settings = settings = settings or RobotSettings()
        self.finding_log = finding_log = FindingLog()
        self._delays = {
            Role.IMU: settings.imu_delay,
            Role.MAG: settings.mag_delay,
            Role.IMAGE: settings.camera_delay,
        }
        self.clock = Clock(finding_log, self._delays)
        self._epoch = self.clock.epoch
        self.rate_monitor = RateMonitor(finding_log)
        self.transforms = Transforms()
        self._mounts = Mounts(settings, self.transforms, finding_log, TF_WAIT * awaits_tf, namespace)
        self._check_imu = ImuCheck(settings, finding_log)
        self._check_field = FieldCheck(settings, finding_log)
        self._check_odometry = OdometryCheck(finding_log)
        self.tf_odometry = TfOdometry(settings, self.transforms, namespace)
        self._odometry_from_tf = odometry_from_tf and settings.odom_topic != NO_TOPIC
        self._opening_tree = Transforms()
        self._opening_odometry = TfOdometry(settings, self._opening_tree)
        self._sensor_frames: dict[Role, str] = {}
        self._averagers = {role: Averager(role) for role in (Role.IMU, Role.MAG)}
        self._lenses: dict[Role, CameraLens | None] = {}
        self._frozen = FrozenCheck(finding_log)
        self._referenced_at: float | None = None
        self._handlers: dict[Role, Callable[[Message, float], Reading | None]] = {
            Role.ODOM: self._odometry,
            Role.REFERENCE: self._reference,
            Role.INITIAL_POSE: self._initial_pose,
            Role.ROOM_LABEL: self._label,
            Role.IMAGE: partial(self._frame, Role.IMAGE),
            Role.LASER_IMAGE: partial(self._frame, Role.LASER_IMAGE),
            Role.CAMERA_INFO: partial(self._camera_info, Role.IMAGE),
            Role.LASER_CAMERA_INFO: partial(self._camera_info, Role.LASER_IMAGE),
        }

    def take(self, role: Role, message: Message, received_at: float) -> list[Reading]:
        """The readings in a message, after a Restart if the clock was reset. `received_at` is in seconds.

        A fast IMU or magnetometer gives one reading for several messages.
        Its `Sample` serves as a message, as does a `TfMessage`.
        """
        self.finding_log.hear(role, received_at)
        if averager := self._averagers.get(role):
            sample = message if isinstance(message, Sample) else sample_of(message)
            windows = averager.add(sample, received_at)
            return self._take_windows(role, windows) if windows else []
        if role not in TF_ROLES:
            return self._admit(role, self._handlers[role](message, received_at), received_at)
        return self._take_tf(role, message, received_at)

    def take_result(self, role: Role, result: Sighting, received_at: float) -> list[Restart | Sighting]:
        """Another node's result, restamped on this clock. A Restart comes first if the clock was reset."""
        self.finding_log.hear(role, received_at)
        stamp = self.clock.align(role, result.stamp, received_at, is_result=True)
        taken: list[Restart | Sighting] = [] if stamp is None else [replace(result, stamp=stamp)]
        if self.clock.epoch != self._epoch:
            taken.insert(0, self._begin_epoch(role, self.clock.now(received_at)))
        return taken

    def prime(self, role: Role, message: Message, received_at: float) -> bool:
        """Learns the clock and the frames from a message read ahead. True if this role needs no more."""
        if role in TF_ROLES:
            return not self._odometry_from_tf or self._prime_tf(role, message, received_at)
        self.clock.prime(role, stamp_of(message), received_at)
        if role is Role.ODOM:
            self._mounts.odometry_base = frame_name(message.child_frame_id)
        elif role is not Role.REFERENCE:
            self._sensor_frames[role] = frame_name(message.header.frame_id)
        if role is Role.IMU:
            self._mounts.imu_frame = self._sensor_frames[role]
        return True

    def odometry_chain(self) -> Chain | None:
        """The frames by which TF joins the robot's base to its odometry frame, if it does."""
        self.tf_odometry.search(self._sensor_frames.values())
        return self.tf_odometry.chain

    @property
    def tf_clock_offset(self) -> float:
        """How far the stamps of that chain, or else those of the odometry, are ahead of the readings'."""
        offset, robot = self.clock.odometry_offset, self.tf_odometry
        ahead = robot.sent_at - self.clock.now(robot.received_at) if robot.sent_at else offset
        return ahead if abs(ahead - offset) > OTHER_CLOCK else offset

    def sources(self, topics: Mapping[Role, str]) -> dict[Role, str]:
        """The topics that were listened to, with TF's as the odometry's where that is its source."""
        if self._odometry_from_tf and Role.ODOM in self.finding_log.traffic:
            topics = {**topics, Role.ODOM: topics[Role.TF]}
        return {role: topics[role] for role in Role if role in topics}

    def base_frame(self, sensor_frame: str) -> str:
        """The frame that this sensor's readings are turned into."""
        return self._mounts.base(sensor_frame)

    @property
    def magnetometer_mount(self) -> Floats | None:
        """The rotation from the magnetometer's frame into the base frame, as last used.

        None while the field is rolled over with an IMU that lies upside down, which no mounting states.
        """
        if (Role.IMU, "flipped") in self.finding_log.findings:
            return None
        return np.array(self._check_field.turn.rows or np.eye(3))

    def findings(self) -> list[Finding]:
        """What was wrong with the messages."""
        return list(self.finding_log.findings.values())

    def rates(self) -> dict[Role, float]:
        """Messages a second, on average."""
        return {role: traffic.rate for role, traffic in self.finding_log.traffic.items()}

    @property
    def referenced_by_tf(self) -> bool:
        return (
            self._referenced_at is not None and (Role.REFERENCE, "transform") not in self.finding_log.findings
        )

    @property
    def dropped(self) -> Counter[Role]:
        return self.finding_log.dropped

    def _take_tf(self, role: Role, message: Message, received_at: float) -> list[Reading]:
        added = message if isinstance(message, TfMessage) else TfMessage.of(message)
        for frame in self.transforms.add(added, static=role is Role.TF_STATIC):
            self.finding_log.drop(role, "invalid", f"the transform of {frame} is invalid")
        moved = self.tf_odometry.follow(added, self._sensor_frames.values(), received_at)
        readings = []
        if self._odometry_from_tf and self.tf_odometry.settled(received_at):
            if moved:
                self.finding_log.hear(Role.ODOM, received_at)
                readings = self._admit(Role.ODOM, self._odometry_on_tf(received_at), received_at)
            elif len(self.tf_odometry.candidates) > 1:
                bases = ", ".join(chain.base for chain in self.tf_odometry.candidates)
                cause = f"TF has the odometry of several robots, with the bases {bases}"
                self.finding_log.note(Role.ODOM, "robots", cause, "set base_frame")
        return readings + self._admit(role, self._reference_from_tf(received_at), received_at)

    def _admit(self, role: Role, reading: Reading | None, received_at: float) -> list[Reading]:
        readings = []
        if isinstance(reading, Odometry | MagneticField) and (sigma := self.clock.stamp_sigma(role)):
            reading = replace(reading, stamp_sigma=sigma)
        if isinstance(reading, Odometry) and self._settings.odom_scale != 1:
            reading = replace(reading, scale=self._settings.odom_scale)
        if reading is not None:
            readings.append(reading)
            self.rate_monitor.add(role, reading)
        if self.clock.epoch != self._epoch:
            readings.insert(
                0, self._begin_epoch(role, reading.stamp if reading else self.clock.now(received_at))
            )
        return readings

    def _begin_epoch(self, role: Role, stamp: float) -> Restart:
        self._epoch = self.clock.epoch
        # The odometry's own check has restarted already, before it read the message.
        if role is not Role.ODOM:
            self._check_odometry.restart()
        return Restart(stamp)

    def _take_windows(self, role: Role, windows: Iterable[Window]) -> list[Reading]:
        readings = []
        for window in windows:
            sent_at, frame, _ = window.samples[-1]
            self._sensor_frames[role] = frame
            if role is Role.IMU:
                self._mounts.imu_frame = frame
            stamp, reading = self.clock.align(role, sent_at, window.received_at), None
            if stamp is not None and (turn := self._mounts.turn(role, frame, sent_at or stamp)):
                stamp -= self._delays[role]
                reading = (self._imu if role is Role.IMU else self._field)(window, stamp, turn)
            if reading:
                self._averagers[role].accept(window)
            else:
                self.finding_log.dropped[role] += len(window.samples) - 1  # The check has counted one.
            readings += self._admit(role, reading, window.received_at)
        return readings

    def _imu(self, window: Window, stamp: float, turn: MountRotation) -> Reading | None:
        return self._check_imu(window, stamp, turn, self._check_odometry.spin(stamp))

    def _field(self, window: Window, stamp: float, turn: MountRotation) -> Reading | None:
        field, frame = self._check_field(window, stamp, turn), window.samples[-1].frame
        if field and self._upright and self._mounts.rides_on_imu(frame):
            return self._check_imu.gravity_check.field(field, frame == self._mounts.imu_frame)
        return field

    def _odometry(self, message: Message, received_at: float) -> Reading | None:
        if self._odometry_from_tf:
            self._odometry_from_tf = False
            self._check_odometry.restart(jumped=bool(self.tf_odometry.used_base))
            self.finding_log.retract(Role.ODOM, "tf")
            self.finding_log.retract(Role.ODOM, "robots")
        if (stamp := self._odometry_time(stamp_of(message), received_at)) is None:
            return None
        frame, base = frame_name(message.header.frame_id), frame_name(message.child_frame_id)
        if reading := self._check_odometry.of_message(message, stamp, frame or "odom", base or "base_link"):
            self._mounts.odometry_base, self.tf_odometry.topic_frames = base, (frame, base)
        return reading

    def _odometry_on_tf(self, received_at: float) -> Reading | None:
        robot = self.tf_odometry
        chain, sent_at = robot.chain, robot.sent_at or 0.0
        if chain is None or (stamp := self._odometry_time(sent_at, received_at)) is None:
            return None
        self._mounts.odometry_base = robot.used_base = chain.base
        self.finding_log.retract(Role.ODOM, "robots")
        cause = f"it is read from TF, as the transform from {chain.odom} to {chain.base}"
        self.finding_log.note(Role.ODOM, "tf", cause, serious=False)
        return self._check_odometry.of_pose(robot.pose_at(chain, sent_at), stamp, chain.odom, chain.base)

    def _odometry_time(self, sent_at: float, received_at: float) -> float | None:
        stamp = self.clock.align(Role.ODOM, sent_at, received_at)
        if self.clock.epoch != self._epoch:
            self._check_odometry.restart()
        return stamp

    def _reference(self, message: Message, received_at: float) -> Reading | None:
        stamp = self.clock.align(Role.REFERENCE, stamp_of(message), received_at)
        if stamp is None or not (found := self._pose(Role.REFERENCE, message)):
            return None
        return ReferencePose(stamp, *found)

    def _initial_pose(self, message: Message, received_at: float) -> Reading | None:
        if not (found := self._pose(Role.INITIAL_POSE, message)):
            return None
        frame = frame_name(message.header.frame_id)
        if frame.endswith(("odom", "base_link", "base_footprint")):
            remedy = "set RViz's fixed frame to the map"
            self.finding_log.drop(
                Role.INITIAL_POSE, "frame", f"it is given in {frame}, not in the map", remedy
            )
            return None
        stamp = self.clock.event(stamp_of(message), received_at)
        return InitialPose(stamp, found[0], _planar_covariance(message), found[1])

    def _pose(self, role: Role, message: Message) -> tuple[Pose2D, float] | None:
        if (found := planar(message)) is None:
            self.finding_log.drop(role, "nan", INVALID_POSE)
        return found

    def _label(self, message: Message, received_at: float) -> Reading:
        return RoomLabel(self.clock.now(received_at), room_name(message.data))

    def _frame(self, role: Role, message: Message, received_at: float) -> Reading | None:
        if is_empty(message):
            self.finding_log.drop(role, "empty", *EMPTY_PICTURES)
            return None
        try:
            check_not_depth(message)
        except InputError as error:
            self.finding_log.drop(role, "depth", str(error), f"set {role.setting} to a colour or mono camera")
            return None
        sent_at, frame = stamp_of(message), frame_name(message.header.frame_id)
        self._sensor_frames[role] = frame = self._mounts.camera_frame(role, frame)
        if (stamp := self.clock.align(role, sent_at, received_at)) is None:
            return None
        delay = self._delays.get(role, 0.0)
        stamp -= delay
        # Whichever clock TF is on, a frame that is timed by its arrival belongs to the newest transform.
        posed_at = sent_at - delay if sent_at and not self.clock.is_foreign(role) else math.inf
        mounted = self._mounts.camera(role, frame, posed_at, self._lenses.get(role))
        if mounted is None or (role is Role.IMAGE and self._frozen.repeats(message, stamp, self.base_pose())):
            return None
        camera, rectifier = mounted
        return PendingFrame(
            stamp, camera, partial(self._decode, role, message, rectifier), role is not Role.IMAGE
        )

    def base_pose(self) -> Pose2D | None:
        """The base's newest pose by odometry. A node that does not subscribe to it takes it from TF."""
        if last := self._check_odometry.last:
            return last.pose
        chain = self.odometry_chain()
        return chain and self.tf_odometry.pose_at(chain, math.inf)

    def _decode(self, role: Role, message: Message, rectifier: Rectifier, short_side: int | None) -> Image:
        try:
            image = decode_image(message, short_side)
        except InputError as error:
            self.finding_log.drop(role, "image", str(error))
            raise
        # A laser head's calibration is of its raw pictures.
        return rectifier(image, short_side) if role is Role.IMAGE else image

    def _camera_info(self, camera: Role, message: Message, received_at: float) -> None:
        rectified = "image_rect" in camera.named_topic(self._settings)
        try:
            self._lenses[camera] = CameraLens.of_message(message, rectified)
        except InputError as error:
            if camera is Role.IMAGE:
                remedy = "calibrate the camera; until then its lens is estimated from the drive"
                self.finding_log.drop(Role.CAMERA_INFO, "calibration", str(error), remedy)

    def _prime_tf(self, role: Role, message: Message, received_at: float) -> bool:
        """Looks for the odometry in a tree of its own, so that no sensor is turned by a later transform."""
        robot, added = self._opening_odometry, TfMessage.of(message)
        self._opening_tree.add(added, static=role is Role.TF_STATIC)
        moved = robot.follow(added, self._sensor_frames.values(), received_at)
        if not (moved and robot.chain and robot.settled(received_at)):
            return False
        self.clock.prime(Role.ODOM, robot.sent_at or 0.0, received_at)
        self._mounts.odometry_base = self.tf_odometry.used_base = robot.chain.base
        return True

    def _reference_from_tf(self, received_at: float) -> Reading | None:
        """One pose for each motion of the base. SLAM dates its own link ahead, and sends it less often."""
        if self._settings.reference_topic or not self._settings.reference_frame:
            return None
        world, base = frame_name(self._settings.reference_frame), self._mounts.base()
        sent_at = self.transforms.newest_motion(base)
        if sent_at is not None and sent_at == self._referenced_at:
            return None
        self._referenced_at = sent_at
        if sent_at is None or (pose := self.transforms.lookup(world, base, sent_at)) is None:
            remedy = "check reference_frame and base_frame"
            self.finding_log.note(Role.REFERENCE, "transform", f"TF does not join {world} to {base}", remedy)
            return None
        self.finding_log.retract(Role.REFERENCE, "transform")
        if (stamp := self.clock.align(Role.REFERENCE, sent_at, received_at)) is None:
            return None
        return ReferencePose(stamp, Pose2D.of_matrix(pose), float(pose[2, 3]))


def _planar_covariance(message: Message) -> Floats | None:
    """None where it is missing, zero (unknown), or nothing that a filter can use."""
    if not hasattr(message.pose, "covariance"):
        return None
    covariance = np.array(message.pose.covariance, float).reshape(6, 6)[_PLANAR_AXES]
    if not (np.abs(covariance) < _WIDEST_VARIANCE).all():
        return None
    covariance = (covariance + covariance.T) / 2
    return covariance if np.linalg.eigvalsh(covariance)[0] > 0 else None
