"""Some minutes of a robot's readings, as arrays that the checks share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.readings import Imu, InitialPose, MagneticField, Odometry, Reading, ReferencePose
from roomfix.core.track import Track, travelled
from roomfix.magnetic.samples import MICROTESLA
from roomfix.motion.odometer import Odometer

KINDS = (Imu, MagneticField, Odometry, ReferencePose, InitialPose)


@dataclass(frozen=True)
class Series:
    stamps: Floats
    values: Floats
    """A row for each stamp."""

    @classmethod
    def of(cls, rows: list[tuple[float, ...]], width: int) -> Series:
        array = np.array(rows).reshape(-1, width + 1)
        return cls(array[:, 0], array[:, 1:])

    def __len__(self) -> int:
        return len(self.stamps)

    @property
    def period(self) -> float:
        return float(np.median(np.diff(self.stamps)))

    def at(self, stamps: Floats) -> Floats:
        return np.column_stack([np.interp(stamps, self.stamps, column) for column in self.values.T])

    def earlier(self, seconds: float) -> Series:
        return replace(self, stamps=self.stamps - seconds)


@dataclass(frozen=True)
class Excerpt:
    readings: Sequence[Reading]
    """Of `KINDS`, in stamp order."""
    path: Track
    """By the odometry, or else by the gyro and any steps."""
    has_odometry: bool
    gyro_yaw: Series
    ups: Series
    """The vertical in the base frame."""
    fields: Series
    """In the base frame, in µT."""
    magnetometer_mount: Floats | None
    """From the magnetometer's frame into the base frame. None where that is in doubt."""

    @classmethod
    def of(cls, readings: Iterable[Reading], magnetometer_mount: Floats | None) -> Excerpt:
        kept = sorted((one for one in readings if isinstance(one, KINDS)), key=attrgetter("stamp"))
        has_odometry = any(isinstance(one, Odometry) for one in kept)
        odometer = Odometer()
        poses: list[tuple[float, ...]] = []
        inertial: list[tuple[float, ...]] = []
        fields: list[tuple[float, ...]] = []
        for one in kept:
            if isinstance(one, Imu | Odometry):
                odometer.feed(one)
                if isinstance(one, Odometry) == has_odometry:
                    poses.append((one.stamp, *odometer.pose))
            if isinstance(one, Imu) and odometer.attitude.ready:
                up = odometer.attitude.up
                inertial.append((one.stamp, float(one.angular_velocity @ up), *up))
            elif isinstance(one, MagneticField) and not one.direction_only:
                fields.append((one.stamp, *(one.field / MICROTESLA).tolist()))
        path, imu = Series.of(poses, 3), Series.of(inertial, 4)
        turns = np.diff(imu.stamps, prepend=imu.stamps[:1]) * imu.values[:, 0]
        return cls(
            kept,
            Track.of(path.stamps, path.values),
            has_odometry,
            Series(imu.stamps, turns.cumsum()[:, None]),
            Series(imu.stamps, imu.values[:, 1:]),
            Series.of(fields, 3),
            magnetometer_mount,
        )

    @property
    def length(self) -> float:
        return self.length_until(np.inf)

    def length_until(self, stamp: float) -> float:
        return float(travelled(self.path.poses)[self.path.stamps <= stamp].max(initial=0.0))

    def stamp_after(self, metres: float) -> float:
        """Infinite if the path is shorter."""
        later = self.path.stamps[travelled(self.path.poses) > metres]
        return float(later.min(initial=np.inf))

    def ups_at(self, stamps: Floats) -> Floats:
        ups = self.ups.at(stamps) if len(self.ups) else np.tile([0.0, 0.0, 1.0], (len(stamps), 1))
        return np.asarray(ups / np.linalg.norm(ups, axis=1, keepdims=True))
