"""Video files as phones record them: rotated, at a variable rate, and in any codec that FFmpeg decodes."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.core.readings import Camera, Frame, PendingFrame
from roomfix.io.messages.images import MAX_PIXELS

if TYPE_CHECKING:
    import av

log = logging.getLogger(__name__)

VIDEO_ENDINGS = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm"})
_CONTAINERS = "mov,matroska"
"""FFmpeg's readers for those endings. Others would follow a playlist that is named like a video."""


@dataclass(frozen=True)
class VideoParameters:
    frame_interval: float = 0.09
    """Seconds. Frames are used at about 10 Hz, the recognizer node's default rate."""
    key_interval: float = 0.5
    """Seconds between key frames, in which a person walks about half a metre."""
    longest: float = 3 * 3600.0
    """Seconds. A survey holds a video's key frames in memory, at about 0.4 GB an hour."""


_PARAMETERS = VideoParameters()


def is_video(path: Path) -> bool:
    """Whether it is meant as one, by its name."""
    return path.suffix.lower() in VIDEO_ENDINGS and not path.is_dir()


def read_video(path: Path) -> Iterator[PendingFrame]:
    """The upright frames, stamped in seconds from the first. A damaged video is read up to the damage."""
    import av

    start = stamp = None
    try:
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as video:
            for frame in video.decode(_picture_stream(path, video)):
                if frame.time is None:
                    continue
                start = frame.time if start is None else start
                if stamp is None or frame.time - start >= stamp + _PARAMETERS.frame_interval:
                    stamp = frame.time - start
                    yield PendingFrame(stamp, Camera(), partial(_upright, frame))
    except (av.FFmpegError, OSError) as error:
        if stamp is None:
            raise InputError(f"{path} cannot be read as a video: {error.strerror}") from error
        log.warning("%s is damaged after %.1f s, and the rest is left out", path, stamp)
    if stamp is None:
        raise InputError(f"{path} is a video without frames")


def key_frames(path: Path, short_side: int) -> Iterator[Frame]:
    """The sharpest frame of each interval, stamped with the interval's middle. A hand shakes most others."""
    interval = _PARAMETERS.key_interval
    for number, frames in itertools.groupby(read_video(path), lambda frame: frame.stamp // interval):
        yield Frame(
            (number + 0.5) * interval, max((frame.load(short_side) for frame in frames), key=_sharpness)
        )


def _picture_stream(path: Path, video: av.container.InputContainer) -> av.VideoStream:
    if not video.streams.video:
        raise InputError(f"{path} holds no pictures")
    stream = video.streams.video[0]
    if stream.codec_context is None:
        raise InputError(f"{path} has a codec that FFmpeg cannot decode")
    if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
        raise InputError(f"{path} has frames of more than {MAX_PIXELS // 10**6} megapixels")
    if (video.duration or 0) / 1e6 > _PARAMETERS.longest:
        raise InputError(f"{path} lasts more than {_PARAMETERS.longest / 3600:g} hours: cut it into parts")
    stream.codec_context.thread_type = "AUTO"
    return stream


def _upright(frame: av.VideoFrame, short_side: int | None) -> Image:
    scale = min(1.0, short_side / min(frame.width, frame.height)) if short_side else 1.0
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)


def _sharpness(image: Image) -> float:
    """The variance of the Laplacian."""
    import cv2

    return float(cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_32F).var())
