"""Surveying into a site that exists: what replaces it, what is kept, and who waits."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from releases import BAGS, KEPT, restore
from trees import contents, roomfix

from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.photos import write_photos
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.site.atomic import locked
from roomfix.site.site import Site
from roomfix.site.writer import write_site
from roomfix.survey.provenance import missing_sources, provenance, sources_of

FLAT = layouts.flat()
BLIND = ("--image-topic", "none")


def survey(*arguments, out):
    return roomfix("survey", *arguments, "--out", out, *BLIND)


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    """A drive that closes no loop. It has the name of the sample survey."""
    bag = tmp_path_factory.mktemp("short") / "survey"
    write_bag(bag, Recording(FLAT, routes.wander(FLAT, 25), replace(WHEELED, camera=None)))
    return bag


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surveyed")
    assert survey(BAGS / "survey", out=folder / "site") == 0
    return folder


@pytest.fixture
def site(surveyed, tmp_path):
    return shutil.copytree(surveyed, tmp_path / "home") / "site"


@pytest.fixture(params=["new", "released"])
def any_site(request, site, tmp_path):
    """The released one has no checksums of its recordings."""
    return site if request.param == "new" else restore(KEPT / "0.1.0.zip", tmp_path / "released") / "site"


def test_other_recordings_replace_a_site_only_when_asked(any_site, short, tmp_path, capsys):
    write_photos(tmp_path / "photos", layouts.flat(1), 2)
    before = contents(any_site.parent)
    for other in (BAGS / "run", short, tmp_path / "photos" / "kitchen"):
        assert survey(other, out=any_site) == 1
        said = capsys.readouterr().err
        assert all(word in said for word in ("lacks (survey)", "--add", "--update", "--replace"))
        assert contents(any_site.parent) == before
    assert survey(BAGS / "run", "--replace", out=any_site) == 0
    assert Site.open(any_site).manifest.made["drives"] == ["run"]


def test_the_same_recordings_or_more_replace_a_site_and_fewer_do_not(any_site):
    assert survey(BAGS / "survey", out=any_site) == 0
    assert survey(BAGS / "survey", BAGS / "run", out=any_site) == 0
    assert survey(BAGS / "survey", out=any_site) == 1


def test_a_recording_is_the_same_under_another_name(site, tmp_path):
    assert survey(shutil.copy(BAGS / "survey" / "survey.mcap", tmp_path / "tour.mcap"), out=site) == 0


def test_the_drive_of_an_update_counts_among_the_recordings(any_site, capsys):
    assert survey(BAGS / "run", "--update", out=any_site) == 0
    for given, lacking in (("survey", "run"), ("run", "survey")):
        assert survey(BAGS / given, out=any_site) == 1
        assert lacking in capsys.readouterr().err.rpartition("lacks (")[2]
    assert survey(BAGS / "survey", BAGS / "run", out=any_site) == 0


def test_photos_are_known_by_their_content(tmp_path):
    photos = tmp_path / "photos"
    write_photos(photos, layouts.flat(2), 2)
    write_site(tmp_path / "site", [], [], [provenance(sources_of([], [photos]), [], None)], {})
    site = Site.open(tmp_path / "site")
    (photos / "kitchen").rename(photos / "pantry")
    assert missing_sources(site, sources_of([], [photos]), []) == []
    (photos / "pantry" / "001.jpg").write_bytes(b"another picture")
    assert missing_sources(site, sources_of([], [photos]), []) == ["kitchen/001.jpg"]


@pytest.mark.parametrize("change", ["--replace", "--update"])
def test_restore_brings_the_previous_version_back_and_undoes_itself(any_site, change):
    (any_site / "goals.csv").write_text("room,x,y\n")
    before = contents(any_site)
    assert survey(BAGS / "run", change, out=any_site) == 0
    (any_site / "notes.txt").write_text("written since")
    after = contents(any_site)
    assert roomfix("restore", any_site) == 0
    assert contents(any_site) == before | {Path("notes.txt"): b"written since"} != after
    assert roomfix("restore", any_site) == 0
    assert contents(any_site) == after
    assert len(list((any_site.parent / ".site-versions").iterdir())) == 1


def test_a_survey_that_changes_nothing_keeps_the_previous_version_and_its_report(site):
    before, report = contents(site), site.with_name("site-survey.html").read_bytes()
    for _ in range(2):
        assert survey(BAGS / "run", "--replace", out=site) == 0
    assert roomfix("restore", site) == 0
    assert (contents(site), site.with_name("site-survey.html").read_bytes()) == (before, report)


@pytest.mark.parametrize("mishap", [shutil.rmtree, lambda site: (site / "site.yaml").write_text(": [")])
def test_a_deleted_or_damaged_site_can_be_restored(site, mishap):
    before = Site.open(site).manifest
    assert survey(BAGS / "run", "--replace", out=site) == 0
    mishap(site)
    assert roomfix("restore", site) == 0
    assert Site.open(site).manifest == before
    assert all(read() for read in Site.open(site).files.values())


def test_a_site_that_never_changed_has_nothing_to_restore(site, capsys):
    assert roomfix("restore", site) == 1
    assert "no previous version" in capsys.readouterr().err


def test_two_updates_at_once_take_turns_and_both_count(site, tmp_path):
    bags = [shutil.copytree(BAGS / "run", tmp_path / name) for name in ("monday", "tuesday")]
    command = [sys.executable, "-m", "roomfix", "survey", "--update", "--out", site, *BLIND]
    # Holding the lock until both wait makes sure that they overlap.
    with locked(site):
        updates = [subprocess.Popen([*command, bag], stderr=subprocess.PIPE, text=True) for bag in bags]
        first_lines = [update.stderr.readline() for update in updates]
    errors = [update.communicate()[1] for update in updates]
    assert all("waiting for another command" in line for line in first_lines)
    assert [update.returncode for update in updates] == [0, 0], errors
    assert sorted(Site.open(site).manifest.made["drives"]) == ["monday", "survey", "tuesday"]


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_shell_inside_the_site_stays_inside_it(tmp_path, monkeypatch, can_exchange):
    if not can_exchange:
        # The kernel rejects this flag, as NFS rejects the real one.
        monkeypatch.setattr("roomfix.site.atomic._EXCHANGE", 2**20)
    (tmp_path / "site").mkdir()
    monkeypatch.chdir(tmp_path / "site")
    assert survey(BAGS / "survey", out=".") == 0
    assert survey(BAGS / "run", "--update", out=".") == 0
    assert Site.open(".").manifest.made["drives"] == ["survey", "run"]
    assert roomfix("restore", ".") == 0
    assert Site.open(".").manifest.made["drives"] == ["survey"]
    assert Path().samefile(tmp_path / "site")


def test_an_untrusted_map_never_replaces_a_trusted_one(site, short, capsys):
    before = contents(site)
    assert survey(short, "--ignore-reference", "--replace", out=site) == 1
    assert "cannot be trusted, so" in capsys.readouterr().err
    assert contents(site) == before
    assert "closed no loop" in site.with_name("site-rejected.html").read_text()


def test_an_untrusted_map_is_named_by_whatever_opens_it(short, tmp_path, capsys):
    site, named = tmp_path / "site", "site is an untrusted map: survey closed no loop"
    assert survey(short, "--ignore-reference", out=site) == 1
    assert named in capsys.readouterr().err
    assert named in Site.open(site).warning
    for command in (
        ["localize", site, short, "--out", tmp_path],
        ["map", site, "--out", tmp_path],
        ["goto", site],
    ):
        capsys.readouterr()
        assert roomfix(*command) == 0
        assert named in capsys.readouterr().err

    assert survey(short, out=site) == 0
    assert roomfix("restore", site) == 1
    assert not Site.open(site).warning
    assert roomfix("restore", site, "--replace") == 0
    assert named in capsys.readouterr().err
