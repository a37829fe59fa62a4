"""Checks on the values that an IMU and a magnetometer send."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from roomfix.core.axes import parse_axes
from roomfix.core.readings import Imu, MagneticField
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import Vector
from roomfix.io.roles import Role
from roomfix.io.validation.averaging import NO_GRAVITY, Window
from roomfix.io.validation.findings import FindingLog
from roomfix.io.validation.gravity import SETTLED, GravityCheck
from roomfix.io.validation.mounts import MountRotation

_REPEATS, _SECONDS = 10, 1.0
_MOTION = 0.1
"""Rad/s by which another axis must have changed meanwhile. At rest a coarse gyro may repeat itself."""
GRAVITY = 9.80665
EARTH_FIELD = 50e-6
TESLA_PER = {"tesla": 1.0, "gauss": 1e-4, "milligauss": 1e-7, "microtesla": 1e-6, "nanotesla": 1e-9}

PLAUSIBLE_FIELD = (15e-6, 90e-6)
"""Tesla. The Earth's is 22 to 67 µT, and a building's steel changes its median by up to a third."""
_FIELD_RANGE = (1e-6, 3e-3)
"""Tesla. Wide, since the hard iron of an uncalibrated sensor can be many times the Earth's field."""
_LOWEST_RAIL = 80e-6
_FROZEN_SECONDS = 2.0
FASTEST_SPIN = 12.0
_WIDEST_GYRO = 35.0
_HARDEST_KNOCK = 20 * GRAVITY
_DISTRUST_SECONDS = 60.0
_AVERAGED = 100
"""Readings in the running means of the acceleration."""


class StuckAxes:
    def __init__(self) -> None:
        self._first: list[Sequence[float]] = [(0.0, 0.0, 0.0)] * 3
        """For each axis, the sample in which it took its present value."""
        self._since, self._repeats, self._moved = [0.0] * 3, [0] * 3, [False] * 3

    def feed(self, stamp: float, rates: Sequence[float], scale: float) -> str:
        """The name of a stuck axis, if any. `scale` gives rad/s. Zero is what a missing axis reports."""
        stuck = ""
        for axis, rate in enumerate(rates):
            first = self._first[axis]
            if rate != first[axis] or not rate:
                self._first[axis], self._since[axis] = rates, stamp
                self._repeats[axis], self._moved[axis] = 0, False
                continue
            self._repeats[axis] += 1
            change = max(abs(now - then) for now, then in zip(rates, first, strict=True))
            self._moved[axis] |= change * scale > _MOTION
            if (
                self._moved[axis]
                and self._repeats[axis] >= _REPEATS
                and stamp - self._since[axis] >= _SECONDS
            ):
                stuck = "xyz"[axis]
        return stuck


