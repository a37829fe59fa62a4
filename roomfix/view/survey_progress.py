"""A survey drive so far: the path as last solved, continued to the robot by dead reckoning."""

from __future__ import annotations

import io
import time
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from PIL import Image as Pillow

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.readings import Imu, Odometry, PendingFrame, Reading, Restart, RoomLabel
from roomfix.core.track import Track
from roomfix.io.messages.images import decode_image
from roomfix.motion.odometer import Odometer
from roomfix.report.weak_stretches import weak_stretches
from roomfix.view.shapes import Json, flat, path_shape, weak_shapes
from roomfix.view.survey_solver import Solved, SurveySolver
from roomfix.vision.keypoints import SHORT_SIDE


@dataclass(frozen=True)
class ProgressParameters:
    step: float = 0.2
    """Metres between the path's points, and between the frames kept: the spacing of a survey's keyframes."""
    turn: float = 0.21
    """Radians, likewise."""
    least_pause: float = 3.0
    """Seconds between two solutions. The pause also lasts as long as the last solution took."""
    longest: float = 2 * 3600.0
    """Seconds. The readings are held in memory, at about 0.2 GB an hour."""


_PARAMETERS = ProgressParameters()


class _Point(NamedTuple):
    stamp: float
    pose: Pose2D
    room: int


class SurveyProgress:
    """One thread feeds it, and others may ask for its `shape`."""

    def __init__(self) -> None:
        self._solver, self._lock, self._odometer = SurveySolver(), Lock(), Odometer()
        self._points: list[_Point] = []
        self._rooms: list[str] = []
        self._room = -1
        self._unsolved: list[Reading] = []
        self._frame_pose: Pose2D | None = None
        self._solved: Solved | None = None
        self._solving, self._solved_points, self._next_solution = False, 1, 0.0
        self._failure = self._ended = ""

    def close(self) -> None:
        self._solver.close()

    def feed(self, reading: Reading) -> None:
        if self._points and isinstance(reading, Restart):
            self._ended = "The robot's time ran backwards. Start again, with a new bag."
        elif self._points and reading.stamp - self._points[0].stamp > _PARAMETERS.longest:
            self._ended = f"This view follows a drive for {_PARAMETERS.longest / 3600:g} hours. Start again."
        if self._ended or isinstance(reading, Restart):
            return
        kept = self._keyframe(reading) if isinstance(reading, PendingFrame) else reading
        with self._lock:
            if isinstance(reading, RoomLabel):
                self._enter(reading.room)
            elif isinstance(reading, Imu | Odometry):
                self._move(reading)
            if kept:
                self._unsolved.append(kept)

    def shape(self) -> Json:
        """It is solved only while somebody looks."""
        with self._lock:
            self._solve_if_due()
            points, solved = self._points.copy(), self._solved
            now = [_Point(np.inf, self._odometer.pose, self._room)] if points else []
        poses = _corrected([*points, *now], solved.track if solved else None)
        rooms = np.array([point.room for point in [*points, *now]], int)
        return {
            "path": path_shape(poses[:, :2], np.zeros_like(rooms), rooms),
            "pose": Pose2D(*poses[-1])._asdict() if points else None,
            "metres": np.hypot(*np.diff(poses[:, :2], axis=0).T).sum(),
            "rooms": self._rooms,
            "room": self._room,
            "problem": self._ended or self._failure,
            "solved": solved
            and {
                "loops": len(solved.review.loops),
                "uncertainty": solved.uncertainty,
                "doubts": solved.review.doubts,
                "matches": flat(solved.review.loops),
                "weak": weak_shapes(weak_stretches(solved.review)),
            },
        }

    def _enter(self, room: str) -> None:
        if room and room not in self._rooms:
            self._rooms.append(room)
        self._room = self._rooms.index(room) if room else -1

    def _move(self, reading: Imu | Odometry) -> None:
        self._odometer.feed(reading)
        pose = self._odometer.pose
        if not self._points or pose.distance_to(self._points[-1].pose) >= _PARAMETERS.step:
            self._points.append(_Point(reading.stamp, pose, self._room))

    def _keyframe(self, frame: PendingFrame) -> PendingFrame | None:
        """The frame as a small JPEG, if the robot has moved since the last one."""
        pose, last = self._odometer.pose, self._frame_pose
        if (
            last
            and pose.distance_to(last) < _PARAMETERS.step
            and abs(wrap(pose.yaw - last.yaw)) < _PARAMETERS.turn
        ):
            return None
        try:
            picture = Pillow.fromarray(frame.decode(SHORT_SIDE).image)
        except InputError:
            return None  # The node's diagnostics name the cause.
        self._frame_pose, file = pose, io.BytesIO()
        picture.reduce(max(1, min(picture.size) // SHORT_SIDE)).save(file, "jpeg", quality=92)
        return replace(
            frame, load=partial(decode_image, SimpleNamespace(format="jpeg", data=file.getvalue()))
        )

    def _solve_if_due(self) -> None:
        began = time.monotonic()
        if self._solving or began < self._next_solution or len(self._points) <= self._solved_points:
            return

        def finish(solved: Solved | None, failure: str = "") -> None:
            now = time.monotonic()
            self._solved, self._failure = solved, failure
            self._next_solution, self._solving = now + max(_PARAMETERS.least_pause, now - began), False

        more, self._unsolved = self._unsolved, []
        self._solving, self._solved_points = True, len(self._points)
        self._solver.solve(more, finish, lambda error: finish(None, f"The path was not solved: {error}"))


def _corrected(points: list[_Point], solved: Track | None) -> Floats:
    """The points' poses on the solved path, and beyond its end as the robot has moved since."""
    reckoned = Track.of([point.stamp for point in points], [point.pose for point in points])
    if not solved or not (count := int(np.sum(reckoned.stamps <= solved.stamps[-1]))):
        return reckoned.poses
    poses = solved.at(reckoned.stamps[:count])
    since = reckoned.poses[count:] - reckoned.poses[count - 1]
    return np.concatenate([poses, poses[-1] + turned(since, poses[-1, 2] - reckoned.poses[count - 1, 2])])
