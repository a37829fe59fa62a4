"""Sensor extrinsics: from the robot's settings, from TF, or else upright and facing forward."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import OPTICAL_AXES, Pose2D, turned
from roomfix.core.readings import Camera
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import Vector
from roomfix.io.messages.transforms import Transforms
from roomfix.io.roles import Role
from roomfix.io.validation.findings import FindingLog
from roomfix.io.validation.lenses import CameraLens, Rectifier

TF_WAIT = 0.5
"""Seconds for which a sensor in an unknown frame is held back, while /tf_static may come."""
_REFRESH, _REFRESH_FIXED = 0.1, 1.0
BASES = ("base_link", "base_footprint")
_STEEP = math.sin(math.radians(80))
"""A camera that looks up or down more steeply has its heading from the top of its picture, and no roll."""
_DEFAULT_CAMERA_FRAMES = ("camera", "default_cam")
"""What camera_ros, v4l2_camera and usb_cam stamp pictures with until they are told a frame of the URDF."""
_REMEDIES = {
    Role.IMU: "set imu_rotation",
    Role.MAG: "set mag_rotation",
    Role.IMAGE: "set camera_yaw, camera_pitch and camera_height",
}


@dataclass(frozen=True, slots=True)
class MountRotation:
    """Turns a sensor's vectors into the base frame. Plain floats: NumPy is slower on three numbers."""

    rows: list[list[float]] | None = None

    @classmethod
    def of(cls, matrix: Floats) -> MountRotation:
        return cls(None if abs(matrix.trace() - 3) < 1e-12 else matrix.tolist())

    @classmethod
    def from_degrees(cls, angles: Vector) -> MountRotation:
        roll, pitch, yaw = map(math.radians, angles)
        axes = turned(np.eye(3)[:, [1, 2, 0]], roll)[:, [2, 0, 1]]
        axes = turned(axes[:, [2, 0, 1]], pitch)[:, [1, 2, 0]]
        return cls.of(turned(axes, yaw).T)

    def __call__(self, x: float, y: float, z: float) -> Vector:
        if self.rows is None:
            return x, y, z
        (a, b, c), (d, e, f), (g, h, i) = self.rows
        return a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z


@dataclass(slots=True)
class _Known:
    frame: str
    stamp: float
    version: int
    turn: MountRotation | None
    lasts: float


