"""Every output of every command is pointed at things that it must not overwrite."""

import re
import shlex
import shutil
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from releases import BAGS, HEAD, KEPT, restore
from trees import contents, roomfix

from roomfix.cli.app import build_app
from roomfix.core.settings.simulation import SimulationSettings
from roomfix.sim import layouts
from roomfix.sim.laser.robot import write_calibration_photos
from roomfix.sim.photos import write_photos
from roomfix.sim.scenario import simulate

BLIND = "--image-topic none"
REFERENCE = "1 0 0 0 0 0 0 1\n2 1 0 0 0 0 0 1\n"
# Any other error would leave the files unchanged too, and so prove nothing.
REFUSAL = "--replace|must end in .html|no previous version|need a site|is damaged"


class Output(NamedTuple):
    line: str
    """The command, with {} for the value that says where it writes."""
    value: str
    """A usual value for that."""
    files: tuple[str, ...]
    """What the command then writes."""
    input: str
    """One of the files that it reads."""


RUN_FILES = ("out/run.tum", "out/run.rooms.csv", "out/run.covariance.csv")
RANGE_FILES = ("out/ranging.ranges.csv", "out/ranging.position.csv")
TWO_HEADS = "--laser2 laser --laser2-image-topic /laser/image/compressed --room-size 4,4"
OUTPUTS = {
    "survey": Output(
        f"survey run {BLIND} --out {{}}", "new", ("new/site.yaml", "new-survey.html"), "run/run.mcap"
    ),
    "survey --update": Output("survey run --update --out {}", "site", ("site-update.html",), "run/run.mcap"),
    "survey --add": Output(
        "survey photos --add --out {}", "site", ("site-update.html",), "photos/kitchen/001.jpg"
    ),
    "localize": Output(f"localize site run {BLIND} --out {{}}", "out", RUN_FILES, "run/run.mcap"),
    "localize --laser": Output(
        f"localize laser ranging {TWO_HEADS} --out {{}}", "out", RANGE_FILES, "laser/laser.npz"
    ),
    "run": Output("run site --bag run --out {}", "out", RUN_FILES, "run/run.mcap"),
    "run --laser": Output(
        f"run laser --bag ranging {TWO_HEADS} --out {{}}", "out", RANGE_FILES, "laser/laser.npz"
    ),
    "classify": Output(
        "classify site photos --robot robot.yaml --out {}", "rooms.csv", ("rooms.csv",), "robot.yaml"
    ),
    "evaluate": Output(
        "evaluate estimate.tum truth/run.tum --report {}", "page.html", ("page.html",), "estimate.tum"
    ),
    "map": Output("map site --out {}", "out", ("out/floor-0.yaml", "out/floor-0.pgm"), "site/ground.npz"),
    "calibrate laser": Output(
        "calibrate laser taped/distances.csv --lbp-steps 0 --out {}",
        "new",
        ("new/report.html",),
        "taped/distances.csv",
    ),
    "calibrate magnetometer": Output(
        "calibrate magnetometer run --out {}", "my.yaml", ("my.yaml",), "run/run.mcap"
    ),
    "doctor": Output(f"doctor run {BLIND} --out {{}}", "my.yaml", ("my.yaml",), "run/run.mcap"),
    "simulate": Output(
        "simulate {} --outputs map --imitate nao --robot robot.yaml",
        "out",
        ("out/map/floor-0.pgm",),
        "robot.yaml",
    ),
    "restore": Output("restore {}", "new", ("new/site.yaml",), "site/site.yaml"),
}
TARGETS = {
    "a site": "site",
    "a site's manifest": "site/site.yaml",
    "a site's path": "site/survey.tum",
    "a calibration": "laser",
    "a bag": "run",
    "a bag's file": "run/run.mcap",
    "a bag of one file": "single.mcap",
    "a reference": "truth/run.tum",
    "a photo": "photos/kitchen/001.jpg",
    "a user's file": "notes.html",
}
# There the target is the very thing that the command is meant to change.
INTENDED = {("survey --update", "a site"), ("survey --add", "a site"), ("calibrate laser", "a calibration")}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = restore(KEPT / "0.1.0.zip", tmp_path_factory.mktemp("original"))
    shutil.copytree(BAGS / "run", folder / "run")
    shutil.copy(BAGS / "run" / "run.mcap", folder / "single.mcap")
    write_photos(folder / "photos", layouts.flat(1), 2)
    write_calibration_photos(folder / "taped", HEAD, count=1)
    simulated = tmp_path_factory.mktemp("simulated")
    simulate(simulated, SimulationSettings(outputs=("laser",), run_seconds=2, leave_out=("camera",)))
    shutil.copytree(simulated / "laser" / "ranging", folder / "ranging")
    (folder / "truth").mkdir()
    for name in ("truth/run.tum", "estimate.tum"):
        (folder / name).write_text(REFERENCE)
    (folder / "robot.yaml").write_text("camera_height: 0.4\n")
    (folder / "notes.html").write_text("<p>mine</p>")
    return folder


@pytest.fixture
def home(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "home"))
    return Path.cwd()


