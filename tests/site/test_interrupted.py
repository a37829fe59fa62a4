"""A survey that is killed or runs out of disk. ROOMFIX_KILLS=20 gives the long form."""

import os
import random
import shutil
import signal
from dataclasses import replace

import pytest
import victims
from releases import BAGS, KEPT, restore

from roomfix.cli.main import main
from roomfix.report.page import SURVEY_TITLE, render
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.photos import write_photos
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.site.site import Site

KILLS = int(os.environ.get("ROOMFIX_KILLS", 2))
REPORTS = ("site-survey.html", "site-update.html")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = restore(KEPT / "0.1.0.zip", tmp_path_factory.mktemp("original"))
    (folder / "site" / "goals.csv").write_text("room,x,y\nkitchen,2,2\n")
    for report in REPORTS:
        (folder / report).write_text(render(f"{SURVEY_TITLE}the old site", []))
    return folder


@pytest.fixture(scope="module", params=["anew", "update", "add"])
def inputs(request, tmp_path_factory):
    path, flat = tmp_path_factory.mktemp("inputs") / "input", layouts.flat()
    if request.param == "add":
        write_photos(path, layouts.flat(1, seed=9), 4)
        return [path, "--add"]
    if request.param == "update":
        return [BAGS / "run", "--update", "--image-topic", "none"]
    write_bag(path, Recording(flat, routes.wander(flat, 25), replace(WHEELED, camera=None)))
    return [path, "--replace"]


def contents(folder):
    """What a user sees: hidden drafts are left out."""
    paths = [*(folder / "site").iterdir(), *(folder / report for report in REPORTS)]
    return {path.name: path.read_bytes() for path in paths}


def test_killed_at_any_moment_it_leaves_the_old_site_or_the_new(original, inputs, tmp_path):
    folder, before, moments = tmp_path / "home", contents(original), random.Random(0)

    def survey(**interruption):
        for name in ("site", *REPORTS):
            shutil.rmtree(folder / name, ignore_errors=True)
        shutil.copytree(original, folder, dirs_exist_ok=True)
        return victims.run(["survey", *inputs, "--out", folder / "site"], **interruption)

    status, seconds, steps = survey()
    assert status == 0
    finished, outcomes = Site.open(folder / "site").manifest, set()
    kills = [{"after_seconds": moments.uniform(0, seconds)} for _ in range(KILLS // 2)]
    kills += [{"at_step": moments.randint(2, steps)} for _ in range(KILLS // 2 - 1)]
    for kill in [*kills, {"at_step": steps // 3}]:
        outcomes.add(survey(**kill)[0])
        after, site = contents(folder), Site.open(folder / "site")
        assert after == before or site.manifest == finished, kill
        assert all(read() for read in site.files.values())
        assert after["goals.csv"] == before["goals.csv"]
        assert all(after[name] == before[name] or after[name].endswith(b"</html>\n") for name in REPORTS)
        if after != before:
            assert main(["restore", str(folder / "site")]) == 0, kill
            assert contents(folder) == before, kill
    assert -signal.SIGKILL in outcomes
    assert len(list(folder.glob(".*-draft-*"))) == 1, "each survey deletes the drafts of those before"


def test_out_of_disk_it_changes_nothing(original, inputs, tmp_path):
    folder = shutil.copytree(original, tmp_path / "home")
    status, _, steps = victims.run(["survey", *inputs, "--out", folder / "site"], largest_file=100_000)
    assert (status, steps > 0) == (1, True)
    assert contents(folder) == contents(original)
    assert not list(folder.glob(".*"))
