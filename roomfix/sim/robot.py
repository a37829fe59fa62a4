"""A simulated robot's body and sensors. A sensor that is None is left out."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from roomfix.sim.render import Lens

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class CameraModel:
    rate: float = 2.0
    lens: Lens = field(default_factory=Lens)
    height: float = 0.3
    """Metres above the floor."""
    forward: float = 0.05
    """Metres ahead of the base."""
    pitch: float = 0.0
    """Radians below the horizon."""
    roll: float = 0.0
    head_turn: float = 0.0
    """Radians that the head looks to each side."""
    gains: Vector = (1.0, 1.0, 1.0)
    """Of red, green and blue."""
    noise: float = 2.0
    """Grey levels."""
    exposure: float = 0.0
    """Seconds for which the shutter is open, over which the robot's motion blurs the picture."""
    passer_by: float = 0.0
    """Seconds between two people who walk through the view. Zero for none."""


LENSES = {
    "distorted": Lens(320, 240, math.radians(75), "plumb_bob", (-0.28, 0.07, 0.001, -0.001, 0.0)),
    "fisheye": Lens(640, 480, math.radians(160), "equidistant", (0.0,) * 4),
}


@dataclass(frozen=True)
class ImuModel:
    rate: float = 20.0
    gyro_bias: Vector = (0.001, -0.001, 0.002)
    gyro_noise: float = 0.003
    acceleration_bias: Vector = (0.03, -0.02, 0.04)
    acceleration_noise: float = 0.04
    z_gyro: bool = True
    """Without one, it reports no turning about z."""
    shaking: float = 0.0
    """Radians by which a driving robot trembles, too fast for the IMU, whose readings alias it."""


@dataclass(frozen=True)
class MagnetometerModel:
    rate: float = 20.0
    height: float = 0.3
    """Metres above the floor."""
    gains: Vector = (1.0, 1.0, 1.0)
    hard_iron: Vector = (0.0, 0.0, 0.0)
    """Tesla."""
    noise: float = 0.3e-6
    drive_offset: float = 0.0
    """Tesla: the standard deviation of further hard iron, which each recording draws anew."""
    offset_jumps: tuple[tuple[float, Vector], ...] = ()
    """Seconds since the start, and the tesla by which the offset changes then, as when a load is put on."""
    mirrored: bool = False
    """Its y axis is reversed, as with a driver that passes on a chip's left-handed axes."""


@dataclass(frozen=True)
class OdometerModel:
    rate: float = 20.0
    scale: float = 1.03
    drift: float = math.radians(0.3)
    """Radians a metre."""
    position_noise: float = 0.01
    """Metres after one metre, as a random walk."""
    yaw_noise: float = 0.005
    """Radians after one metre or radian, as a random walk."""
    drift_in_time: float = 0.0
    """Radians a second, also at rest, as where the yaw comes from a gyro."""


@dataclass(frozen=True)
class Robot:
    speed: float = 0.5
    walks: bool = False
    radius: float = 0.2
    """Metres, of the disc with which a live robot bumps into things."""
    base_height: float = 0.0
    """Metres from the floor to the base frame, where the IMU is."""
    camera: CameraModel | None = CameraModel()
    imu: ImuModel | None = ImuModel()
    magnetometer: MagnetometerModel | None = MagnetometerModel()
    odometry: OdometerModel | None = OdometerModel()


LEG_ODOMETRY = OdometerModel(rate=15.0, scale=0.95, position_noise=0.03, yaw_noise=0.015)
WHEELED = Robot()
WALKER = Robot(
    walks=True,
    imu=ImuModel(rate=50.0),
    camera=CameraModel(height=0.5, head_turn=math.radians(40)),
    odometry=LEG_ODOMETRY,
)
CRAWLER = Robot(
    speed=0.06,
    camera=None,
    imu=ImuModel(rate=2.0, shaking=0.003),
    magnetometer=MagnetometerModel(rate=2.0, noise=0.6e-6, drive_offset=3e-6),
)
"""A slow robot with slow, noisy sensors."""
