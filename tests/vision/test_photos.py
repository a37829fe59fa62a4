"""Photos as people have them."""

import math

import numpy as np
import pytest
from PIL import ExifTags, Image

from roomfix.core.errors import InputError
from roomfix.io.photos import find_photos, photos_by_room, read_photo


def picture(width=64, height=48):
    """Bright in its top left quarter."""
    pixels = np.full((height, width, 3), 40, np.uint8)
    pixels[: height // 2, : width // 2] = 220
    return Image.fromarray(pixels)


def assert_upright(image):
    assert image.shape[1] / image.shape[0] == pytest.approx(4 / 3, abs=0.01)
    assert np.allclose(image[[4, 4, -4], [4, -4, 4]], [[220], [40], [40]], atol=8)


@pytest.mark.parametrize("name", ["a.JPG", "a.jpeg", "a.png", "a.WebP", "a.HEIC", "a.tif"])
def test_a_photo_taken_sideways_is_turned_upright(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    picture().transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif.tobytes())
    (found,) = find_photos(tmp_path)
    assert_upright(read_photo(found, 48).image)


@pytest.mark.parametrize("mode", ["L", "LA", "RGBA", "P", "CMYK", "I;16"])
def test_every_colour_mode_becomes_rgb(tmp_path, mode):
    grey = np.asarray(picture().convert("L"))
    saved = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    saved.save(tmp_path / "a.tif")
    assert_upright(read_photo(tmp_path / "a.tif", 48).image)


def test_48_megapixels_are_shrunk_while_decoding(tmp_path):
    picture(8000, 6000).save(tmp_path / "a.jpg")
    image = read_photo(tmp_path / "a.jpg", 160).image
    assert 160 <= image.shape[0] < 640
    assert_upright(image)


def test_a_picture_past_the_limit_is_refused(tmp_path):
    Image.new("1", (9200, 9200)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="megapixels"):
        read_photo(tmp_path / "a.png", 160)


@pytest.mark.parametrize(("bearing", "heading"), [(0.0, 90), (90.0, 0), (225.0, -135)])
def test_the_compass_tag_becomes_a_ros_yaw(tmp_path, bearing, heading):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSImgDirection: bearing}
    picture().save(tmp_path / "a.jpg", exif=exif)
    assert read_photo(tmp_path / "a.jpg", 48).heading == pytest.approx(math.radians(heading))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.heic"])
@pytest.mark.parametrize("kept", [0, 0.05, 0.6])
def test_a_damaged_file_is_named(tmp_path, name, kept):
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)).save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=name):
        read_photo(tmp_path / name, 48)


def test_rooms_are_the_subfolders_whatever_else_lies_around(tmp_path, caplog):
    wanted = ["Salle a\u0300 manger/2.jpg", "Salle a\u0300 manger/10.JPG", "hall/phone/1.png"]
    strays = ["hall/Thumbs.db", "hall/._1.jpg", "__MACOSX/hall/1.jpg", "plan.png", "attic/notes.txt"]
    for name in wanted + strays:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "hall" / "loop").symlink_to(tmp_path)
    assert photos_by_room(tmp_path) == {
        "Salle \u00e0 manger": [tmp_path / name for name in wanted[:2]],
        "hall": [tmp_path / wanted[2]],
    }
    assert "attic" in caplog.text and "outside" in caplog.text
    with pytest.raises(InputError, match="no photos"):
        photos_by_room(tmp_path / "attic")
