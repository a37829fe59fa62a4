"""Summarizes a whole recording in one pass, and tells which maps a survey could build from it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.geometry import wrap
from roomfix.core.readings import Imu, Odometry, PendingFrame, Reading, ReferencePose, RoomLabel
from roomfix.core.track import travelled
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.sources import EXCERPT_S
from roomfix.fusion.measurements.magnetic import MagneticParameters
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake
from roomfix.survey.field.collect import SHORTEST_SURVEY_M
from roomfix.vision.quality import flaw

_FIRST_FRAMES, _FRAME_PERIOD_S, _SHORT_SIDE = 50, 2.0, 80
"""After the first frames one is decoded every so often, and all that follow one that fails."""
_BIN_S = 30.0
_TICK_S = 1.0


class Contents:
    def __init__(self) -> None:
        self.rooms: set[str] = set()
        self.flaws: Counter[str | None] = Counter()
        """Of the room camera's frames that were decoded. None counts the good ones."""
        self._decoded: Counter[bool] = Counter()
        self._decoded_at = {False: -math.inf, True: -math.inf}
        self._turning: Counter[int] = Counter()
        self._last: Odometry | Imu | None = None

    def add(self, reading: Reading, received_at: float) -> None:
        if isinstance(reading, Odometry | Imu):
            self._move(reading, received_at)
        elif isinstance(reading, PendingFrame):
            self._look(reading)
        elif isinstance(reading, RoomLabel) and reading.room:
            self.rooms.add(reading.room)

    @property
    def liveliest(self) -> float | None:
        """When the `EXCERPT_S` with the most motion begin. None if they begin with the recording."""
        bins, width = sorted(self._turning), round(EXCERPT_S / _BIN_S)
        if not bins or bins[-1] - bins[0] < width:
            return None
        return _BIN_S * max(bins, key=lambda first: sum(self._turning[first + more] for more in range(width)))

    def _move(self, reading: Odometry | Imu, received_at: float) -> None:
        last = self._last
        if last and abs(reading.stamp - last.stamp) < _TICK_S:
            return
        if isinstance(reading, Odometry):
            self._last, before = reading, last.pose if isinstance(last, Odometry) else reading.pose
            motion = abs(wrap(reading.pose.yaw - before.yaw)) + min(reading.pose.distance_to(before), 1.0)
        elif isinstance(last, Odometry):
            return
        else:
            self._last, motion = reading, abs(reading.angular_velocity[2]) * _TICK_S
        self._turning[int(received_at // _BIN_S)] += round(100 * motion)

    def _look(self, frame: PendingFrame) -> None:
        recent = abs(frame.stamp - self._decoded_at[frame.laser]) < _FRAME_PERIOD_S
        if recent and self._decoded[frame.laser] >= _FIRST_FRAMES:
            return
        try:
            image = frame.decode(_SHORT_SIDE).image
        except InputError:
            return  # The intake has counted it.
        self._decoded[frame.laser] += 1
        self._decoded_at[frame.laser] = frame.stamp
        if not frame.laser:
            self.flaws[flaw(image)] += 1


def uses(
    intake: Intake,
    usable: Collection[Role],
    contents: Contents,
    excerpt: Excerpt | None,
    field_is_sound: bool,
) -> tuple[list[str], list[Remark]]:
    """What a survey will deliver, and why not more. Without `excerpt` its drive is still to come."""
    remarks = []
    moves = Role.ODOM in usable or intake.rate_monitor.walks
    referenced = Role.REFERENCE in usable or intake.referenced_by_tf
    sees = Role.IMAGE in usable
    if sees and contents.flaws[None] < contents.flaws.total() / 2:
        sees, worst = False, max(filter(None, contents.flaws), key=contents.flaws.__getitem__)
        remarks.append(
            Remark(Level.PROBLEM, f"image: most pictures are {worst}; check the lens and the light")
        )
    maps = (
        Role.MAG in usable and field_is_sound and (Role.MAG, "normalised") not in intake.finding_log.findings
    )
    compass, has_path = Role.MAG in usable and field_is_sound, moves or referenced
    if excerpt and has_path and (sees or maps):
        if (length := _length(excerpt)) < SHORTEST_SURVEY_M:
            has_path = False
            text = (
                f"the robot moves {length:.1f} m, and a survey of poses needs {SHORTEST_SURVEY_M:g} m or more"
            )
            remarks.append(Remark(Level.NOTE, text))
        elif maps and len(excerpt.fields) and _is_even(excerpt):
            maps = False
            remarks.append(Remark(Level.NOTE, "mag: the field here is too even to tell places apart"))
    poses = {"the camera": sees and has_path, "the magnetic field": maps and moves and has_path}
    loops = "" if referenced else ", if the survey's drive passes some places twice"
    naming = "" if contents.rooms else ", once you name them by room_label, --rooms or folders of photos"
    abilities = {
        f"rooms from the camera{naming}": sees,
        **{f"pose from {sensor}{loops}": able for sensor, able in poses.items()},
        "a compass": compass and not poses["the magnetic field"],
        "motion from odometry" if Role.ODOM in usable else "motion from steps": moves,
        "range from a laser head, once it is calibrated": Role.LASER_IMAGE in usable,
        "a reference for surveys and scoring": referenced,
        "room names for surveys and scoring": bool(contents.rooms),
    }
    return [use for use, able in abilities.items() if able], remarks


def _length(excerpt: Excerpt) -> float:
    reference = np.array([one.pose for one in excerpt.readings if isinstance(one, ReferencePose)])
    return max(excerpt.length, float(travelled(reference.reshape(-1, 3)).max(initial=0.0)))


def _is_even(excerpt: Excerpt) -> bool:
    """By the two components that do not change with the heading."""
    x, y, z = excerpt.fields.values.T
    return bool(max(np.hypot(x, y).std(), z.std()) < MagneticParameters().least_spread)
