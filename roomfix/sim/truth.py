"""Ground truth: how a robot really moves along a route."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.sim.building import Building
from roomfix.sim.robot import Robot
from roomfix.sim.routes import Leg, Route

START = 1_700_000_000.0
"""The stamp at which every recording begins."""
TICK = 0.02
CADENCE = 1.8
"""A walker's steps a second, at full speed."""

_LOOK_AHEAD = 0.35
FASTEST_TURN = 1.2
RESPONSE_TIME = 0.2
_PATH_STEP = 0.02
_REST = 1.0  # Seconds at both ends of a leg, so that the IMU feels no jolt between two.


@dataclass(frozen=True)
class Truth:
    """The base frame at every tick. Being carried takes no time, and no sensor feels it."""

    building: Building
    base_height: float
    floors: Ints
    poses: Floats
    """n x 6: x, y, height above the floor, then roll, pitch and an unwrapped yaw."""
    continuous: Floats
    """The same motion from a start at zero, without the jumps of being carried."""
    first_tick: int = 0
    """The number of the first row's tick. A live robot keeps only its latest."""

    @property
    def seconds(self) -> float:
        return (self.first_tick + len(self.poses) - 1) * TICK

    def pose_at(self, stamp: float) -> Pose2D:
        x, y, _, _, _, yaw = self.poses_at(np.array([stamp - START]))[0].tolist()
        return Pose2D(x, y, wrap(yaw))

    def floor_at(self, stamp: float) -> int:
        return int(self.floors[self.ticks(np.array(stamp - START))])

    def room_at(self, stamp: float) -> str | None:
        pose = self.pose_at(stamp)
        room = self.building.room_at(pose.x, pose.y, self.floor_at(stamp))
        return room.name if room else None

    def ticks(self, times: Floats) -> Ints:
        """The row of the last tick at or before each time, which counts seconds since the start."""
        rows = np.floor(times / TICK + 1e-4).astype(int) - self.first_tick
        ticks: Ints = np.clip(rows, 0, len(self.poses) - 1)
        return ticks

    def sample(self, values: Floats, times: Floats) -> Floats:
        """A table with a row for each tick, interpolated."""
        before = self.ticks(times)
        after = np.minimum(before + 1, len(values) - 1)
        share = times / TICK - self.first_tick - before
        return values[before] + (values[after] - values[before]) * share[:, None]

    def poses_at(self, times: Floats) -> Floats:
        # Interpolating the poses themselves would pass through walls where the robot is carried.
        before = self.ticks(times)
        since = self.sample(self.continuous, times) - self.continuous[before]
        return self.poses[before] + turned(since, self.poses[before, 5] - self.continuous[before, 5])


def attitudes(poses: Floats) -> Rotation:
    return Rotation.from_euler("xyz", poses[..., 3:])


def move(building: Building, route: Route, robot: Robot) -> Truth:
    legs = [_follow(leg, robot.speed) for leg in route]
    continuous, end = [], np.zeros(3)
    for track in legs:
        continuous.append(end + turned(track[:, :3] - track[0, :3], end[2] - track[0, 2]))
        end = continuous[-1][-1]
    tracks = np.concatenate(legs)
    # Rounded off, since the IMU differentiates the sway twice.
    pace = gaussian_filter1d(tracks[:, 3] / robot.speed, 0.15 / TICK, mode="nearest")
    swaying = partial(base_poses, robot, pace, gait_phase(pace))
    floors = np.repeat([leg.floor for leg in route], [len(track) for track in legs])
    return Truth(building, robot.base_height, floors, swaying(tracks), swaying(np.concatenate(continuous)))


def base_poses(robot: Robot, pace: Floats, phase: Floats, planar: Floats) -> Floats:
    """The base in six axes, above each x, y and yaw. `pace` is the share of the robot's top speed."""
    offsets = _sway(pace, phase) if robot.walks else np.zeros((len(planar), 6))
    offsets[:, 2] += robot.base_height
    poses = turned(offsets, planar[:, 2])
    poses[:, [0, 1, 5]] += planar[:, :3]
    return poses


def gait_phase(pace: Floats) -> Floats:
    """A walker's steps so far at each tick, at 2π a step."""
    return math.tau * CADENCE * TICK * np.cumsum(pace**0.75)


def _follow(leg: Leg, top_speed: float) -> Floats:
    """x, y, yaw and speed at each tick, steering at a point that runs ahead along the waypoints."""
    reached = np.r_[0, np.cumsum(np.linalg.norm(np.diff(leg.waypoints, axis=0), axis=1))]
    marks = np.arange(0, reached[-1], _PATH_STEP)
    path = np.transpose([np.interp(marks, reached, axis) for axis in leg.waypoints.T]).tolist()
    x, y = path[0]
    yaw = math.atan2(path[1][1] - y, path[1][0] - x)
    speed = turn = 0.0
    ahead = 0
    track: list[tuple[float, float, float, float]] = []
    seconds = leg.seconds
    while (time := len(track) * TICK) <= seconds:
        track.append((x, y, yaw, speed))
        while ahead < len(path) and math.dist(path[ahead], (x, y)) < _LOOK_AHEAD:
            ahead += 1
        if ahead == len(path):
            seconds = min(seconds, time + _REST)
        wanted_speed = wanted_turn = 0.0
        if _REST <= time < seconds - _REST and ahead < len(path) and not leg.is_paused(time):
            error = wrap(math.atan2(path[ahead][1] - y, path[ahead][0] - x) - yaw)
            wanted_speed = top_speed * max(math.cos(error), 0.0) ** 2
            wanted_turn = max(-FASTEST_TURN, min(FASTEST_TURN, 2.5 * error))
        speed += (wanted_speed - speed) * TICK / RESPONSE_TIME
        turn += (wanted_turn - turn) * TICK / RESPONSE_TIME
        x += speed * TICK * math.cos(yaw + turn * TICK / 2)
        y += speed * TICK * math.sin(yaw + turn * TICK / 2)
        yaw += turn * TICK
    return np.array(track)


def _sway(pace: Floats, phase: Floats) -> Floats:
    """A walker's offsets in six axes. It bounces at every step and rocks at every second one.

    Cadence and bounce change with the pace so that a step's length follows Weinberg's model,
    the fourth root of the range of vertical acceleration.
    """
    stride = np.tanh(4 * pace) ** 2
    rock, bounce = stride * np.sin(phase / 2), stride * np.cos(phase)
    rise = 0.016 * bounce / np.sqrt(np.maximum(pace, 0.01))
    return np.transpose([0 * rock, 0.015 * rock, rise, -0.05 * rock, 0.02 * bounce, 0.03 * rock])
