"""Detects a frozen camera: a driver that sends one picture again and again, with new stamps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from roomfix.core.geometry import Pose2D
from roomfix.io.messages.fields import Message
from roomfix.io.roles import Role
from roomfix.io.validation.findings import FindingLog


@dataclass(frozen=True)
class FrozenParameters:
    still: float = 0.02
    """Metres or radians of odometry. A robot that has moved further must see another picture."""
    patience: float = 1.0
    """Seconds for which a picture may repeat before that is a fault. Some drivers outpace their sensor."""


PARAMETERS = FrozenParameters()


class FrozenCheck:
    """Sensor noise makes real pictures differ. A simulator has none, so at rest a repeat is accepted."""

    def __init__(self, finding_log: FindingLog) -> None:
        self._finding_log = finding_log
        self._picture = np.empty(0, np.uint8)
        self._since = 0.0
        self._taken_at: Pose2D | None = None

    def repeats(self, message: Message, stamp: float, odometry: Pose2D | None) -> bool:
        """Whether the frame is to be dropped. `odometry` is the base's newest pose, if there is one."""
        picture = np.frombuffer(message.data, np.uint8)
        # Two live pictures nearly always differ in a sparse sample, which spares comparing them whole.
        same = all(np.array_equal(picture[::step], self._picture[::step]) for step in (997, 1))
        if not same or stamp < self._since:
            self._picture, self._since, self._taken_at = picture, stamp, odometry
            return False
        overdue, self._taken_at = stamp - self._since > PARAMETERS.patience, self._taken_at or odometry
        if odometry and self._taken_at:
            stale = max(map(abs, self._taken_at.step_to(odometry))) > PARAMETERS.still
        else:
            stale = overdue
        if stale:
            cause = "the camera repeats one picture, so it counts as silent"
            self._finding_log.drop(Role.IMAGE, "frozen", cause, "restart its driver", serious=overdue)
        return stale
