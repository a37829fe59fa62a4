"""Room labels that `survey --update` is given on ground that the site already has."""

import shutil

import numpy as np
import pytest
from releases import BAGS, KEPT, restore
from trees import contents, roomfix

from roomfix.io.runs import read_run
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.sim import layouts
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.vision.views import Views

FLAT = layouts.flat()
BLIND = ("--image-topic", "none")


def update(site, *options):
    return roomfix("survey", BAGS / "survey", "--update", "--out", site, *options)


def table(path, **renamed):
    """The sample survey's labels, with some rooms under other names."""
    labels = read_run(BAGS / "survey").rooms
    rows = [f"{label.stamp - START:.2f},{renamed.get(label.room, label.room)}" for label in labels]
    path.write_text("\n".join(["time,room", *rows]))
    return "--rooms", path


def names_in(room, site, positions, numbers):
    """The site's name for each of the positions that truly lie in `room`."""
    inside = [FLAT.room_at(x, y, 0).name == room for x, y in positions]
    return np.array([*site.rooms, ""])[numbers[inside]]


def ground_names(room, path):
    site = Site.open(path)
    return names_in(room, site, site.part(SurveyTrajectory).positions, site.part(SurveyTrajectory).rooms)


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    site = tmp_path_factory.mktemp("surveyed") / "site"
    assert roomfix("survey", BAGS / "survey", "--out", site, *BLIND) == 0
    return site


@pytest.fixture
def site(surveyed, tmp_path):
    return shutil.copytree(surveyed, tmp_path / "site")


def test_labels_name_ground_that_was_surveyed_without_any(tmp_path):
    site = tmp_path / "site"
    assert roomfix("survey", BAGS / "survey", "--out", site, *BLIND, "--room-label-topic", "none") == 0
    assert update(site, *BLIND) == 0
    for room in FLAT.rooms:
        assert np.mean(ground_names(room.name, site) == room.name) > 0.9


def test_a_label_that_contradicts_the_site_is_used_only_when_asked(site, tmp_path, capsys):
    rooms, before, kitchen = (
        table(tmp_path / "rooms.csv", office="studio"),
        contents(site),
        ground_names("kitchen", site),
    )
    assert update(site, *BLIND, *rooms) == 1
    said = capsys.readouterr().err
    assert all(words in said for words in ("labelled studio", "has office", "--replace"))
    assert contents(site) == before

    assert update(site, *BLIND, *rooms, "--replace") == 0
    assert np.mean(ground_names("office", site) == "studio") > 0.9
    assert np.array_equal(ground_names("kitchen", site)[: len(kitchen)], kitchen)


def test_rooms_that_the_user_merged_take_the_labels_that_they_had(site):
    (site / "site.yaml").write_text((site / "site.yaml").read_text().replace("- office", "- kitchen"))
    assert update(site, *BLIND) == 0
    assert np.mean(ground_names("office", site) == "kitchen") > 0.9


def test_a_forgotten_label_renames_nothing(site, tmp_path, capsys):
    (tmp_path / "rooms.csv").write_text("time,room\n0,kitchen\n")
    before = contents(site)
    assert update(site, *BLIND, "--rooms", tmp_path / "rooms.csv") == 1
    assert "labelled kitchen" in capsys.readouterr().err
    assert contents(site) == before


def test_the_camera_learns_a_new_name_also_for_the_views_that_it_had(tmp_path, capsys):
    path = restore(KEPT / "0.1.0.zip", tmp_path) / "site"
    rooms = table(tmp_path / "rooms.csv", office="studio")
    assert update(path, *BLIND, *rooms, "--replace") == 1
    assert "no pictures to teach it studio" in capsys.readouterr().err

    # With so few new views, most of the old ones stay.
    assert update(path, *rooms, "--replace", "--most-views", 10) == 0
    site = Site.open(path)
    views = site.part(Views)
    assert (views.drives == 0).sum() > 30
    assert np.mean(names_in("office", site, views.poses[:, :2], views.rooms) == "studio") > 0.9
    assert roomfix("localize", path, BAGS / "survey", "--out", tmp_path / "out") == 0
    said = [label.room for label in read_run(tmp_path / "out" / "survey.tum").rooms]
    assert said.count("studio") > 10 * said.count("office")
