"""Pictures from Image and CompressedImage messages."""

from __future__ import annotations

import io
from types import SimpleNamespace
from typing import Any

import numpy as np

from roomfix.core.arrays import Image
from roomfix.core.errors import InputError
from roomfix.io.messages.fields import Message

MAX_PIXELS = 40_000_000

_DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1")
_UNNAMED = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}
_PLANAR = ("nv12", "nv21")
EMPTY_PICTURES = (
    "the compressed pictures are empty, as camera_ros sends them when its format is NV21",
    "start the camera with format:=RGB888, or use its raw topic",
)
"""The cause and the remedy."""


def is_empty(message: Message) -> bool:
    return hasattr(message, "format") and not len(message.data)


def encoding_of(message: Message) -> str:
    stated: str = message.format if hasattr(message, "format") else message.encoding
    return stated.partition(";")[0].strip().lower()


def check_not_depth(message: Message) -> None:
    if encoding_of(message) in _DEPTH:
        raise InputError(f"{encoding_of(message).upper()} is a depth image, not a camera's picture")


def decode_image(message: Message, short_side: int | None = None) -> Image:
    """RGB, or InputError. A JPEG may be shrunk as far as `short_side`."""
    check_not_depth(message)
    return _unpack(message, short_side) if hasattr(message, "format") else _convert(message)


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise InputError(f"an image of {width} x {height} is empty or over {MAX_PIXELS // 10**6} megapixels")


def _unpack(message: Message, short_side: int | None) -> Image:
    # Pillow tells the size before decoding and refuses a torn JPEG, which OpenCV may fill up with grey.
    import PIL.Image

    try:
        with PIL.Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG", "TIFF", "WEBP")) as picture:
            _check_size(*picture.size)
            if encoding_of(message).startswith("bayer") and picture.mode == "L":
                return _to_rgb(np.asarray(picture), encoding_of(message))
            if picture.mode.startswith("I"):
                return _to_rgb(np.asarray(picture).astype(np.uint16), "mono16")
            if short_side:
                picture.draft("RGB", (short_side, short_side))
            return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(
            f"a compressed image ({message.format}) is torn, too large or no JPEG or PNG"
        ) from error


def _convert(message: Message) -> Image:
    from rosbags.image import image_to_cvimage
    from rosbags.image.image import ENCODINGMAP

    _check_size(message.width, message.height)
    encoding = _UNNAMED.get(encoding_of(message), encoding_of(message))
    if encoding not in ENCODINGMAP:
        raise InputError(f"the image encoding {message.encoding!r} is not supported")
    bits, _, _, channels = ENCODINGMAP[encoding]
    data, row = np.frombuffer(message.data, np.uint8), message.width * channels * bits // 8
    step, rows = message.step or row, message.height
    if encoding in _PLANAR:
        rows = rows * 3 // 2  # The colour plane follows the rows that `height` counts.
    if step < row or len(data) < rows * step:
        raise InputError(f"an image holds too few bytes for {message.width} x {message.height} {encoding}")
    # rosbags-image ignores `step`, and would shear padded rows.
    tight = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row])
    cut: Any = SimpleNamespace(
        encoding=encoding,
        height=rows,
        width=message.width,
        data=tight,
        is_bigendian=bool(message.is_bigendian),
    )
    return _to_rgb(image_to_cvimage(cut), encoding)


def _to_rgb(pixels: Any, encoding: str) -> Image:
    import cv2
    from rosbags.image.image import ImageError, convert_color

    if pixels.dtype == np.uint16:
        # Cameras of 10 and 12 bits leave the high bits empty, which would read as black.
        bits = next(bits for bits in (10, 12, 16) if pixels.max() < 1 << bits)
        pixels, encoding = (pixels >> bits - 8).astype(np.uint8), encoding.replace("16", "8")
    try:
        return np.asarray(convert_color(pixels, encoding, "rgb8"), np.uint8)
    except (ImageError, cv2.error) as error:
        raise InputError(f"{encoding} does not fit an image of {pixels.shape[1]} x {len(pixels)}") from error
