"""Checks the odometry's heading against its own path, and the gyro against both."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from roomfix.core.evidence import is_decisive
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.track import Track, as_complex, travelled
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.timing import EXPLAINED, Agreement, compare_turns, describe_delay, find_turn_delay
from roomfix.io.roles import Role

_LEG_M, _FEWEST_LEGS = 0.5, 10
_COURSE_NOISE = 0.1  # radians
_INTERVAL_S = 0.5
_GAINS = (0.75, 1.33)
"""Of the gyro against the odometry. Slipping wheels or feet explain less."""

MIRRORED_HEADING = Remark(
    Level.NOTE,
    "odom: its heading turns left where its path bends right; correct the sign in the driver. "
    "Until then the robot needs a site that was surveyed with the same fault, and cannot navigate",
)


def check_motion(excerpt: Excerpt, robot: RobotSettings) -> tuple[Excerpt, list[Remark]]:
    """With the excerpt as it would be without the faults found, so that they are not blamed on another."""
    if not excerpt.has_odometry:
        return excerpt, []
    remarks = []
    if _heading_is_mirrored(excerpt.path):
        excerpt = replace(excerpt, path=replace(excerpt.path, poses=excerpt.path.poses * [1, 1, -1]))
        remarks.append(MIRRORED_HEADING)
    gyro, path = excerpt.gyro_yaw, excerpt.path
    if len(gyro) < 2:
        return excerpt, remarks
    ticks = np.unique(gyro.stamps // _INTERVAL_S, return_index=True)[1]
    stamps, turns = gyro.stamps[ticks], np.diff(gyro.values[ticks, 0])

    delay = find_turn_delay(path, stamps[:-1], stamps[1:], turns, gyro.period)
    stamps = stamps - (delay or 0.0)
    if (found := compare_turns(path, stamps[:-1], stamps[1:], turns)) is None:
        return excerpt, [*remarks, Remark(Level.UNCHECKED, "imu: its gyro, which takes more turning")]
    remarks.append(_describe_gain(found))
    remarks += describe_delay(Role.IMU, delay, path, robot)
    return replace(excerpt, ups=excerpt.ups.earlier(delay or 0.0)), remarks


def _heading_is_mirrored(path: Track) -> bool:
    ends = path.poses[np.unique(travelled(path.poses) // _LEG_M, return_index=True)[1]]
    if len(ends) <= _FEWEST_LEGS:
        return False
    courses, headings = np.angle(np.diff(as_complex(ends))), (ends[1:, 2] + ends[:-1, 2]) / 2
    bends, turns = np.diff(courses), np.diff(headings)
    # A sine makes reversing count as driving ahead.
    sound, mirrored = (-np.log(np.sin(bends - sense * turns) ** 2 + _COURSE_NOISE**2) for sense in (1, -1))
    return is_decisive(mirrored, sound)


def _describe_gain(found: Agreement) -> Remark:
    gain, stuck = found.gain, max(abs(found.gain), found.spread) < _GAINS[0] / 4
    if not stuck and found.explained < EXPLAINED:
        return Remark(Level.UNCHECKED, "imu: its gyro, since these turns are too small for its noise")
    if _GAINS[0] < gain < _GAINS[1]:
        return Remark(Level.MEASURED, f"imu: its gyro turns {gain:.2f} times as far as the odometry")
    if stuck:
        cause = "does not feel the odometry's turns: its z axis is stuck, or is swapped with another"
    elif gain < 0:
        cause = "turns against the odometry; correct the sign of one of them in its driver"
    else:
        cause = f"turns {gain:.2f} times as far as the odometry; check its range, and the wheels' separation"
    return Remark(Level.PROBLEM, f"imu: its gyro {cause}")
