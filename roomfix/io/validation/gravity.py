"""Checks an IMU's mounting against gravity.

The readings of one that is not upright are corrected where the cause can be told, and else dropped.
"""

from __future__ import annotations

import math
from dataclasses import replace
from enum import Enum

from roomfix.core.readings import MagneticField
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.messages.fields import Vector
from roomfix.io.roles import Role
from roomfix.io.validation.findings import FindingLog

SETTLED = 20
"""Messages after which an average or a streak means something."""
_AVERAGED = 100
_SLOWEST_TURN = 0.1
_TELLING_TURN = 0.3
_LONGEST_GAP = 0.5
_ROLL_OVER = "set imu_rotation to 180,0,0, or to 180,0,180 if its x points backwards"


class _Cause(Enum):
    """Why an IMU reports -g. Only the sign of its gyro, against the odometry's turns, tells the two apart."""

    FLIPPED = -1
    NEGATED = 1


class GravityCheck:
    def __init__(self, settings: RobotSettings, finding_log: FindingLog) -> None:
        self._finding_log = finding_log
        self._negate = f"set acceleration_negated to {str(not settings.acceleration_negated).lower()}"
        self._either_remedy = f"{_ROLL_OVER}; if it is upright, {self._negate}"
        self._upward, self._count = 0.0, 0
        self._upright, self._streak = True, 0
        self._cause: _Cause | None = None
        self._stamp = self._by_gyro = self._by_odometry = 0.0

    def imu(
        self, stamp: float, force: Vector, spin: Vector, odometry_spin: float
    ) -> tuple[Vector, Vector] | None:
        """The specific force and angular velocity as an upright IMU would give them, or None."""
        self._feel(force[2] / math.hypot(*force))
        if self._upright:
            return force, spin
        if self._upward > -1 / 2:
            self._cause = None
            axis = int(abs(force[1]) > abs(force[0]))
            angles = ("0,-90,0", "90,0,0") if force[axis] > 0 else ("0,90,0", "-90,0,0")
            self._leave_out(
                Role.IMU, "side", "it lies on its side", f"set imu_rotation, such as to {angles[axis]}"
            )
            return None
        self._cause = self._cause or self._compare_turns(stamp, spin[2], odometry_spin)
        x, y, z = force
        if self._is_flipped:
            cause = "it is mounted upside down or in NED, so it is rolled over"
            remedy = _ROLL_OVER if self._cause else self._either_remedy
            self._finding_log.note(Role.IMU, "flipped", cause, remedy)
            return (x, -y, -z), (spin[0], -spin[1], -spin[2])
        if self._cause is _Cause.NEGATED:
            self._finding_log.note(
                Role.IMU, "negated", "it is upright and reports -g, which is mended", self._negate
            )
            return (-x, -y, -z), spin
        cause = (
            "it is mounted upside down, is in NED or reports -g, and no turn of the odometry has told which"
        )
        self._leave_out(Role.IMU, "down", cause, self._either_remedy)
        return None

    def field(self, reading: MagneticField, with_imu: bool) -> MagneticField | None:
        """Corrects a magnetometer with no mounting of its own. `with_imu`: it is in the IMU's frame."""
        if self._upright or self._cause is _Cause.NEGATED:
            return reading
        if self._is_flipped and with_imu:
            return replace(reading, field=reading.field * (1, -1, -1))
        remedy = "set imu_rotation" if with_imu else "set mag_rotation, and imu_rotation"
        self._leave_out(Role.MAG, "down", "the IMU is not upright, so it may not be either", remedy)
        return None

    @property
    def _is_flipped(self) -> bool:
        """With no odometry to ask, REP-145 decides: an upright IMU reports +g."""
        if self._cause or Role.ODOM in self._finding_log.traffic:
            return self._cause is _Cause.FLIPPED
        return self._upward <= -1 / 2 and self._streak >= SETTLED

    def _feel(self, upward: float) -> None:
        """Tracks whether the IMU is upright, by a mean that smooths jolts and restarts if gravity flips."""
        self._count = 1 if upward * self._upward < -1 / 2 else min(self._count + 1, _AVERAGED)
        self._upward += (upward - self._upward) / self._count
        upright = self._upward > 1 / 3
        self._upright, self._streak = upright, self._streak + 1 if upright == self._upright else 1
        if upright and self._streak == SETTLED:
            self._cause, self._by_gyro, self._by_odometry = None, 0.0, 0.0

    def _compare_turns(self, stamp: float, spin: float, odometry_spin: float) -> _Cause | None:
        seconds, self._stamp = stamp - self._stamp, stamp
        if 0 < seconds < _LONGEST_GAP and abs(odometry_spin) > _SLOWEST_TURN:
            self._by_odometry += abs(odometry_spin) * seconds
            self._by_gyro += math.copysign(seconds, odometry_spin) * spin
        if self._by_odometry < _TELLING_TURN:
            return None
        ratio, self._by_gyro, self._by_odometry = self._by_gyro / self._by_odometry, 0.0, 0.0
        if not 1 / 2 < abs(ratio) < 2:
            return None
        for role in (Role.IMU, Role.MAG):
            self._finding_log.retract(role, "down")
        return _Cause(math.copysign(1, ratio))

    def _leave_out(self, role: Role, kind: str, cause: str, remedy: str) -> None:
        self._finding_log.drop(role, kind, cause, remedy, serious=self._streak >= SETTLED)