class FieldCheck:
    def __init__(self, settings: RobotSettings, finding_log: FindingLog) -> None:
        self._scale, self._finding_log = TESLA_PER[settings.mag_unit], finding_log
        self._axes = MountRotation.of(parse_axes(settings.mag_axes))
        self.turn = MountRotation()
        """The last mounting, which turns the axes of `mag_axes` into the base frame."""
        self._hard_iron = np.array(settings.mag_hard_iron) * TESLA_PER["microtesla"]
        self._soft_iron = np.reshape(settings.mag_soft_iron, (3, 3))
        self._last: Vector = (0.0, 0.0, 0.0)
        self._changed_at = 0.0
        self._peaks, self._hits = [_LOWEST_RAIL] * 3, [0] * 3

    def __call__(self, window: Window, stamp: float, turn: MountRotation) -> MagneticField | None:
        """Samples are checked and not their mean, which would hide exact repeats and exact lengths."""
        field, scale = self._in_tesla(window.samples[-1].values), self._scale
        self.turn, strength = turn, math.hypot(*field)
        if not 0 < strength < math.inf:
            if strength:
                self._finding_log.drop(Role.MAG, "nan", "the field is NaN or infinite")
            else:
                self._finding_log.drop(
                    Role.MAG, "zero", "the field is all zeros", "the board may have no magnetometer"
                )
            return None
        if field != self._last:
            self._last, self._changed_at = field, stamp
        elif stamp - self._changed_at > _FROZEN_SECONDS:
            self._finding_log.drop(Role.MAG, "frozen", "the field is frozen or saturated", "check the driver")
            return None
        if abs(strength / scale - 1) < 1e-6 or abs(strength * 1e4 - 1) < 1e-6:
            cause = "the field is normalised: usable as a compass, unfit for a magnetic map"
            self._finding_log.note(Role.MAG, "normalised", cause, "set mag_topic to the raw field")
            return MagneticField(
                stamp, np.array(turn(*field)) * (EARTH_FIELD / strength), direction_only=True
            )
        if not _FIELD_RANGE[0] < strength < _FIELD_RANGE[1]:
            self._name_unit(strength)
            return None
        if self._any_saturated(window):
            remedy = "move the sensor away from magnets and motors, or widen its range"
            self._finding_log.drop(Role.MAG, "saturated", "the field is saturated", remedy)
            return None
        mean = turn(*self._in_tesla(window.mean()))
        return MagneticField(stamp - window.age, self._soft_iron @ (mean - self._hard_iron))

    def _in_tesla(self, sent: Sequence[float]) -> Vector:
        return self._axes(sent[0] * self._scale, sent[1] * self._scale, sent[2] * self._scale)

    def _name_unit(self, strength: float) -> None:
        sent = math.log(strength) - math.log(self._scale)
        unit = min(TESLA_PER, key=lambda name: abs(sent + math.log(TESLA_PER[name] / EARTH_FIELD)))
        mended = math.exp(sent) * TESLA_PER[unit]
        fits = PLAUSIBLE_FIELD[0] < mended < PLAUSIBLE_FIELD[1]
        remedy = f"set mag_unit to {unit}" if fits else "no unit fits it, so check the driver's scale"
        self._finding_log.drop(
            Role.MAG, "unit", f"the field is {strength:.3g} T, and the Earth's is 5e-05", remedy
        )

    def _any_saturated(self, window: Window) -> bool:
        lowest = _LOWEST_RAIL / self._scale
        strong = [sample.values for sample in window.samples if math.hypot(*sample.values) >= lowest]
        railed = [self._saturated(self._in_tesla(values)) for values in strong]  # Each must be counted.
        return any(railed)

    def _saturated(self, field: Vector) -> bool:
        """An axis is saturated if it keeps sending exactly the highest value that it ever sent."""
        railed = False
        for axis, value in enumerate(map(abs, field)):
            if value > self._peaks[axis]:
                self._peaks[axis], self._hits[axis] = value, 0
            elif value == self._peaks[axis]:
                self._hits[axis] += 1
                railed |= self._hits[axis] >= 2
            elif self._hits[axis] < 2:
                self._hits[axis] = 0
        return railed


