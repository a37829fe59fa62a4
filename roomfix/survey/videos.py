"""Turns a survey's videos into drives that have a camera and room names, but no path."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.readings import Camera, PendingFrame, Reading, RoomLabel
from roomfix.io.bags.files import bag_name
from roomfix.io.photos import rooms_of_videos
from roomfix.io.videos import key_frames
from roomfix.survey.drive import Drive

_SHORT_SIDE = 360
"""Pixels. Key frames are kept at this size, which is over twice what the default networks see."""


def read_videos(inputs: Sequence[Path], has_room_table: bool, progress: Progress = silently) -> list[Drive]:
    """One drive for each video in `inputs`, which are videos and folders."""
    videos = [video for path in inputs for video in rooms_of_videos(path).items()]
    for path, room in videos:
        if not (room or has_room_table):
            raise InputError(
                f"{path} names no room: call it after its room, put it into the room's folder, "
                "or give the rooms of a walk with --rooms"
            )
    return [_as_drive(path, room) for path, room in progress(videos, "Reading videos")]


def _as_drive(path: Path, room: str) -> Drive:
    """A survey passes over each drive several times, so the key frames are decoded once and kept as JPEG."""
    frames = [
        PendingFrame(frame.stamp, Camera(), partial(_decoded, cv2.imencode(".jpg", frame.image)[1].tobytes()))
        for frame in key_frames(path, _SHORT_SIDE)
    ]
    held: list[Reading] = [RoomLabel(0.0, room), *frames] if room else [*frames]

    def readings(kinds: Collection[type]) -> Iterator[Reading]:
        return (reading for reading in held if type(reading) in kinds)

    return Drive.of(bag_name(path), readings, has_camera=True)


def _decoded(jpeg: bytes, short_side: int | None) -> Image:
    return cast(Image, cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
