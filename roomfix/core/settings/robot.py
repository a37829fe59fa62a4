"""What a robot's messages mean: their topics, units and frames."""

from typing import Literal

from pydantic import field_validator

from roomfix.core.axes import parse_axes
from roomfix.core.settings.base import Settings, setting

NO_TOPIC = "none"
"""As the value of a topic setting, it leaves that sensor out."""


def _topic(carrying: str) -> str:
    return setting("", f"The topic of {carrying}. Empty: the usual one. '{NO_TOPIC}': do without.")


def _rotation(sensor: str) -> tuple[float, float, float]:
    description = f"Roll, pitch and yaw of the {sensor} on the base. Unless all are zero, they overrule TF."
    return setting((0.0, 0.0, 0.0), description, "deg")


def _delay(sensor: str) -> float:
    description = f"How much later the {sensor} stamps an instant than the odometry does."
    return setting(0.0, description, "s", ge=-1, le=1)


class RobotSettings(Settings):
    image_topic: str = _topic("the room camera's images, raw or compressed")
    camera_info_topic: str = _topic("the room camera's CameraInfo")
    imu_topic: str = _topic("the IMU")
    mag_topic: str = _topic("the magnetometer")
    odom_topic: str = setting(
        "",
        "The topic of the odometry. Empty: the usual one. Where it has no messages, TF is read instead. "
        f"'tf': always read TF. '{NO_TOPIC}': do without.",
    )
    initial_pose_topic: str = _topic("start poses")
    laser_image_topic: str = _topic("a laser head's images")
    laser_camera_info_topic: str = _topic("a laser head's CameraInfo")
    room_label_topic: str = _topic("room names, for surveys and scoring")
    reference_topic: str = _topic("the true pose (PoseStamped, PoseWithCovarianceStamped or Odometry)")
    reference_frame: str = setting(
        "", "Take the true pose from TF, as that of the base in this frame, such as 'map'."
    )
    base_frame: str = setting("", "The robot's base frame. Empty: the odometry's child frame, or base_link.")
    odom_frame: str = setting(
        "", "The odometry frame on TF. Empty: the frame above the base that has 'odom' in its name."
    )

    mag_unit: Literal["tesla", "gauss", "milligauss", "microtesla", "nanotesla"] = setting(
        "tesla", "The unit that the magnetometer's driver really sends."
    )
    acceleration_unit: Literal["m/s2", "g"] = setting("m/s2", "The unit of the IMU's acceleration.")
    gyro_unit: Literal["rad/s", "deg/s"] = setting("rad/s", "The unit of the IMU's angular velocity.")
    acceleration_negated: bool = setting(
        False, "The IMU is upright but reports -g on z at rest, against REP-145."
    )
    imu_rotation: tuple[float, float, float] = _rotation("IMU")
    mag_rotation: tuple[float, float, float] = _rotation("magnetometer")
    mag_axes: str = setting(
        "x,y,z", "The driver's axes that are the x, y and z of the magnetometer's frame, such as 'y,x,-z'."
    )
    mag_hard_iron: tuple[float, float, float] = setting(
        (0.0, 0.0, 0.0), "Taken off the field in the base frame; from `roomfix calibrate magnetometer`.", "µT"
    )
    mag_soft_iron: tuple[float, float, float, float, float, float, float, float, float] = setting(
        (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0), "The matrix that then multiplies it, row by row."
    )
    odom_scale: float = setting(1.0, "True metres for each metre of the odometry.", ge=0.1, le=10)
    imu_delay: float = _delay("IMU")
    mag_delay: float = _delay("magnetometer")
    camera_delay: float = _delay("room camera")

    camera_height: float = setting(
        0.0, "The room camera's height above the floor. 0: from TF, if it says.", "m", ge=0, le=10
    )
    camera_pitch: float = setting(
        0.0, "How far the room camera looks down, where TF does not say.", "deg", ge=-90, le=90
    )
    camera_yaw: float = setting(
        0.0, "How far the room camera looks to the left, where TF does not say.", "deg", ge=-180, le=180
    )
    camera_field_of_view: float = setting(
        0.0, "The room camera's horizontal field of view. 0: from CameraInfo, if any.", "deg", ge=0, lt=180
    )

    @field_validator("mag_axes")
    @classmethod
    def _check_axes(cls, text: str) -> str:
        parse_axes(text)
        return text