class Mounts:
    def __init__(
        self,
        settings: RobotSettings,
        transforms: Transforms,
        finding_log: FindingLog,
        wait: float,
        namespace: str,
    ) -> None:
        self._wait, self._namespace = wait, namespace.strip("/")
        self._settings, self._transforms, self._finding_log = settings, transforms, finding_log
        given = {Role.IMU: settings.imu_rotation, Role.MAG: settings.mag_rotation}
        self._given = {
            role: MountRotation.from_degrees(angles) for role, angles in given.items() if any(angles)
        }
        self._known: dict[Role, _Known] = {}
        self.odometry_base = ""
        self.imu_frame: str | None = None

    def base(self, frame: str = "") -> str:
        """The base frame. A node that hears no odometry knows it by its name, with any prefix."""
        if named := self._settings.base_frame or self.odometry_base:
            return named
        bases = [name for name in self._transforms.ancestry(frame) if name.endswith(BASES)]
        return bases[-1] if bases else BASES[0]

    def turn(self, role: Role, frame: str, stamp: float) -> MountRotation | None:
        """The IMU's or the magnetometer's rotation into the base frame. None while TF is awaited."""
        if role in self._given:
            return self._given[role]
        if Role.IMU in self._given and frame == self.imu_frame:
            return self._given[Role.IMU]
        known, version = self._known.get(role), self._transforms.version
        stale = known is None or known.version != version or abs(stamp - known.stamp) > known.lasts
        if known is None or stale or known.frame != frame:
            pose = self._pose(role, frame, stamp)
            turn = None if pose is None else MountRotation.of(pose[:3, :3])
            lasts = _REFRESH if turn is None or self._moves(frame) else _REFRESH_FIXED
            known = self._known[role] = _Known(frame, stamp, version, turn, lasts)
        if known.turn:
            return known.turn
        if self._holds_back(role, frame):
            return None
        self._name_missing(role, frame)
        return MountRotation()

    def rides_on_imu(self, frame: str) -> bool:
        """Whether the magnetometer is in the IMU's frame or has no known mounting, so `Posture` checks it."""
        if Role.MAG in self._given:
            return False
        known = self._known.get(Role.MAG)
        return frame == self.imu_frame or known is None or known.turn is None

    def camera_frame(self, role: Role, stamped: str) -> str:
        """A driver's default frame that TF lacks stands for this robot's camera in TF, if it has just one."""
        frames = self._transforms.frames
        if role is not Role.IMAGE or stamped not in _DEFAULT_CAMERA_FRAMES or stamped in frames:
            return stamped
        base = self._settings.base_frame or self.odometry_base
        prefixes = {base.rpartition("/")[0]} if base else {self._namespace, ""}
        cameras = [
            prefix + slash + name
            for prefix, slash, name in (frame.rpartition("/") for frame in frames)
            if prefix in prefixes and name.startswith("camera") and "optical" in name
        ]
        if len(cameras) != 1 or self._described:
            return stamped
        cause = f"TF lacks its frame {stamped}, so {cameras[0]} is taken for it"
        self._finding_log.note(role, "frame", cause, serious=False)
        return cameras[0]

    @property
    def _described(self) -> bool:
        """Whether the settings say how the room camera is mounted."""
        return bool(self._settings.camera_yaw or self._settings.camera_pitch or self._settings.camera_height)

    def camera(
        self, role: Role, frame: str, stamp: float, lens: CameraLens | None
    ) -> tuple[Camera, Rectifier] | None:
        """The camera as its rectified pictures show it, and what rectifies them. None if too early."""
        settings = self._settings if role is Role.IMAGE else RobotSettings()
        pose = self._pose(role, frame, stamp)
        described = role is Role.IMAGE and self._described
        # Once part of the tree has come, the rest is likely on its way: a head may be turned far aside.
        if pose is None and self._transforms.version and not described and self._holds_back(role, frame):
            return None
        if pose is None and role is Role.IMAGE and not described:
            self._name_missing(role, frame)
        if pose is None or frame in ("", self.base(frame)):
            mount, roll = Pose2D(yaw=math.radians(settings.camera_yaw)), 0.0
            camera = Camera(
                mount, None, math.radians(settings.camera_pitch), mount_known=bool(settings.camera_yaw)
            )
        else:
            camera, roll = self._camera_by_tf(role, frame, stamp, pose)
        rectifier = Rectifier.of(lens, roll)
        # The setting describes the raw picture, so it does not hold for one that is cropped or turned.
        field_of_view = (
            math.radians(settings.camera_field_of_view) * rectifier.keeps_view or rectifier.field_of_view
        )
        return replace(
            camera, height=settings.camera_height or camera.height, field_of_view=field_of_view
        ), rectifier

    def _camera_by_tf(self, role: Role, frame: str, stamp: float, pose: Floats) -> tuple[Camera, float]:
        """The camera's mount by TF, and its roll."""
        # Drivers name either the optical frame, whose z looks ahead and whose y points down, or the housing.
        rolled_housing = frame.endswith("_link") and pose[0, 0] > 0.5
        optical = "optical" in frame or (abs(pose[2, 1]) > 0.5 and not rolled_housing)
        axes = OPTICAL_AXES.T if optical else np.eye(3)
        # A walking robot's base sways above the floor, and its footprint does not.
        footprint = self.base(frame).removesuffix(BASES[0]) + BASES[1]
        on_floor = self._transforms.lookup(footprint, frame, stamp)
        upward = (pose if on_floor is None else on_floor)[2]
        (ahead_rises, left_rises, top_rises), (ahead, left, _) = upward[:3] @ axes, (pose[:3, :3] @ axes).T
        if abs(ahead_rises) > _STEEP:
            yaw, pitch, roll = math.atan2(-left[0], left[1]), math.atan2(-ahead_rises, top_rises), 0.0
        else:
            yaw, pitch = math.atan2(ahead[1], ahead[0]), -math.asin(ahead_rises)
            roll = math.atan2(left_rises, top_rises)
        may_walk = (
            on_floor is None and self._is_early(role) and self._transforms.moves(frame, self.base(frame))
        )
        height = float(upward[3]) if upward[3] > 0 and not may_walk else None
        return Camera(
            Pose2D(float(pose[0, 3]), float(pose[1, 3]), yaw), height, pitch, mount_known=True
        ), roll

    def _moves(self, frame: str) -> bool:
        base = self.base(frame)
        return self._transforms.moves(frame, base) or self._transforms.moves(base, frame)

    def _is_early(self, role: Role) -> bool:
        return self._finding_log.traffic[role].seconds < self._wait

    def _holds_back(self, role: Role, frame: str) -> bool:
        if early := self._is_early(role):
            self._finding_log.drop(role, "waiting", f"waited for the transform of {frame}", serious=False)
        return early

    def _pose(self, role: Role, frame: str, stamp: float) -> Floats | None:
        base = self.base(frame)
        pose = self._transforms.lookup(base, frame or base, stamp)
        if pose is not None:
            self._finding_log.retract(role, "transform")
        return np.eye(4) if pose is None and frame.endswith(BASES) else pose

    def _name_missing(self, role: Role, frame: str) -> None:
        cause = (
            f"no transform from {self.base(frame)} to {frame}, so it is taken as upright and facing forward"
        )
        # Nothing was lost on the way where there is no TF at all, or the driver was never told a frame.
        serious = self._transforms.version > 0 and frame not in _DEFAULT_CAMERA_FRAMES
        self._finding_log.note(
            role, "transform", cause, f"publish or record /tf_static, or {_REMEDIES[role]}", serious
        )