class ImuCheck:
    """Validates an IMU's values. Covariances are ignored, since Nao marks valid data as 'not reported'."""

    def __init__(self, settings: RobotSettings, finding_log: FindingLog) -> None:
        self._finding_log = finding_log
        self.gravity_check = GravityCheck(settings, finding_log)
        self._force_scale = GRAVITY if settings.acceleration_unit == "g" else 1.0
        self._force_scale *= -1 if settings.acceleration_negated else 1
        self._spin_scale = math.radians(1) if settings.gyro_unit == "deg/s" else 1.0
        self._count = self._too_fast = 0
        self._has_z = False
        self._strength = 0.0
        self._force: Vector = (0.0, 0.0, 0.0)
        self._distrusted_until = -math.inf
        self._stuck = StuckAxes()

    def __call__(self, window: Window, stamp: float, turn: MountRotation, odometry_spin: float) -> Imu | None:
        """A mean keeps the stamp of its last sample, since a rate is integrated over the time before it."""
        roll, pitch, yaw, x, y, z = window.mean()
        scale = self._force_scale
        force = turn(x * scale, y * scale, z * scale)
        scale = self._spin_scale
        spin = turn(roll * scale, pitch * scale, yaw * scale)
        strength, speed = math.hypot(*force), math.hypot(*spin)
        # An acceleration of zero is a fault, unless this IMU leaves gravity out and its gyro is alive.
        alive = strength > 0 or (speed > 0 and self._lacks_gravity)
        if not (alive and strength < _HARDEST_KNOCK and speed < math.inf):
            self._finding_log.drop(Role.IMU, "nan", "values are NaN, all zeros or beyond any sensor's range")
            return None
        if axis := self._stuck.feed(stamp, window.samples[-1].values[:3], scale):
            cause = f"the gyro's {axis} axis is stuck at one value while the others move"
            self._finding_log.drop(Role.IMU, "stuck", cause, "restart the driver, or replace the IMU")
            return None
        self._average(force, strength)
        if self._lacks_gravity:
            force = self._with_gravity(force)
        elif not self._has_right_unit():
            return None
        if not self._spins_plausibly(spin, speed, odometry_spin, stamp):
            return None
        if not (upright := self.gravity_check.imu(stamp, force, spin, odometry_spin)):
            return None
        force, spin = upright
        self._has_z = self._has_z or yaw != 0
        if not self._has_z and abs(spin[2]) < speed / 2:
            # A sound gyro at rest may begin with a few exact zeros.
            if self._count >= SETTLED:
                self._finding_log.note(
                    Role.IMU, "no z", "there is no z gyro, so the odometry's turning stands in"
                )
            spin = spin[0], spin[1], odometry_spin
        return Imu(stamp, np.array(force), np.array(spin))

    def _average(self, force: Vector, strength: float) -> None:
        self._count += 1
        weight, (x, y, z) = 1 / min(self._count, _AVERAGED), self._force
        self._force = x + weight * (force[0] - x), y + weight * (force[1] - y), z + weight * (force[2] - z)
        self._strength += weight * (strength - self._strength)

    @property
    def _lacks_gravity(self) -> bool:
        """Whether the driver removes gravity.

        The mean vector tells that from an acceleration in units of g, and the mean length tells it from
        tumbling.
        """
        return math.hypot(*self._force) < NO_GRAVITY and self._strength < GRAVITY / 3

    def _with_gravity(self, force: Vector) -> Vector:
        cause = "its acceleration has gravity removed, so its gyro is used and the robot is taken as level"
        if self._count >= SETTLED:
            self._finding_log.note(Role.IMU, "no gravity", cause, serious=False)
        return force[0], force[1], force[2] + GRAVITY

    def _has_right_unit(self) -> bool:
        if GRAVITY / 3 < self._strength < GRAVITY * 3:
            return True
        remedy = self._acceleration_remedy()
        cause = f"gravity measures {self._strength:.2g} m/s2"
        # A first message may have caught a jolt.
        self._finding_log.drop(Role.IMU, "unit", cause, remedy, serious=self._count >= SETTLED)
        return False

    def _acceleration_remedy(self) -> str:
        sent = self._strength / abs(self._force_scale)
        for unit, gravity in (("g", 1.0), ("m/s2", GRAVITY)):
            if 0.7 < sent / gravity < 1.3:
                return f"set acceleration_unit to {unit}"
        return "no unit fits it, so check the driver's scale"

    def _spins_plausibly(self, spin: Vector, speed: float, odometry_spin: float, stamp: float) -> bool:
        in_degrees = abs(odometry_spin) > 0.05 and 30 < abs(spin[2] / odometry_spin) < 100
        self._too_fast = self._too_fast + 1 if in_degrees or speed > FASTEST_SPIN else 0
        # Degrees show only in turns, and are just as wrong between them.
        if self._too_fast >= SETTLED // 2:
            self._distrusted_until = stamp + _DISTRUST_SECONDS
        if 0 < self._distrusted_until - stamp <= _DISTRUST_SECONDS:
            self._finding_log.drop(
                Role.IMU, "degrees", "it turns far faster than the robot", "set gyro_unit to deg/s"
            )
            return False
        if speed > _WIDEST_GYRO:
            self._finding_log.drop(Role.IMU, "spike", f"the gyro exceeds {_WIDEST_GYRO:g} rad/s")
        return speed <= _WIDEST_GYRO
