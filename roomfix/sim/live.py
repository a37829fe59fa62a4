"""A robot that obeys velocity commands and bumps into things. It has the sensors of a `Recording`."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.sim import routes, sensors
from roomfix.sim.building import Building, Room
from roomfix.sim.decor import decorate
from roomfix.sim.recording import Recording
from roomfix.sim.robot import Robot
from roomfix.sim.truth import FASTEST_TURN, RESPONSE_TIME, TICK, Truth, base_poses, gait_phase

_STEP_TICKS = 5
STEP = _STEP_TICKS * TICK
"""Seconds by which `LiveRobot.advance` moves time on."""
_HISTORY_TICKS = 10
"""Kept from before a step, since the odometry's speed and the IMU's readings are differences."""
_RELEASED = 0.02
"""Metres that the robot must be clear again before another contact counts as a new bump."""


class LiveRobot(Recording):
    """Its `truth` and its readings are those of the latest step alone."""

    def __init__(self, building: Building, robot: Robot, seed: int = 0, start: str | None = None) -> None:
        """It stands at a random spot of the room `start`, or of any on the ground floor."""
        self._steps = 0
        route = routes.wander(building, _HISTORY_TICKS * TICK, seed, start=start)
        super().__init__(building, route, robot, seed)
        self.truth = replace(self.truth, first_tick=1 - len(self.truth.poses))
        self.floor = route[0].floor
        self.bumps = 0
        self._start = Pose2D(*self.truth.poses[-1, [0, 1, 5]].tolist())
        self._planar = np.array(self._start)
        self._command, self._velocity = np.zeros(3), np.zeros(3)
        self._pace = self._phase = 0.0
        self._touching = False
        self._walls = building.walls(self.floor)
        self._obstacles = cache(self._obstacles_in)

    @property
    def pose(self) -> Pose2D:
        """The true one, without a walker's sway."""
        x, y, yaw = self._planar.tolist()
        return Pose2D(x, y, wrap(yaw))

    @property
    def room(self) -> Room:
        room = self.truth.building.room_at(self._planar[0], self._planar[1], self.floor)
        assert room
        return room

    def command(self, forward: float, left: float, turn: float) -> None:
        """In m/s and rad/s. It holds until the next one. Only a walker steps sideways, and NaN stops it."""
        wanted = np.array([forward, left if self.robot.walks else 0.0, turn])
        limits = np.array([self.robot.speed, self.robot.speed / 2, FASTEST_TURN])
        self._command = np.clip(wanted, -limits, limits) if np.isfinite(wanted).all() else np.zeros(3)

    def advance(self) -> None:
        track = np.array([self._tick() for _ in range(_STEP_TICKS)])
        planar, pace = track[:, :3], track[:, 3]
        phase = self._phase + gait_phase(pace)
        self._phase = phase[-1]
        from_start = turned(planar - self._start, -self._start.yaw)
        poses, continuous = (base_poses(self.robot, pace, phase, each) for each in (planar, from_start))
        before = self.truth
        if model := self.robot.odometry:
            onward = replace(before, continuous=np.r_[before.continuous[-1:], continuous])
            odometry = sensors.dead_reckoned(onward, model, (), self._random(0), self.dead_reckoning[-1])
            self.dead_reckoning = _extended(self.dead_reckoning, odometry[1:])
        self._steps += 1
        poses, continuous = _extended(before.poses, poses), _extended(before.continuous, continuous)
        floors, first_tick = np.full(len(poses), self.floor), self._steps * _STEP_TICKS + 1 - len(poses)
        self.truth = Truth(before.building, before.base_height, floors, poses, continuous, first_tick)

    def times(self, rate: float) -> Floats:
        first, end = (math.ceil(steps * STEP * rate - 1e-6) for steps in (self._steps - 1, self._steps))
        return np.arange(max(first, 0), end) / rate

    def _random(self, *purpose: int) -> np.random.Generator:
        return super()._random(*purpose, self._steps)

    def _tick(self) -> tuple[float, ...]:
        """Moves on by one tick. Returns x, y, an unwrapped yaw and the pace."""
        self._velocity += (self._command - self._velocity) * TICK / RESPONSE_TIME
        step = turned(self._velocity * TICK, self._planar[2] + self._velocity[2] * TICK / 2)
        gap = self._gap(self._planar[:2] + step[:2])
        if gap < 0 and gap < self._gap(self._planar[:2]):
            self.bumps += not self._touching
            self._touching = True
            step[:2] = self._velocity[:2] = 0
        elif gap > _RELEASED:
            self._touching = False
        self._planar += step
        pace = min(math.hypot(*self._velocity[:2]) / self.robot.speed, 1.0)
        self._pace += (pace - self._pace) * TICK / RESPONSE_TIME
        return *self._planar, self._pace

    def _gap(self, position: Floats) -> float:
        """Metres from the robot's rim to the nearest wall or piece of furniture."""
        starts, spans = self._obstacles(self.room)
        offsets = position - starts
        along = np.clip(np.sum(offsets * spans, axis=1) / np.sum(spans**2, axis=1), 0, 1)
        return float(np.hypot(*(offsets - along[:, None] * spans).T).min()) - self.robot.radius

    def _obstacles_in(self, room: Room) -> tuple[Floats, Floats]:
        """Where each segment starts, and the vector to its end."""
        furniture = decorate(room, self.truth.building.sides(room)).furniture
        faces = [panel.frame[:2] for piece in furniture for panel in piece]
        starts = np.vstack([self._walls[:, 0], *(face[:, 2] for face in faces)])
        return starts, np.vstack([self._walls[:, 1] - self._walls[:, 0], *(face[:, 0] for face in faces)])


def _extended(rows: Floats, more: Floats) -> Floats:
    return np.concatenate([rows[-_HISTORY_TICKS:], more])
