from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from roomfix.core.errors import InputError
from roomfix.io.messages.images import decode_image
from roomfix.io.roles import Role
from roomfix.io.validation.intake import Intake

ROWS, COLUMNS = np.mgrid[:48, :64]
PICTURE = np.dstack([200 - COLUMNS, 60 + 2 * ROWS, 30 + COLUMNS]).astype(np.uint8)
GREY = PICTURE[..., 0]


def mosaic(pattern):
    channel = np.array(["rgb".index(letter) for letter in pattern]).reshape(2, 2)
    return PICTURE[ROWS, COLUMNS, channel[ROWS % 2, COLUMNS % 2]]


def semi_planar(code):
    planar = cv2.cvtColor(PICTURE, code)
    return np.vstack([planar[:48], planar[48:].reshape(2, -1).T.reshape(24, 64)])


PIXELS = {
    "rgb8": PICTURE,
    "bgr8": PICTURE[..., ::-1],
    "8UC3": PICTURE[..., ::-1],
    "rgba8": np.dstack([PICTURE, GREY]),
    "bgra8": np.dstack([PICTURE[..., ::-1], GREY]),
    "rgb16": PICTURE.astype("<u2") * 257,
    **dict.fromkeys(["yuv422", "uyvy"], cv2.cvtColor(PICTURE, cv2.COLOR_RGB2YUV_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], cv2.cvtColor(PICTURE, cv2.COLOR_RGB2YUV_YUY2)),
    "nv12": semi_planar(cv2.COLOR_RGB2YUV_I420),
    "nv21": semi_planar(cv2.COLOR_RGB2YUV_YV12),
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": mosaic("rggb").astype("<u2") * 257,
    "mono8": GREY,
    "mono16": GREY.astype("<u2") * 257,
}


def raw(encoding, pixels, padding=0, **changes):
    rows = np.pad(
        np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding))
    )
    fields = {"height": 48, "width": 64, "step": rows.shape[1], "is_bigendian": 0, "data": rows.ravel()}
    return SimpleNamespace(encoding=encoding, **fields | changes)


def compressed(pixels, ending, stated):
    return SimpleNamespace(format=stated, data=cv2.imencode(ending, pixels)[1].ravel())


def assert_shows(message, wanted):
    found = decode_image(message)
    assert (found.shape, found.dtype) == (PICTURE.shape, np.uint8)
    assert np.abs(found.astype(int) - np.atleast_3d(wanted)).mean() < 2


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize("encoding", PIXELS)
def test_each_encoding_gives_the_picture(encoding, padding):
    assert_shows(raw(encoding, PIXELS[encoding], padding), GREY if "mono" in encoding else PICTURE)


def test_twelve_bits_in_big_endian_words():
    assert_shows(raw("mono16", (GREY.astype(int) * 16).astype(">u2"), is_bigendian=1), GREY)


def test_compressed_pictures():
    assert_shows(compressed(PICTURE[..., ::-1], ".jpg", "jpg"), PICTURE)
    assert_shows(compressed(GREY, ".jpg", "mono8; jpeg compressed "), GREY)
    assert_shows(compressed(PIXELS["mono16"], ".png", "mono16; png compressed "), GREY)
    assert_shows(compressed(mosaic("grbg"), ".png", "bayer_grbg8; png compressed "), PICTURE)


def test_a_jpeg_shrinks_no_further_than_asked():
    assert decode_image(compressed(PICTURE, ".jpg", "jpeg"), short_side=13).shape == (24, 32, 3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw("16UC1", PIXELS["mono16"]), "16UC1 is a depth image"),
        (compressed(PIXELS["mono16"], ".png", "16UC1; png compressed "), "16UC1 is a depth image"),
        (raw("h264", GREY), "'h264' is not supported"),
        (raw("rgb8", GREY), "too few bytes"),
        (raw("mono8", GREY, width=10**5, height=10**5), "over 40 megapixels"),
        (raw("mono8", GREY, height=0), "empty"),
        (SimpleNamespace(format="jpeg", data=b""), "no JPEG or PNG"),
    ],
)
def test_what_is_no_picture_is_refused_by_name(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(message)


def test_a_torn_jpeg_is_one_dropped_frame(make):
    message, whole = make.image(0, encoding="jpeg"), compressed(PICTURE, ".jpg", "jpeg").data
    message.data = whole[:-100]
    intake = Intake()
    (pending,) = intake.take(Role.IMAGE, message, make.START)
    with pytest.raises(InputError, match="torn"):
        pending.decode()
    assert intake.dropped[Role.IMAGE] == 1
