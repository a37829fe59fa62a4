"""Heading-driven CNNs: the cut, the choice of tails, and what the compass gives."""

import csv
import dataclasses
import math
import shutil

import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from roomfix.cli.main import main
from roomfix.core.readings import Frame, Imu, MagneticField, PendingFrame, RoomLabel
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.photos import read_photo
from roomfix.io.recording import read_readings
from roomfix.io.tables.rooms import read_rooms
from roomfix.site.site import Site
from roomfix.training.trunk import Trunk
from roomfix.vision.features import Features
from roomfix.vision.glimpse import CODE_BUDGET, CodeReader, as_code
from roomfix.vision.tails import HeadingFusion, TailClassifier, Tails, fused, in_range

QUICK = ["--model", "heading", "--copies", "3", "--image-side", "96", "--precision", "int8"]
headings = st.floats(-10, 10)
fusions = st.builds(HeadingFusion, st.booleans(), st.floats(0, 45))


def heading_of(bearing):
    return math.radians(90 - bearing)


@pytest.mark.parametrize(
    ("fusion", "bearing", "north_east_south_west"),
    [
        (HeadingFusion(), 0, [1, 0, 0, 0]),
        (HeadingFusion(), 30, [2 / 3, 1 / 3, 0, 0]),
        (HeadingFusion(), 180, [0, 0, 1, 0]),
        (HeadingFusion(), 337.5, [0.75, 0, 0, 0.25]),
        (HeadingFusion(dead_band=30), 115, [0, 1, 0, 0]),
        (HeadingFusion(dead_band=30), 130, [0, 2 / 3, 1 / 3, 0]),
        (HeadingFusion(dead_band=45), 45, [0.5, 0.5, 0, 0]),
        (HeadingFusion(dead_band=45), 46, [0, 1, 0, 0]),
        (HeadingFusion(cosine=True), 240, [0, 0, 0.5, 0.5]),
    ],
)
def test_shares_follow_the_papers_equations(fusion, bearing, north_east_south_west):
    assert fusion.shares(heading_of(bearing)) == pytest.approx(north_east_south_west, abs=1e-6)


@given(fusions, headings)
def test_at_most_two_tails_run_and_the_heading_is_in_their_range(fusion, heading):
    asked, shares = [], fusion.shares(heading)
    answer = fused(shares, lambda tail: asked.append(tail) or np.eye(4)[tail])
    assert answer == pytest.approx(shares) and answer.sum() == pytest.approx(1)
    assert len(asked) <= 2 and in_range(np.array([heading]))[shares > 1e-9].all()


@given(st.integers(0, 2**32), st.booleans())
def test_a_code_keeps_features_to_three_digits(seed, trunk):
    random = np.random.default_rng(seed)
    stages = (random.normal(0, 30, random.integers(1, 7, 3)).astype(np.float32) for _ in range(3))
    features = Features.of(*stages, trunk)
    for read, written in zip(CodeReader(features)(as_code(features)).parts, features.parts, strict=True):
        assert read.shape == written.shape and np.allclose(read, written, rtol=1e-3, atol=1e-4)


def test_mobilenet_is_cut_where_the_paper_cuts_it():
    trunk, image = Trunk("mobilenetv2_100.ra_in1k", None, 1.0, 224), torch.randn(1, 3, 224, 224)
    cut = trunk(image)[-1]
    assert cut.shape == (1, 160, 7, 7)
    assert round(4 * sum(map(torch.numel, trunk.tail.parameters())) / 2**20, 1) == 3.4


@pytest.mark.parametrize("name", ["resnet50", "convnext_atto", "efficientnet_b0", "densenet121"])
def test_other_cnns_are_cut_without_loss_and_their_code_fits_the_budget(tmp_path, name):
    original = timm.create_model(name, num_classes=0).eval()
    torch.save(timm.create_model(name).state_dict() | original.state_dict(), tmp_path / "weights.pth")
    trunk = Trunk(name, tmp_path / "weights.pth", 4 / 3, 208)
    pixels = np.random.default_rng(0).integers(
        0, 256, (trunk.transform.height, trunk.transform.width, 3), np.uint8
    )
    scaled = (pixels / 255 - original.pretrained_cfg["mean"]) / original.pretrained_cfg["std"]
    with torch.no_grad():
        image = torch.from_numpy(trunk.transform.as_input(pixels))
        ours = trunk.tail(trunk.body(image)[-1])
        wanted = original.forward_features(torch.tensor(scaled).permute(2, 0, 1)[None].float())
        features = Features.of(*(stage[0].numpy() for stage in trunk(image)), trunk=True)
    assert (ours - wanted).norm() < 0.05 * wanted.norm()
    assert len(as_code(features)) <= CODE_BUDGET


