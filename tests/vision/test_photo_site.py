"""From folders of photos to named rooms, through the commands."""

import csv
import dataclasses
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.errors import InputError, SiteError
from roomfix.core.readings import Frame
from roomfix.io.photos import read_photo
from roomfix.sim.photos import write_photos
from roomfix.site.site import Site
from roomfix.training.outliers import dead_leaves
from roomfix.vision.encoder import Encoder, Network
from roomfix.vision.features import unit
from roomfix.vision.rooms import RoomModel
from roomfix.vision.views import Views

CONFETTI = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def share_right(site, *folders):
    table = site.with_name("rooms.csv")
    assert main(["classify", str(site), *map(str, folders), "--out", str(table)]) == 0
    with table.open(encoding="utf-8") as file:
        return np.mean([row["room"] == Path(row["file"]).parent.name for row in csv.DictReader(file)])


def later(albums, site):
    return [albums / "later" / room for room in Site.open(site).rooms]


def test_other_photos_of_the_rooms_are_named(albums, photo_site):
    assert share_right(photo_site, *later(albums, photo_site)) >= 0.9


def test_a_narrower_darker_and_tinted_camera_is_served(albums, photo_site):
    recognizer, right = Site.open(photo_site).recognizer(), []
    for folder in later(albums, photo_site):
        for photo in folder.iterdir():
            image = read_photo(photo, 240).image[40:-10, 35:-35]
            tinted = (255 * (image / 255) ** 1.3 * [0.9, 0.8, 0.7]).astype(np.uint8)
            right.append(recognizer.see(Frame(0.0, tinted)).room == folder.name)
    assert np.mean(right) >= 0.8


def test_a_view_of_no_room_is_unknown_but_keeps_its_scores(photo_site):
    sighting = Site.open(photo_site).recognizer().see(Frame(3.0, CONFETTI))
    assert (sighting.stamp, sighting.room, sighting.confidence) == (3.0, "unknown", 0.0)
    assert sighting.scores.sum() == pytest.approx(1)


