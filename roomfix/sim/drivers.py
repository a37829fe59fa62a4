"""How a robot's drivers put its readings on ROS topics, and the robots that can be imitated."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal

from roomfix.sim.render import Lens
from roomfix.sim.robot import (
    LEG_ODOMETRY,
    WALKER,
    WHEELED,
    CameraModel,
    ImuModel,
    MagnetometerModel,
    OdometerModel,
    Robot,
)


@dataclass(frozen=True)
class Drivers:
    image_topic: str = "camera/image_raw/compressed"
    camera_info_topic: str = "camera/camera_info"
    encoding: Literal["jpeg", "rgb8", "bgr8", "nv21"] = "jpeg"
    optical_frame: str = "camera_optical_frame"
    stamped_frame: str = ""
    """The frame that pictures name in place of `optical_frame`. It is not in TF, and never prefixed."""
    head_frame: str = "camera_link"
    empty_compressed: bool = False
    """Beside the raw topic is a compressed one whose messages hold nothing."""
    imu_topic: str = "imu/data_raw"
    imu_frame: str = "imu_link"
    mag_topic: str = "imu/mag"
    mag_frame: str = "imu_link"
    mag_yaw: float = 0.0
    """How the magnetometer is turned on the base, in radians."""
    mag_in_chip_axes: bool = False
    """x and y are swapped and z is inverted, as an MPU-9250's compass has them, and TF does not say so."""
    base_frame: str = "base_link"
    whole_body_tf: bool = False
    """Every link, fixed ones too, comes in one message on /tf at 50 Hz. There is no /tf_static."""
    odometry: Literal["both", "tf", "twist", "filtered"] = "both"
    """On the topic and on TF alike; on TF alone; as a twist alone; or with a filter's own result on TF."""
    tf_delay: float = 0.0
    """Seconds by which the odometry's transform is sent after its stamp."""
    negated_acceleration: bool = False
    gravity_removed: bool = False
    disowned_imu: bool = False
    """Every covariance starts with -1, which means "not reported", although the data is valid."""
    latency: float = 0.0
    """The most seconds by which a stamp is late, where messages are stamped on arrival."""
    computer_clock: float = 0.0
    """Seconds by which the clock of the camera and of the recorder is ahead of the base's."""
    stamped_cmd_vel: bool = False
    """Since Jazzy, it takes TwistStamped and not Twist."""
    namespace: str = ""
    frame_prefix: str = ""
    prefixes_frames: bool = False
    """In a namespace, it puts that before its frames' names by itself."""

    def in_namespace(self, namespace: str, frame_prefix: str = "") -> Drivers:
        own = f"{namespace}/" if namespace and self.prefixes_frames else ""
        return replace(self, namespace=namespace, frame_prefix=frame_prefix or own)

    def topic(self, name: str) -> str:
        """Robots with prefixed frames share one TF tree; without, each has its own in its namespace."""
        shared = name in ("tf", "tf_static") and self.frame_prefix
        return f"/{name}" if shared or not self.namespace else f"/{self.namespace}/{name}"

    def frame(self, name: str) -> str:
        return self.frame_prefix + name


_NAO = Robot(
    speed=0.15,
    walks=True,
    base_height=0.33,
    camera=CameraModel(10, Lens(320, 240, math.radians(61)), 0.52, 0.06, 0.02, head_turn=math.radians(40)),
    imu=ImuModel(10),
    magnetometer=None,
    odometry=LEG_ODOMETRY,
)
_NAO_DRIVERS = Drivers(
    image_topic="camera/front/image_raw",
    camera_info_topic="camera/front/camera_info",
    encoding="rgb8",
    optical_frame="CameraTop_optical_frame",
    head_frame="Head",
    whole_body_tf=True,
    imu_topic="imu/torso",
    imu_frame="base_link",
    mag_frame="magnetometer_link",
    mag_yaw=math.pi / 2,
    negated_acceleration=True,
    disowned_imu=True,
    latency=0.02,
)
_TURTLEBOT3 = Robot(
    speed=0.22,
    radius=0.15,
    camera=CameraModel(10, Lens(640, 480, math.radians(62)), 0.1, 0.07),
    imu=ImuModel(20, gyro_bias=(0.001, -0.001, 0.0005)),
    magnetometer=MagnetometerModel(20, height=0.08),
    odometry=OdometerModel(20, drift=0.0, drift_in_time=0.0005, yaw_noise=0.002),
)
_TURTLEBOT3_DRIVERS = Drivers(
    image_topic="camera/image_raw",
    encoding="nv21",
    optical_frame="camera_rgb_optical_frame",
    stamped_frame="camera",
    empty_compressed=True,
    imu_topic="imu",
    mag_topic="magnetic_field",
    mag_in_chip_axes=True,
    prefixes_frames=True,
    base_frame="base_footprint",
    stamped_cmd_vel=True,
)
_TURTLEBOT4 = Robot(
    speed=0.3,
    radius=0.17,
    camera=CameraModel(30, Lens(250, 250, math.radians(42)), 0.24, -0.06),
    imu=ImuModel(100),
    magnetometer=None,
)
_TURTLEBOT4_DRIVERS = Drivers(
    image_topic="oakd/rgb/preview/image_raw",
    camera_info_topic="oakd/rgb/preview/camera_info",
    encoding="bgr8",
    optical_frame="oakd_rgb_camera_optical_frame",
    head_frame="oakd_link",
    imu_topic="imu",
    gravity_removed=True,
    computer_clock=90 * 24 * 3600.0,
    stamped_cmd_vel=True,
)
_SILENT_MAGNETOMETER = MagnetometerModel(20, gains=(0.0, 0.0, 0.0), noise=0.0)

IMITATIONS: dict[str, tuple[Robot, Drivers]] = {
    "wheeled": (WHEELED, Drivers()),
    "walker": (WALKER, Drivers()),
    "nao": (_NAO, _NAO_DRIVERS),
    "nao_v4": (replace(_NAO, imu=ImuModel(10, z_gyro=False)), _NAO_DRIVERS),
    "nao_magnetometer": (replace(_NAO, magnetometer=MagnetometerModel(height=0.33)), _NAO_DRIVERS),
    "turtlebot3": (_TURTLEBOT3, _TURTLEBOT3_DRIVERS),
    "turtlebot3_zero_field": (replace(_TURTLEBOT3, magnetometer=_SILENT_MAGNETOMETER), _TURTLEBOT3_DRIVERS),
    "turtlebot4": (_TURTLEBOT4, _TURTLEBOT4_DRIVERS),
}