def test_the_compass_tells_twin_rooms_apart(albums, tmp_path):
    """The twin holds the same pictures, each said to look the other way."""
    room = next((albums / "survey").iterdir())
    shutil.copytree(room, tmp_path / "photos" / "room")
    (tmp_path / "photos" / "twin").mkdir()
    for path in room.iterdir():
        photo = Image.open(path)
        exif = photo.getexif()
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSImgDirection] = (
            270 - math.degrees(read_photo(path, 64).heading)
        ) % 360
        photo.save(tmp_path / "photos" / "twin" / path.name, exif=exif)
    assert main(["survey", str(tmp_path / "photos"), "--out", str(tmp_path / "site"), *QUICK]) == 0
    table = tmp_path / "rooms.csv"
    assert main(["classify", str(tmp_path / "site"), str(tmp_path / "photos"), "--out", str(table)]) == 0
    with table.open(encoding="utf-8") as file:
        assert np.mean([f"/{row['room']}/" in row["file"] for row in csv.DictReader(file)]) >= 0.85
    blind = dataclasses.replace(read_photo(room / "001.jpg", 96), heading=None)
    assert Site.open(tmp_path / "site").recognizer().see(blind).scores == pytest.approx([0.5, 0.5], abs=0.3)


def test_a_room_seen_from_one_side_is_not_ruled_out_from_the_others(albums, tmp_path):
    photos = shutil.copytree(albums / "survey", tmp_path / "photos")
    room = next(photos.iterdir())
    for path in sorted(room.iterdir())[3:]:
        path.unlink()
    assert (
        main(
            [
                "survey",
                str(photos),
                "--out",
                str(tmp_path / "site"),
                *QUICK,
                "--epochs",
                "20",
                "--separate-tails",
            ]
        )
        == 0
    )
    recognizer, frame = Site.open(tmp_path / "site").recognizer(), read_photo(room / "002.jpg", 96)
    turned = Frame(0.0, frame.image, heading=frame.heading + math.pi)
    assert recognizer.rooms[recognizer.see(turned).scores.argmax()] == room.name


def test_rooms_that_are_redone_without_headings_keep_no_old_tail(albums, tmp_path, capsys):
    site, blind = tmp_path / "site", shutil.copytree(albums / "survey", tmp_path / "blind")
    for path in blind.glob("*/*.jpg"):
        Image.fromarray(read_photo(path, 96).image).save(path)
    assert main(["survey", str(albums / "survey"), "--out", str(site), *QUICK, "--epochs", "1"]) == 0
    add = ["survey", str(blind), "--out", str(site), "--add"]
    assert main([*add, "--device", "abacus"]) == 1 and "cannot use" in capsys.readouterr().err
    assert main([*add, "--heading-fusion", "cosine"]) == 0
    tails = Site.open(site).part(Tails)
    assert len(tails.models) == len(list(site.glob("tails.*.onnx"))) == 1 and tails.fusion.cosine


def test_a_drive_teaches_the_tails_by_its_magnetometer(sample_bags, tmp_path):
    site, run = tmp_path / "site", sample_bags / "run"
    assert main(["survey", str(sample_bags / "survey"), "--out", str(site), *QUICK, "--epochs", "6"]) == 0
    assert TailClassifier(Site.open(site).part(Tails)).uses_compass
    recognizer, room, right = Site.open(site).recognizer(), None, []
    for reading in read_readings(run, RobotSettings(), {Imu, MagneticField, PendingFrame, RoomLabel}):
        if isinstance(reading, RoomLabel):
            room = reading.room
        elif not isinstance(reading, PendingFrame):
            recognizer.feed(reading)
        elif (glimpse := recognizer.glimpse(reading.decode())).heading is not None:
            right.append(recognizer.judge(glimpse).room == room)
    assert len(right) > 130 and np.mean(right) > 0.75
    assert main(["localize", str(site), str(run), "--out", str(tmp_path)]) == 0
    assert read_rooms(tmp_path / "run.rooms.csv")[-1].room == room