def test_a_useless_frame_says_nothing(albums, photo_site):
    recognizer = Site.open(photo_site).recognizer()
    image = read_photo(next(later(albums, photo_site)[0].iterdir()), 240).image
    for spoiled in (image // 40, np.full_like(image, 200), cv2.GaussianBlur(image, (0, 0), 9), image[:1, :1]):
        sighting = recognizer.see(Frame(0.0, spoiled))
        assert (sighting.room, len(sighting.scores)) == ("unknown", 0)


def test_the_report_lies_beside_the_site(photo_site):
    page = photo_site.with_name("site-survey.html").read_text(encoding="utf-8")
    for title in ("Rooms that get confused", "Where more photos are needed", "t-SNE", "Augmentation", "int8"):
        assert title in page
    assert {path.suffix for path in photo_site.iterdir()} == {".yaml", ".npz", ".onnx"}


def test_classifying_needs_neither_torch_nor_scikit_learn(albums, photo_site):
    program = (
        "import sys; sys.modules.update(torch=None, sklearn=None, timm=None, onnx=None);"
        "from roomfix.cli.main import main; sys.exit(main())"
    )
    room = later(albums, photo_site)[0]
    command = [sys.executable, "-c", program, "classify", str(photo_site), str(room)]
    assert f",{room.name}," in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_classify_names_and_skips_an_unreadable_photo(albums, photo_site, tmp_path, capsys):
    shutil.copy(next(later(albums, photo_site)[0].iterdir()), tmp_path / "good.jpg")
    (tmp_path / "bad.jpg").write_text("no picture")
    assert main(["classify", str(photo_site), str(tmp_path)]) == 0
    said = capsys.readouterr()
    assert "bad.jpg" in said.err and "good.jpg" in said.out and "bad.jpg" not in said.out
    assert main(["classify", str(photo_site), str(tmp_path / "bad.jpg")]) == 1
    assert main(["classify", str(photo_site), str(tmp_path), "--out", str(tmp_path / "good.jpg")]) == 1


def test_classify_gives_each_cause_of_unknown_its_own_remedy(albums, photo_site, tmp_path, capsys):
    shutil.copy(next(later(albums, photo_site)[0].iterdir()), tmp_path / "good.jpg")
    cv2.imwrite(str(tmp_path / "dark.png"), np.zeros((240, 320, 3), np.uint8))
    assert main(["classify", str(photo_site), str(tmp_path)]) == 0
    said = capsys.readouterr()
    assert len(said.out.splitlines()) == 3
    assert "1 of 2 pictures" in said.err and "blurred: 1" in said.err and "no surveyed room" not in said.err
    cv2.imwrite(str(tmp_path / "dark.png"), CONFETTI)
    assert main(["classify", str(photo_site), str(tmp_path)]) == 0
    said = capsys.readouterr()
    assert "no surveyed room: 1" in said.err and "blurred" not in said.err


def test_a_room_is_added_from_its_own_photos_alone(albums, photo_site, tmp_path):
    site = shutil.copytree(photo_site, tmp_path / "site")
    (added,) = (albums / "extra").iterdir()
    assert main(["survey", str(added), "--out", str(site), "--add"]) == 0
    before, after = Site.open(photo_site), Site.open(site)
    assert set(after.rooms) == {*before.rooms, added.name}
    assert after.files["encoder.model.onnx"]() == before.files["encoder.model.onnx"]()
    assert share_right(site, albums / "later" / added.name) >= 0.85
    assert share_right(site, *later(albums, photo_site)) >= 0.9


def test_a_refurnished_room_is_redone(flat, photo_site, tmp_path, capsys):
    site, room = shutil.copytree(photo_site, tmp_path / "site"), flat.rooms[1].name
    write_photos(tmp_path / "visit", flat.refurnished(room), 12)
    write_photos(tmp_path / "later", flat.refurnished(room), 8, seed=1)
    (tmp_path / "visit" / room / "broken.JPG").write_bytes(b"\xff\xd8\xff")
    assert main(["survey", str(tmp_path / "visit" / room), "--out", str(site), "--add"]) == 0
    assert "broken.JPG" in capsys.readouterr().err
    after = Site.open(site)
    assert (after.part(Views).rooms == after.rooms.index(room)).sum() == 12
    assert share_right(site, tmp_path / "later" / room) >= 0.85


@pytest.mark.parametrize(
    ("room", "options", "cause"),
    [
        ("unknown", [], 'called "unknown"'),
        ("hall", ["--backbone", "resnet49"], "no model called"),
        ("hall", ["--backbone-file", "absent.safetensors"], "does not exist"),
        ("hall", ["--device", "abacus"], "torch cannot use 'abacus'"),
        ("hall", ["--model", "scene-cnn"], "two rooms or more"),
        ("hall", ["--vit-size", "2"], "vit_size is a setting of the model vit"),
        ("hall", ["--model", "vit", "--backbone", "resnet18"], "a network of its own"),
        ("hall", ["--model", "heading", "--backbone", "vit_small_patch14_dinov2.lvd142m"], "is no CNN"),
    ],
)
def test_a_survey_that_cannot_work_says_why(albums, tmp_path, capsys, room, options, cause):
    shutil.copytree(next((albums / "extra").iterdir()), tmp_path / "photos" / room)
    assert main(["survey", str(tmp_path / "photos"), "--out", str(tmp_path / "site"), *options]) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


def test_one_photo_of_each_room_is_a_site(albums, tmp_path):
    for room in (albums / "survey").iterdir():
        (tmp_path / "photos" / room.name).mkdir(parents=True)
        shutil.copy(room / "001.jpg", tmp_path / "photos" / room.name)
    options = ["--backbone", "resnet18", "--image-side", "64", "--augmentation", "none"]
    assert main(["survey", str(tmp_path / "photos"), "--out", str(tmp_path / "site"), *options]) == 0
    assert share_right(tmp_path / "site", tmp_path / "photos") == 1


MODELS = {
    "heading": "--epochs 10 --copies 4 --image-side 128",
    "vit": "--epochs 2 --copies 3 --image-side 96 --precision int8",
    "scene-cnn": "--epochs 12 --copies 4 --image-side 96",
}


def check_outlier_exposure(site):
    """Even a few epochs set new outliers apart from the rooms, along the direction that `unknown` tests."""
    encoder, random = Encoder(site.part(Network)), np.random.default_rng(1)
    outliers = [encoder(encoder.transform.fit(dead_leaves(160, 120, random))).summary for _ in range(20)]
    rooms = site.part(Views).features.summary[:, 0].astype(np.float32)
    slopes = site.part(RoomModel).outlier_test.slopes
    assert np.median(unit(np.array(outliers)) @ slopes) > np.quantile(unit(rooms) @ slopes, 0.9)


@pytest.mark.parametrize("model", MODELS)
def test_each_model_names_rooms_and_learns_one_more(albums, tmp_path, model):
    site, (added,) = tmp_path / "site", (albums / "extra").iterdir()
    options = ["--out", str(site), "--model", model]
    assert main(["survey", str(albums / "survey"), *options, *MODELS[model].split()]) == 0
    assert share_right(site, *later(albums, site)) >= 0.85
    assert Site.open(site).recognizer().code_size < 29_000
    assert main(["survey", str(added), "--out", str(site), "--add"]) == 0
    assert share_right(site, albums / "later" / added.name) >= 0.75
    assert share_right(site, *later(albums, site)) >= 0.8
    if model == "scene-cnn":
        check_outlier_exposure(Site.open(site))


def test_a_site_keeps_its_model(albums, photo_site, capsys):
    assert main(["survey", str(albums / "extra"), "--out", str(photo_site), "--add", "--model", "vit"]) == 1
    assert "keeps its model, svm" in capsys.readouterr().err


def test_features_that_are_not_this_networks_are_refused(albums, photo_site):
    recognizer = Site.open(photo_site).recognizer()
    room = later(albums, photo_site)[0]
    glimpse = recognizer.glimpse(read_photo(room / "001.jpg", 240))
    assert recognizer.judge(glimpse).room == room.name
    for code, cause in [(glimpse.code[:-2], "bytes"), (b"\xff\xff" + glimpse.code[2:], "not finite")]:
        with pytest.raises(InputError, match=cause):
            recognizer.judge(dataclasses.replace(glimpse, code=code))


def test_a_room_deleted_from_the_manifest_is_noticed(photo_site, tmp_path):
    site = shutil.copytree(photo_site, tmp_path / "site")
    manifest = site / "site.yaml"
    manifest.write_text(manifest.read_text().replace(f"- {Site.open(site).rooms[0]}\n", "", 1))
    with pytest.raises(SiteError, match="lists 2 rooms, but 3 were surveyed"):
        Site.open(site).recognizer()


def test_where_kinds_tell_the_rooms_a_second_network_is_tried(albums, tmp_path, capsys):
    """Two kinds of view, upright and overturned, which both show every place. One is misfiled."""
    for number, photo in enumerate(sorted((albums / "survey").glob("*/*.jpg"))):
        kind, image = tmp_path / "photos" / ("upright", "overturned")[number % 2], cv2.imread(str(photo))
        kind.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(kind / f"{number:02}.jpg"), image[::-1] if number % 2 or number == 20 else image)
    options = ["--copies", "2", "--image-side", "128", "--precision", "float", "--verbose"]
    assert main(["survey", str(tmp_path / "photos"), "--out", str(tmp_path / "site"), *options]) == 0
    said = capsys.readouterr().out
    assert "resnet50" in said and "dinov2" in said and "validated better" in said
    assert share_right(tmp_path / "site", tmp_path / "photos") >= 0.9
