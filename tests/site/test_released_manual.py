"""A program that follows a released manual keeps working. So do the examples of today's Python page."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest
from releases import BAGS, KEPT, restore
from trees import roomfix

PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", (KEPT / "0.1.0-manual.md").read_text(), re.M | re.S))
PAGES["today"] = (BAGS.parent / "docs" / "python.md").read_text()

NAMED_IN_PROSE = """
core.errors:RoomfixError core.readings:Frame core.readings:InitialPose core.readings:Restart io.runs:Run.of
laser.ranger:Ranger.see site.laser:read_calibration sim.bag:write_bag sim.mishaps:Mishaps report.reference
vision.encoder:Network vision.rooms:RoomModel vision.tails:Tails vision.places:PlaceIndex vision.views:Views
fusion.view_update:ViewModel fusion.ground:Ground fusion.ways:Ways magnetic.field_map:FieldMap
magnetic.samples:FieldSamples motion.noise:MotionModel site.review:Review laser.calibration:LaserCalibration
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The folder that the manual's first run leaves, with the site that the release wrote."""
    home = tmp_path_factory.mktemp("manual")
    (restore(KEPT / "0.1.0.zip", home / "out") / "site").rename(home / "out" / "flat")
    (home / "bags").symlink_to(BAGS)
    assert roomfix("localize", home / "out/flat", BAGS / "run", "--out", home / "out/results") == 0
    return home


@pytest.mark.parametrize("page", PAGES)
def test_every_example_runs(first_run, monkeypatch, capsys, page):
    monkeypatch.chdir(first_run)
    examples, names = re.findall(r"^```python\n(.*?)^```", PAGES[page], re.M | re.S), {}
    assert examples
    for example in examples:
        exec(compile(example, page, "exec"), names)
    said = capsys.readouterr().out
    if page == "python.md":
        assert "kitchen Pose2D(" in said and "tracking kitchen" in said
        for owner, methods in {
            "recognizer": "see glimpse judge feed",
            "localizer": "hypotheses reset",
        }.items():
            assert all(callable(getattr(names[owner], method)) for method in methods.split())
    elif page == "simulator.md":
        assert len(names["true_pose"]) and len(names["building"].walls(0))
    else:
        assert said and Path("out/flat/site.yaml").is_file()


@pytest.mark.parametrize("name", NAMED_IN_PROSE.split())
def test_every_name_that_it_shows_can_be_imported(name):
    assert resolve_name(f"roomfix.{name}")