def run(output, value=None, options=""):
    return roomfix(*shlex.split(f"{output.line.format(value or output.value)} {options}"))


def refused(name):
    """The exit status. To evaluate, 1 is a breached limit."""
    return 2 if name == "evaluate" else 1


def test_the_table_has_every_command_that_writes():
    def writers(command, name):
        if hasattr(command, "commands"):
            return {found for key, sub in command.commands.items() for found in writers(sub, f"{name} {key}")}
        return {name.strip()} if {"out", "report", "replace"} & {p.name for p in command.params} else set()

    assert writers(typer.main.get_command(build_app()), "") == {name.split(" --")[0] for name in OUTPUTS}


@pytest.mark.parametrize(("name", "target"), sorted(set(product(OUTPUTS, [*TARGETS, "an input"])) - INTENDED))
def test_an_output_pointed_at_something_else_is_refused(home, capsys, name, target):
    before, value = contents(home), TARGETS.get(target, OUTPUTS[name].input)
    assert run(OUTPUTS[name], value) == refused(name)
    assert re.search(REFUSAL, capsys.readouterr().err)
    assert contents(home) == before


@pytest.mark.parametrize("target", ["site/site.yaml", "run", "run/run.mcap", "single.mcap", None])
@pytest.mark.parametrize("name", OUTPUTS)
def test_not_even_replace_overwrites_a_sites_file_a_bag_or_an_input(home, capsys, name, target):
    before = contents(home)
    assert run(OUTPUTS[name], target or OUTPUTS[name].input, "--replace") == refused(name)
    assert re.search(REFUSAL, capsys.readouterr().err)
    assert contents(home) == before


@pytest.mark.parametrize(("name", "file"), [(name, file) for name in OUTPUTS for file in OUTPUTS[name].files])
def test_a_users_file_with_the_name_of_a_result_stays(home, capsys, name, file):
    (home / file).parent.mkdir(parents=True, exist_ok=True)
    (home / file).write_text(REFERENCE)
    before = contents(home)
    assert run(OUTPUTS[name]) == refused(name)
    assert re.search(REFUSAL, capsys.readouterr().err)
    assert contents(home) == before


@pytest.mark.parametrize("name", ["localize", "classify", "doctor", "evaluate", "map", "simulate"])
def test_a_result_is_overwritten_until_it_is_edited_and_then_only_when_asked(home, capsys, name):
    output = OUTPUTS[name]
    result = home / output.files[0]
    assert [run(output), run(output)] == [0, 0]
    written = result.read_bytes()
    edited = written[:20] + b"\n" + written[20:]
    result.write_bytes(edited)
    assert run(output) == refused(name)
    assert "give --replace" in capsys.readouterr().err
    assert result.read_bytes() == edited
    assert run(output, options="--replace") == 0
    assert result.read_bytes() == written


def test_a_map_of_other_settings_overwrites_the_earlier_one_but_never_the_walls_that_it_reads(home, capsys):
    assert run(OUTPUTS["map"]) == 0
    before = contents(home / "out")
    assert run(OUTPUTS["map"], options="--driven-width 2") == 0
    assert contents(home / "out") != before
    assert run(OUTPUTS["simulate"], "own") == 0
    (home / "own/map/floor-0.yaml").rename(home / "own/map/walls.yaml")
    with (home / "own/map/floor-0.pgm").open("ab") as picture:
        picture.write(b"\n# Unlike what is exported from it\n")
    before = contents(home)
    assert run(OUTPUTS["map"], "own/map", "--walls own/map/walls.yaml --replace") == 1
    assert "floor-0.pgm is an input" in capsys.readouterr().err
    assert contents(home) == before


def test_one_commands_result_is_not_anothers_to_overwrite(home):
    assert run(OUTPUTS["localize"]) == 0
    before = contents(home)
    assert run(OUTPUTS["classify"], "out/run.rooms.csv") == 1
    assert contents(home) == before


def test_results_that_were_copied_to_serve_as_references_stay(home):
    assert run(OUTPUTS["localize"]) == 0
    for file in RUN_FILES:
        shutil.copy(file, "truth")
    before = contents(home)
    assert run(OUTPUTS["localize"], "truth") == 1
    assert contents(home) == before


def test_results_may_lie_beside_their_site_and_be_deleted_between_runs(home):
    for _ in range(2):
        assert run(OUTPUTS["localize"], ".") == 0
        (home / "run.tum").unlink()


def test_a_bag_called_survey_leaves_the_sites_own_path_alone(home):
    before = contents(home / "site")
    assert roomfix("localize", "site", BAGS / "survey", "--out", "site", "--replace") == 1
    assert contents(home / "site") == before


def test_the_report_on_a_sites_own_path_goes_beside_the_site(home):
    assert roomfix("evaluate", "site/survey.tum", BAGS / "survey") == 0
    assert (home / "evaluation.html").is_file()


def test_nothing_is_played_before_run_is_refused(home, capsys):
    assert run(OUTPUTS["run"], "truth") == 1
    said = capsys.readouterr()
    assert "run.tum exists" in said.err
    assert not said.out
