"""`survey --update` after one room's furniture has changed."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.magnetic.field_map import FieldMap
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WHEELED, MagnetometerModel
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.vision.views import Views

BLIND = replace(WHEELED, camera=None)
BEFORE = layouts.flat(6, seed=1)
AFTER = BEFORE.refurnished("office")


def survey(recording, site, *options):
    bag = site.with_name(f"bag-{len(list(site.parent.iterdir()))}")
    write_bag(bag, recording)
    return main(["survey", str(bag), "--out", str(site), *options])


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    old = tmp_path_factory.mktemp("update") / "old"
    assert survey(Recording(BEFORE, routes.survey(BEFORE), BLIND), old) == 0
    manifest = old / "site.yaml"
    manifest.write_text(manifest.read_text().replace("- office", "- Büro"), encoding="utf-8")
    (old / "notes.txt").write_text("mine")
    new = shutil.copytree(old, old.with_name("new"))
    other_iron = replace(BLIND, magnetometer=MagnetometerModel(hard_iron=(2e-6, -1e-6, 3e-6)))
    visit = Recording(AFTER, routes.survey(AFTER, rooms=["kitchen", "office"]), other_iron, seed=5)
    assert survey(visit, new, "--update") == 0
    return SimpleNamespace(
        old=Site.open(old), new=Site.open(new), visited=visit.truth.poses_at(visit.times(2))[:, :2]
    )


def error_in_the_office(site):
    run = Recording(AFTER, routes.wander(AFTER, 110, seed=1, start="kitchen"), BLIND, seed=9)
    errors = [
        each.fix.pose.distance_to(run.truth.pose_at(each.stamp)) if each.fix else 5.0
        for each in Replay(site).of_readings(run.readings(SENSORS))
        if each.stamp > START + 30 and run.truth.room_at(each.stamp) == "office"
    ]
    return np.mean(errors)


def test_the_error_in_the_changed_room_is_restored(sites):
    assert error_in_the_office(sites.new) < min(0.12, error_in_the_office(sites.old) / 2)


def test_the_field_stays_as_it_was_where_the_drive_did_not_go(sites):
    old, new = sites.old.part(FieldMap), sites.new.part(FieldMap)
    points = np.random.default_rng(0).uniform(-2, 14, (3000, 2))
    apart = np.linalg.norm(points[:, None] - sites.visited, axis=-1).min(axis=1)
    change = np.abs(new.grid.interpolate(*points.T, 0) - old.grid.interpolate(*points.T, 0)).max(axis=1)
    assert change[apart > 1.4 * old.correlation_length].max() < 1e-4
    assert change[apart < 0.3].max() > 3


def test_names_and_the_users_files_stay(sites):
    old, new = sites.old.part(SurveyTrajectory), sites.new.part(SurveyTrajectory)
    assert sites.new.rooms == sites.old.rooms
    assert "Büro" in sites.new.rooms
    assert (sites.new.path / "notes.txt").read_text() == "mine"
    assert np.array_equal(new.positions[: len(old.rooms)], old.positions)
    assert np.array_equal(new.rooms[: len(old.rooms)], old.rooms)
    assert sites.new.files["survey.tum"]().startswith(sites.old.files["survey.tum"]())


def test_a_drive_through_another_building_changes_nothing(sites, tmp_path, capsys):
    site, other = shutil.copytree(sites.old.path, tmp_path / "site"), layouts.flat(4, seed=7)
    assert survey(Recording(other, routes.wander(other, 120), BLIND), site, "--update") != 0
    assert "could not be localized" in capsys.readouterr().err
    assert Site.open(site).manifest == sites.old.manifest


def test_a_room_that_the_survey_missed_is_added(tmp_path):
    building, site = layouts.flat(4), tmp_path / "site"
    assert survey(Recording(building, routes.survey(building, rooms=["kitchen"]), BLIND), site) == 0
    visit = Recording(building, routes.survey(building, rooms=["kitchen", "living room"]), BLIND, seed=2)
    assert survey(visit, site, "--update") == 0
    grown, centre = Site.open(site), building.room("living room").centre
    assert grown.rooms[0] == "kitchen"
    assert (
        grown.rooms[grown.part(SurveyTrajectory).rooms[grown.part(SurveyTrajectory).nearest(centre, 0)[1]]]
        == "living room"
    )
    assert grown.part(FieldMap).grid.interpolate(*centre[:, None], 0)[0, 3:].mean() < 0.2


def test_views_are_replaced_only_where_the_drive_went(sample_site, tmp_path):
    site, building = shutil.copytree(sample_site, tmp_path / "site"), layouts.flat().refurnished("office")
    route = routes.wander(building, 70, seed=2, start="kitchen")
    visit = Recording(building, route, replace(WHEELED, camera=replace(WHEELED.camera, rate=0.7)), seed=3)
    assert survey(visit, site, "--update") == 0
    old, new = Site.open(sample_site).part(Views), Site.open(site).part(Views)
    added, kept = new[new.drives == 1], np.isin(old.stamps, new.stamps[new.drives == 0])
    true = visit.truth.poses_at(added.stamps - START)[:, :2]
    assert np.linalg.norm(added.poses[:, :2] - true, axis=1).max() < 0.4
    assert np.linalg.norm(old.poses[~kept, None, :2] - true, axis=-1).min(axis=1).max() < 1.3
    assert np.array_equal(old.poses[kept], new.poses[new.drives == 0])
