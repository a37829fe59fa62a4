"""Sensor error models, applied to the ground truth. Times count seconds since the start."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from roomfix.core.arrays import Floats, Image
from roomfix.core.geometry import turned
from roomfix.magnetic.field_map import MIRROR
from roomfix.sim.field import dipole_field, field_at
from roomfix.sim.robot import CameraModel, ImuModel, MagnetometerModel, OdometerModel
from roomfix.sim.truth import TICK, Truth, attitudes

GRAVITY = 9.80665

_SHAKING_RAD_S, _SHAKING_ARM_M = 30.0, 0.1
"""A small chassis resonates at about 5 Hz, and its IMU sits this far from the axle."""
_DRIVING_M_S = 0.005


@dataclass(frozen=True)
class Magnet:
    """A magnet that passes the robot at 0.5 m/s, half a metre to its left."""

    time: float
    """When it is nearest, in seconds since the start."""
    moment: float = 40.0
    """A m². The default adds 32 µT."""


@dataclass(frozen=True)
class Slip:
    """The wheels turn further than the robot goes: against an obstacle, or in the air."""

    begin: float
    end: float
    """Seconds since the start. For the robot to be stuck meanwhile, give its route a pause."""
    metres: float


def inertial(
    truth: Truth, model: ImuModel, times: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Accelerations and angular velocities."""
    attitude = attitudes(truth.continuous)
    acceleration = np.pad(np.diff(truth.continuous[:, :3], 2, axis=0), ((1, 1), (0, 0)), "edge") / TICK**2
    force = attitude.inv().apply(acceleration + np.array([0, 0, GRAVITY]))
    turning = np.pad((attitude[:-2].inv() * attitude[2:]).as_rotvec(), ((1, 1), (0, 0)), "edge") / (2 * TICK)
    force = random.normal(truth.sample(force, times) + model.acceleration_bias, model.acceleration_noise)
    turning = random.normal(truth.sample(turning, times) + model.gyro_bias, model.gyro_noise)
    if model.shaking:
        speeds = np.hypot(*np.gradient(truth.continuous[:, :2], TICK, axis=0).T)
        sigmas = model.shaking * (speeds[truth.ticks(times), None] > _DRIVING_M_S)
        turning[:, :2] += sigmas * _SHAKING_RAD_S * random.standard_normal((len(times), 2))
        force += sigmas * _SHAKING_RAD_S**2 * _SHAKING_ARM_M * random.standard_normal((len(times), 3))
    turning[:, 2] *= model.z_gyro
    return _digitized(force, 8), _digitized(turning, 11)


def magnetic(
    truth: Truth,
    model: MagnetometerModel,
    times: Floats,
    magnets: tuple[Magnet, ...],
    random: np.random.Generator,
) -> Floats:
    poses, floors = truth.poses_at(times), truth.floors[truth.ticks(times)]
    attitude = attitudes(poses)
    places = poses[:, :3] + attitude.apply([0, 0, model.height - truth.base_height])
    field = np.empty_like(places)
    for floor in np.unique(floors):
        field[floors == floor] = field_at(truth.building, places[floors == floor], floor)
    field = attitude.inv().apply(field)
    for magnet in magnets:
        offsets = np.outer(times - magnet.time, [0.5, 0, 0]) - np.array([0, 0.5, 0])
        field += dipole_field(offsets, np.array([0, 0, magnet.moment]))
    field = random.normal(field * model.gains + model.hard_iron, model.noise)
    field += random.normal(0, model.drive_offset, 3)
    for time, jump in model.offset_jumps:
        field[times >= time] += jump
    return _digitized(field * MIRROR if model.mirrored else field, 24)


def dead_reckoned(
    truth: Truth,
    model: OdometerModel,
    slips: tuple[Slip, ...],
    random: np.random.Generator,
    first: Floats | None = None,
) -> Floats:
    """The odometry's pose at every tick, in six axes like the truth's, from zero or from `first`."""
    steps = np.diff(truth.continuous, axis=0, prepend=truth.continuous[:1])
    for each in slips:
        begin, end = truth.ticks(np.array([each.begin, each.end]))
        forward = np.array([each.metres / max(end - begin, 1), 0.0])
        steps[begin:end, :2] += turned(forward, truth.continuous[begin:end, 5])
    distance = np.hypot(steps[:, 0], steps[:, 1])
    slip = random.normal(0, model.yaw_noise * np.sqrt(distance + abs(steps[:, 5])))
    yaw_error = np.cumsum(model.drift * distance + model.drift_in_time * TICK + slip)
    moves = random.normal(model.scale * steps[:, :2], model.position_noise * np.sqrt(distance)[:, None])
    poses = truth.continuous.copy()
    if first is not None:
        yaw_error += first[5] - poses[0, 5] - yaw_error[0]
    poses[:, :2] = np.cumsum(turned(moves, yaw_error), axis=0) + (0 if first is None else first[:2])
    poses[:, 5] += yaw_error
    # Rounding would add up in a pose that is continued many times.
    return _digitized(poses, 14) if first is None else poses


def head_yaw(model: CameraModel, times: Floats) -> Floats:
    """Two slow swings that never fall into step, so that a place is seen differently each time."""
    yaw: Floats = model.head_turn * (0.7 * np.sin(0.7 * times) + 0.3 * np.sin(0.31 * times))
    return yaw


def exposed(view: Image, model: CameraModel, random: np.random.Generator) -> Image:
    """A rendered view after the lens's blur, a flickering exposure and the sensor's gains and noise."""
    gains = np.diag(model.gains) * random.normal(1, 0.03)
    image = cv2.transform(cv2.GaussianBlur(view, (3, 3), 0.7), gains)
    grain = np.frombuffer(random.bytes(image.size), np.uint8).reshape(image.shape)
    weight = model.noise / (256 / 12**0.5)
    return np.asarray(cv2.addWeighted(image, 1, grain, weight, -127.5 * weight), np.uint8)


def _digitized(values: Floats, bits: int) -> Floats:
    """In steps of 2^-bits, as from a converter. Such numbers also compress well in a bag."""
    steps: Floats = np.rint(values * 2**bits) / 2**bits
    return steps
