"""Checks the camera's direction and delay, by comparing visual odometry with the robot's motion."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import Frame, Imu, Odometry, PendingFrame, Reading
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.track import Track, as_complex
from roomfix.diagnosis.excerpt import Excerpt
from roomfix.diagnosis.remarks import Level, Remark
from roomfix.diagnosis.timing import EXPLAINED, compare_turns, describe_delay, find_turn_delay
from roomfix.fusion.camera_motion import CameraMotionParameters
from roomfix.io.roles import Role
from roomfix.motion.odometer import Odometer, Source
from roomfix.vision.keypoints import Keypoints, detect
from roomfix.vision.projection import stated_intrinsics
from roomfix.vision.visual_odometry import VisualOdometry

_MOST_FRAMES, _SHORT_SIDE = 300, 240
"""They take 70 MB, and span up to 60 m."""
_SPACING_M, _SPACING_RAD = 0.2, 0.15
_SPACING_BLIND_S, _SPACING_AT_REST_S = 0.5, 20.0
_PAIRS = 60
"""Of the straightest steps, and as many of those in which a turn begins or ends."""
_STRAIGHT = 0.1
"""Radians. A wider turn also moves a camera that sits off the axis."""
_FEWEST_STEPS = 8


class FrameSampler:
    """Keeps small copies of frames that are spaced by the camera's motion."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._odometer, self._pose = Odometer(), Pose2D()

    def feed(self, reading: Reading) -> None:
        if len(self.frames) == _MOST_FRAMES:
            return
        if isinstance(reading, Imu | Odometry):
            self._odometer.feed(reading)
        elif isinstance(reading, PendingFrame) and not reading.laser:
            pose = self._odometer.pose.compose(reading.camera.mount)
            blind = self._odometer.source(reading.stamp) is Source.NONE
            waited = reading.stamp - self.frames[-1].stamp if self.frames else math.inf
            moved = (
                pose.distance_to(self._pose) > _SPACING_M
                or abs(wrap(pose.yaw - self._pose.yaw)) > _SPACING_RAD
            )
            if moved or waited >= (_SPACING_BLIND_S if blind else _SPACING_AT_REST_S):
                self._keep(reading, pose)

    def _keep(self, pending: PendingFrame, pose: Pose2D) -> None:
        try:
            frame = pending.decode(_SHORT_SIDE)
        except InputError:
            return  # The intake has counted it.
        if (scale := _SHORT_SIDE / min(frame.image.shape[:2])) < 1:
            small = cv2.resize(frame.image, None, None, scale, scale, cv2.INTER_AREA)
            frame = replace(frame, image=np.asarray(small, np.uint8))
        self.frames.append(frame)
        self._pose = pose


def check_camera(frames: Sequence[Frame], excerpt: Excerpt, robot: RobotSettings) -> list[Remark]:
    if not frames:
        return []
    unchecked = [Remark(Level.UNCHECKED, "image: its direction, which takes some metres of driving")]
    if len(frames) <= _FEWEST_STEPS or len(excerpt.path.stamps) < 2:
        return unchecked
    path, pairs = excerpt.path, _telling_pairs(frames, excerpt.path)
    keypoints = {frame.stamp: frame for pair in pairs for frame in pair}
    found = {stamp: detect(frame.image) for stamp, frame in keypoints.items()}
    begins, ends, *_, turns = (steps := _steps(pairs, found, 1.0)).T
    delay = find_turn_delay(path, begins, ends, turns)
    agreement = compare_turns(path, begins - (delay or 0), ends - (delay or 0), turns)
    if agreement and agreement.explained > EXPLAINED:
        if agreement.gain < 0:
            text = "image: the view turns against the robot, so the picture is mirrored or upside down"
            return [Remark(Level.PROBLEM, f"{text}; undo that in the driver, or state a roll in TF")]
        if not frames[0].camera.field_of_view:
            # Turns look wider by as much as the lens is longer than assumed, which also bends directions.
            steps = _steps(pairs, found, agreement.gain)
    steps[:, :2] -= delay or 0
    direction = _direction(steps, path) if excerpt.has_odometry else None
    remarks = (
        unchecked * excerpt.has_odometry if direction is None else [_describe(*direction, frames, robot)]
    )
    return remarks + describe_delay(Role.IMAGE, delay, path, robot)


def _telling_pairs(frames: Sequence[Frame], path: Track) -> list[tuple[Frame, Frame]]:
    stamps = np.array([frame.stamp for frame in frames])
    motions = np.diff(path.at(stamps), axis=0)
    straightest = np.argsort(np.abs(motions[:, 2]) / (np.abs(as_complex(motions)) + 1e-9))
    changing = np.argsort(-np.abs(np.gradient(motions[:, 2] / np.diff(stamps))))
    pairs = list(pairwise(frames))
    return [pairs[index] for index in np.union1d(straightest[:_PAIRS], changing[:_PAIRS])]


def _steps(pairs: Sequence[tuple[Frame, Frame]], keypoints: dict[float, Keypoints], zoom: float) -> Floats:
    """A row for each pair that matches: its two stamps, and the base's step by the stated mount."""
    rows, odometry = [], VisualOdometry()
    for first, second in pairs:
        lens = stated_intrinsics(first.camera.field_of_view).mean + np.array([math.log(zoom), 0])
        odometry.step(keypoints[first.stamp], first.camera, lens, wanted=False)
        if step := odometry.step(keypoints[second.stamp], second.camera, lens, wanted=True):
            rows.append((first.stamp, second.stamp, *step))
    return np.array(rows).reshape(-1, 5)


def _direction(steps: Floats, path: Track) -> tuple[float, float] | None:
    """Radians that the camera looks to the left of its stated direction, and their standard deviation."""
    before, after = path.at(steps[:, 0]), path.at(steps[:, 1])
    driven, seen = as_complex(after - before) * np.exp(-1j * before[:, 2]), as_complex(steps[:, 2:])
    telling = (np.abs(driven) > _SPACING_M / 2) & (seen != 0) & (np.abs(after - before)[:, 2] < _STRAIGHT)
    if telling.sum() < _FEWEST_STEPS:
        return None
    angles = np.angle(driven[telling] / seen[telling])
    distances = np.abs(wrap(angles - angles[:, None]))
    middle = distances.sum(axis=1).argmin()
    # The median's standard error, from the median absolute deviation.
    return float(angles[middle]), 1.86 * float(np.median(distances[middle])) / math.sqrt(len(angles))


def _describe(turn: float, sigma: float, frames: Sequence[Frame], robot: RobotSettings) -> Remark:
    limits, degrees = CameraMotionParameters(), round(math.degrees(turn))
    off = f"{abs(degrees)}° {'left' if turn > 0 else 'right'} of" if degrees else "in"
    text = f"image: the camera looks {off} its stated direction, to within {math.ceil(math.degrees(sigma))}°"
    if abs(turn) < limits.wrong_mount + limits.significant * sigma:
        return Remark(Level.MEASURED, text)
    camera = frames[-1].camera
    if camera.mount_known and not (
        robot.camera_yaw and camera.mount == (0, 0, math.radians(robot.camera_yaw))
    ):
        return Remark(Level.PROBLEM, f"{text}; correct its frame in TF, which overrules camera_yaw")
    return Remark(
        Level.PROBLEM, text, {"camera_yaw": float(round(math.degrees(wrap(camera.mount.yaw + turn))))}
    )
