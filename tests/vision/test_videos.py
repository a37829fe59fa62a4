"""Videos as phones record them, from the file to a site and its answers."""

import csv
import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.errors import InputError
from roomfix.io.photos import read_photo, rooms_of_videos
from roomfix.io.videos import key_frames, read_video
from roomfix.site.site import Site
from roomfix.vision.views import Views


def write_video(path, images, stamps, codec="libx264", rotation=0):
    """`images` are upright. They are stored turned, as a phone's sensor sees them."""
    stored = [np.ascontiguousarray(np.rot90(image, -rotation // 90)) for image in images]
    options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(str(path), "w") as video:
        stream = video.add_stream(codec, 30, options)
        stream.codec_context.height, stream.codec_context.width = stored[0].shape[:2]
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        stream.codec_context.pix_fmt = "yuv420p10le" if codec == "libx265" else "yuv420p"
        stream.set_display_rotation(rotation)
        for image, stamp in zip(stored, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts = round(1000 * stamp)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def film(path, *folders):
    """Shows each photo of the folders for half a second."""
    images = [read_photo(photo, 120).image for folder in folders for photo in sorted(folder.iterdir())]
    return write_video(path, images, 0.5 * np.arange(len(images)))


def rows(table):
    with table.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "codec", "rotation"),
    [
        ("a.MP4", "libx264", -90),
        ("a.mov", "libx265", 90),
        ("a.mkv", "libx264", 180),
        ("a.webm", "libvpx-vp9", 0),
    ],
)
def test_a_portrait_video_of_variable_rate_is_upright_and_on_time(tmp_path, name, codec, rotation):
    image = np.full((128, 96, 3), 40, np.uint8)
    image[:64, :48] = (220, 120, 40)
    stamps = [5.0, 5.03, 5.1, 5.4, 6.7]
    frames = list(read_video(write_video(tmp_path / name, [image] * 5, stamps, codec, rotation)))
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.4, 1.7], abs=0.002)
    read = frames[-1].decode(48).image
    assert read.shape == (64, 48, 3)
    assert np.allclose(read[[4, 4, -4], [4, -4, 4]], [[220, 120, 40], [40] * 3, [40] * 3], atol=12)


def test_the_sharpest_frame_is_the_key_frame(tmp_path):
    sharp = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    shaken = cv2.blur(sharp, (15, 1))
    video = write_video(tmp_path / "a.mp4", [shaken, shaken, sharp, shaken], [0, 0.1, 0.2, 0.3])
    (frame,) = key_frames(video, 96)
    assert cv2.norm(frame.image, sharp) < cv2.norm(frame.image, shaken)


@pytest.mark.parametrize("content", [b"", b"no video", b"ffconcat version 1.0\nfile other.mp4\n"])
def test_a_file_that_is_no_video_is_named(tmp_path, content):
    write_video(tmp_path / "other.mp4", [np.zeros((32, 32, 3), np.uint8)], [0])
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mp4 cannot be read as a video"):
        next(read_video(tmp_path / "a.mp4"))


def test_a_video_past_the_limit_is_refused(tmp_path):
    video = write_video(tmp_path / "a.mkv", [np.zeros((32, 32, 3), np.uint8)] * 2, [0, 4 * 3600])
    with pytest.raises(InputError, match="more than 3 hours"):
        next(read_video(video))


def test_a_video_shows_the_room_of_its_folder_or_its_name(tmp_path):
    rooms = {"attic.mp4": "attic", "hall/IMG_0001.MOV": "hall", "IMG_0002.MOV": ""}
    (tmp_path / "hall").mkdir()
    for name in [*rooms, "hall/IMG_0003.MOV", "hall/IMG_0003.HEIC"]:
        (tmp_path / name).touch()
    assert rooms_of_videos(tmp_path) == {tmp_path / name: room for name, room in rooms.items()}
    assert rooms_of_videos(tmp_path / "hall") == {tmp_path / "hall/IMG_0001.MOV": "hall"}
    assert rooms_of_videos(tmp_path / "attic.mp4") == {tmp_path / "attic.mp4": "attic"}


def test_a_walk_is_surveyed_and_another_is_classified_and_localized(albums, tmp_path, capsys):
    first, second = sorted((albums / "survey").iterdir())[:2]
    walk, site, table = film(tmp_path / "IMG_0001.mov", first, second), tmp_path / "site", tmp_path / "t.csv"
    quick = ["--out", str(site), "--backbone=resnet18", "--copies=2", "--image-side=96", "--precision=float"]
    assert main(["survey", str(walk), *quick]) == 1
    assert "names no room" in capsys.readouterr().err
    table.write_text(f"time,room\n0:00,{first.name}\n0:07,{second.name}\n")
    assert main(["survey", str(walk), "--rooms", str(table), *quick]) == 0

    later = film(tmp_path / "later.mp4", albums / "later" / first.name, albums / "later" / second.name)
    assert main(["classify", str(site), str(later), "--out", str(tmp_path / "frames.csv")]) == 0
    named = rows(tmp_path / "frames.csv")
    assert named[1]["file"].endswith("later.mp4#t=0.75")
    truth = np.repeat([first.name, second.name], 8)
    assert np.mean([row["room"] for row in named] == truth) > 0.8
    assert main(["localize", str(site), str(later), "--out", str(tmp_path / "out")]) == 0
    assert np.mean([row["room"] for row in rows(tmp_path / "out" / "later.rooms.csv")] == truth) > 0.7

    assert main(["classify", str(site), str(later), "--out", str(walk), "--replace"]) == 1
    assert "is a recording" in capsys.readouterr().err
    assert main(["survey", str(later), *quick]) == 1
    assert "IMG_0001.mov" in capsys.readouterr().err


def test_each_clip_adds_or_redoes_its_room(albums, photo_site, tmp_path):
    site, clips = shutil.copytree(photo_site, tmp_path / "site"), tmp_path / "clips"
    clips.mkdir()
    names = [next((albums / "extra").iterdir()).name, Site.open(site).rooms[0]]
    for name in names:
        film(clips / f"{name}.mp4", albums / "later" / name)
    assert main(["survey", str(clips), "--out", str(site), "--add"]) == 0
    after = Site.open(site)
    assert [(after.part(Views).rooms == after.rooms.index(name)).sum() for name in names] == [8, 8]
