"""Keyframe selection: the frames of each drive that show something new, reduced to their keypoints."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Floats
from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.progress import Progress
from roomfix.core.readings import Camera, PendingFrame
from roomfix.survey.drive import Drive
from roomfix.survey.vision.encoding import in_parallel
from roomfix.vision.keypoints import SHORT_SIDE, Keypoints, detect
from roomfix.vision.quality import flaw

PoseAt = Callable[[int, float], Pose2D | None]
"""Given a drive's number and a stamp, the pose of the base where it is known."""


@dataclass(frozen=True)
class KeyframeParameters:
    distance: float = 0.2
    """Metres between keyframes. What is 3 m away then moves by about 4°, which is enough to triangulate."""
    turn: float = math.radians(12)
    """A narrow camera still sees each corner in four keyframes of a turn."""


PARAMETERS = KeyframeParameters()


@dataclass(frozen=True)
class Keyframe:
    drive: int
    stamp: float
    camera: Camera
    shape: tuple[int, ...]
    """The picture's shape. With the camera's stated lens, it tells one camera from another."""
    pose: Floats
    """The camera's x, y and yaw, by the path and the stated mount."""
    floor: int
    keypoints: Keypoints


def select_keyframes(drives: Sequence[Drive], pose_at: PoseAt, progress: Progress) -> list[Keyframe]:
    def describe(job: tuple[int, PendingFrame, Pose2D]) -> Keyframe | None:
        number, frame, pose = job
        try:
            image = frame.decode(SHORT_SIDE).image
        except InputError:
            return None  # The intake has counted it.
        if flaw(image) in ("dark", "blank"):
            return None  # In an update it would displace a keyframe that has landmarks.
        floor = drives[number].floor_at(frame.stamp)
        return Keyframe(number, frame.stamp, frame.camera, image.shape, np.array(pose), floor, detect(image))

    described = progress(in_parallel(describe, _spaced(drives, pose_at)), "Looking for landmarks")
    return [keyframe for keyframe in described if keyframe]


def _spaced(drives: Sequence[Drive], pose_at: PoseAt) -> Iterator[tuple[int, PendingFrame, Pose2D]]:
    for number, drive in enumerate(drives):
        last = None
        for frame in drive.readings((PendingFrame,)) if drive.has_camera else ():
            if isinstance(frame, PendingFrame) and (base := pose_at(number, frame.stamp)):
                pose = base.compose(frame.camera.mount)
                if (
                    last is None
                    or pose.distance_to(last) >= PARAMETERS.distance
                    or abs(wrap(pose.yaw - last.yaw)) >= PARAMETERS.turn
                ):
                    last = pose
                    yield number, frame, pose
