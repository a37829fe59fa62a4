"""One pass over a survey recording: everything but the camera's frames, as arrays."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.errors import InputError
from roomfix.core.readings import Imu, MagneticField, Odometry, Reading, ReferencePose, Restart, RoomLabel
from roomfix.core.track import Track
from roomfix.magnetic.samples import MICROTESLA
from roomfix.motion.odometer import Odometer, Source

LOGGED_KINDS = (Imu, MagneticField, Odometry, ReferencePose, RoomLabel)
_TICK_S = 0.04


@dataclass(frozen=True)
class DriveLog:
    reference: Track
    heights: Floats
    reckoned: Track
    sources: Ints
    """The `Source` behind each reckoned pose."""
    walked: Track
    """The poses by footsteps alone, at the same stamps."""
    gyro: Floats
    """Reading x (stamp, rad/s about the vertical), with its bias left in."""
    field_stamps: Floats
    fields: Floats
    """The levelled field, in µT."""
    labels: list[RoomLabel]

    @property
    def has_odometry(self) -> bool:
        """Whether most of the motion was reckoned from odometry, and not from steps."""
        return bool(np.mean(self.sources == Source.ODOMETRY) > 0.5)

    @classmethod
    def of(cls, name: str, readings: Iterable[Reading]) -> DriveLog:
        odometer, labels = Odometer(), []
        references, motions, fields, gyro = array("d"), array("d"), array("d"), array("d")
        for reading in readings:
            stamp = reading.stamp
            if isinstance(reading, Imu | Odometry):
                odometer.feed(reading)
                if isinstance(reading, Imu):
                    gyro.extend((stamp, odometer.level(reading.angular_velocity, stamp)[2]))
                if not motions or stamp - motions[-8] >= _TICK_S:
                    motions.extend(
                        (stamp, *odometer.pose_at(stamp), *odometer.walked, odometer.source(stamp))
                    )
            elif isinstance(reading, MagneticField):
                if odometer.can_use(reading):
                    fields.extend((stamp, *odometer.level(reading.field, stamp) / MICROTESLA))
            elif isinstance(reading, ReferencePose):
                if not references or stamp > references[-5]:
                    references.extend((stamp, *reading.pose, reading.height))
            elif isinstance(reading, RoomLabel):
                labels.append(reading)
            elif isinstance(reading, Restart):
                raise InputError(
                    f"{name}: its time runs backwards at {stamp:.1f} s: survey each part as a bag"
                )
        reference, motion, field = (
            np.array(rows).reshape(-1, width) for rows, width in ((references, 5), (motions, 8), (fields, 4))
        )
        return cls(
            reference=Track.of(reference[:, 0], reference[:, 1:4]),
            heights=reference[:, 4],
            reckoned=Track.of(motion[:, 0], motion[:, 1:4]),
            sources=motion[:, 7].astype(int),
            walked=Track.of(motion[:, 0], motion[:, 4:7]),
            gyro=np.array(gyro).reshape(-1, 2),
            field_stamps=field[:, 0],
            fields=field[:, 1:],
            labels=sorted(labels, key=lambda label: label.stamp),
        )
