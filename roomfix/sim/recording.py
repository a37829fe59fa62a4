"""One robot's trip through a building, as the readings that the rest of roomfix takes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial

import numpy as np
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Floats, Image
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import (
    Camera,
    Imu,
    MagneticField,
    Odometry,
    PendingFrame,
    Reading,
    ReferencePose,
    RoomLabel,
)
from roomfix.sim import sensors
from roomfix.sim.building import STOREY, Building
from roomfix.sim.render import Renderer
from roomfix.sim.robot import WHEELED, CameraModel, Robot
from roomfix.sim.routes import Route
from roomfix.sim.truth import START, attitudes, move

SENSORS: tuple[type, ...] = (Odometry, Imu, MagneticField, PendingFrame)
REFERENCE_RATE = 10.0


class Recording:
    """The same arguments give the same readings, whichever of them are asked for, and however often."""

    def __init__(
        self,
        building: Building,
        route: Route,
        robot: Robot = WHEELED,
        seed: int = 0,
        magnets: tuple[sensors.Magnet, ...] = (),
    ) -> None:
        self.robot = robot
        self.truth = move(building, route, robot)
        self._seed = seed
        self._magnets = magnets
        self._renderer = Renderer(building)

    def readings(self, kinds: Collection[type] | None = None) -> Iterator[Reading]:
        """In stamp order; by default all kinds, with the reference. Frames are rendered when decoded."""
        streams: dict[type, Callable[[], Iterator[Reading]]] = {
            RoomLabel: self._labels,
            ReferencePose: self._references,
            Odometry: self._odometry,
            Imu: self._imu,
            MagneticField: self._field,
            PendingFrame: self._frames,
        }
        wanted = [stream() for kind, stream in streams.items() if kinds is None or kind in kinds]
        return heapq.merge(*wanted, key=lambda reading: reading.stamp)

    def times(self, rate: float) -> Floats:
        """When a sensor of that rate reports, in seconds since the start."""
        return np.arange(int(self.truth.seconds * rate + 1e-6) + 1) / rate

    @cached_property
    def dead_reckoning(self) -> Floats:
        """The odometry at every tick of the truth, in six axes."""
        assert self.robot.odometry
        return sensors.dead_reckoned(self.truth, self.robot.odometry, self._random(0))

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, 5, *purpose])

    def _references(self) -> Iterator[ReferencePose]:
        times = self.times(REFERENCE_RATE)
        heights = self.truth.floors[self.truth.ticks(times)] * STOREY
        yield from map(ReferencePose, _stamps(times), _planar(self.truth.poses_at(times)), heights.tolist())

    def _labels(self) -> Iterator[RoomLabel]:
        last = None
        for reference in self._references():
            room = self.truth.building.room_at(*reference.pose[:2], round(reference.height / STOREY))
            if room and room is not last:
                yield RoomLabel(reference.stamp, room.name)
                last = room

    def _odometry(self) -> Iterator[Odometry]:
        if model := self.robot.odometry:
            times = self.times(model.rate)
            yield from map(Odometry, _stamps(times), _planar(self.truth.sample(self.dead_reckoning, times)))

    def _imu(self) -> Iterator[Imu]:
        if model := self.robot.imu:
            times = self.times(model.rate)
            yield from map(Imu, _stamps(times), *sensors.inertial(self.truth, model, times, self._random(1)))

    def _field(self) -> Iterator[MagneticField]:
        if model := self.robot.magnetometer:
            times = self.times(model.rate)
            field = sensors.magnetic(self.truth, model, times, self._magnets, self._random(2))
            yield from map(MagneticField, _stamps(times), field)

    def _frames(self) -> Iterator[PendingFrame]:
        if model := self.robot.camera:
            times = self.times(model.rate)
            for time, yaw in zip(times.tolist(), sensors.head_yaw(model, times).tolist(), strict=True):
                camera = Camera(
                    Pose2D(model.forward, 0.0, yaw), model.height, model.pitch, model.lens.field_of_view
                )
                yield PendingFrame(START + time, camera, partial(self._picture, model, time, yaw))

    def _picture(self, model: CameraModel, time: float, head_yaw: float, _short_side: int | None) -> Image:
        pose = self.truth.poses_at(np.array([time]))[0]
        body = attitudes(pose)
        position = pose[:3] + body.apply([model.forward, 0, model.height - self.robot.base_height])
        attitude = body * Rotation.from_euler("xyz", [model.roll, model.pitch, head_yaw])
        view = self._renderer.render(
            model.lens, self.truth.floor_at(START + time), position, attitude.as_matrix()
        )
        return sensors.exposed(view, model, self._random(3, round(time * 1000)))


def _stamps(times: Floats) -> list[float]:
    stamps: list[float] = (START + times).tolist()
    return stamps


def _planar(poses: Floats) -> Iterator[Pose2D]:
    return (Pose2D(x, y, wrap(yaw)) for x, y, yaw in poses[:, [0, 1, 5]].tolist())
