"""One robot's trip through a building, as the readings that the rest of roomfix takes."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial

import numpy as np
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Floats, Image
from roomfix.core.geometry import Pose2D, turned, wrap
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
from roomfix.io.validation.lenses import Rectifier
from roomfix.sim import sensors
from roomfix.sim.building import STOREY, Building
from roomfix.sim.decor import person
from roomfix.sim.render import Renderer
from roomfix.sim.robot import WHEELED, CameraModel, Robot
from roomfix.sim.routes import Route
from roomfix.sim.truth import START, attitudes, move

SENSORS: tuple[type, ...] = (Odometry, Imu, MagneticField, PendingFrame)
REFERENCE_RATE = 10.0
_BLUR_SAMPLES = 7
_WALKING_M_S, _PASSING_AT_M = 0.8, 0.8


class Recording:
    """The same arguments give the same readings, whichever of them are asked for, and however often."""

    def __init__(
        self,
        building: Building,
        route: Route,
        robot: Robot = WHEELED,
        seed: int = 0,
        magnets: tuple[sensors.Magnet, ...] = (),
        slips: tuple[sensors.Slip, ...] = (),
    ) -> None:
        self.robot = robot
        self.truth = move(building, route, robot)
        self._seed = seed
        self._magnets, self._slips = magnets, slips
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

    def picture(self, stamp: float) -> Image:
        """As the camera's driver sends it, before the intake rectifies it."""
        model, time = self.robot.camera, round(stamp - START, 6)
        assert model
        moments = np.linspace(-0.5, 0.5, _BLUR_SAMPLES) * model.exposure if model.exposure else [0.0]
        views = [self._view(model, max(time + moment, 0.0)) for moment in moments]
        view = np.mean(views, axis=0).round().astype(np.uint8) if model.exposure else views[0]
        return sensors.exposed(view, model, self._random(3, round(time * 1000)))

    @cached_property
    def dead_reckoning(self) -> Floats:
        """The odometry at every tick of the truth, in six axes."""
        assert self.robot.odometry
        return sensors.dead_reckoned(self.truth, self.robot.odometry, self._slips, self._random(0))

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
            rectifier = Rectifier.of(model.lens.calibration, model.roll)
            for time, yaw in zip(times.tolist(), sensors.head_yaw(model, times).tolist(), strict=True):
                mount = Pose2D(model.forward, 0.0, yaw)
                camera = Camera(mount, model.height, model.pitch, rectifier.field_of_view, mount_known=True)
                yield PendingFrame(START + time, camera, partial(self._rectified, rectifier, START + time))

    def _rectified(self, rectifier: Rectifier, stamp: float, short_side: int | None) -> Image:
        return rectifier(self.picture(stamp), short_side)

    def _view(self, model: CameraModel, time: float) -> Image:
        pose, head_yaw = (
            self.truth.poses_at(np.array([time]))[0],
            sensors.head_yaw(model, np.array([time]))[0],
        )
        body = attitudes(pose)
        position = pose[:3] + body.apply([model.forward, 0, model.height - self.robot.base_height])
        attitude = body * Rotation.from_euler("xyz", [model.roll, model.pitch, head_yaw])
        people = []
        if model.passer_by:
            number, phase = divmod(time, model.passer_by)
            facing, aside = pose[5] + head_yaw, _WALKING_M_S * (phase - model.passer_by / 2)
            feet = position[:2] + turned(np.array([_PASSING_AT_M, aside]), facing)
            people.append(person(feet, facing, int(number)))
        floor = self.truth.floor_at(START + time)
        return self._renderer.render(model.lens, floor, position, attitude.as_matrix(), people)


def _stamps(times: Floats) -> list[float]:
    stamps: list[float] = (START + times).tolist()
    return stamps


def _planar(poses: Floats) -> Iterator[Pose2D]:
    return (Pose2D(x, y, wrap(yaw)) for x, y, yaw in poses[:, [0, 1, 5]].tolist())
