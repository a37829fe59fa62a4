"""`roomfix survey` on bags without a reference."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.io.tables.tum import read_tum
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.review import Review
from roomfix.site.site import Site
from roomfix.site.writer import write_site

BLIND = replace(WHEELED, camera=None)
FLAT = layouts.flat()


def roomfix(*arguments):
    return main(list(map(str, arguments)))


def errors(path, recording):
    return [each.pose.distance_to(recording.truth.pose_at(each.stamp)) for each in read_tum(path)]


def test_from_a_bare_robot_and_two_typed_tables_to_a_localized_one(tmp_path, capsys):
    tour, run = (
        Recording(FLAT, routes.survey(FLAT), BLIND),
        Recording(FLAT, routes.wander(FLAT, 70), BLIND, 3),
    )
    write_bag(tmp_path / "tour", tour, reference=False)
    write_bag(tmp_path / "run", run, reference=False)
    rooms = [
        f"{at // 60}:{at % 60:02};{tour.truth.room_at(START + at)}" for at in range(int(tour.truth.seconds))
    ]
    (tmp_path / "rooms.csv").write_text("\n".join(["Time;Room", *rooms]))
    points = ["{},{},{}".format(at, *tour.truth.pose_at(START + at)) for at in (0, 60, 110, 150)]
    (tmp_path / "points.csv").write_text("\n".join(["time,x,y", *points]))
    tables = "--rooms", tmp_path / "rooms.csv", "--known-points", tmp_path / "points.csv"

    assert roomfix("survey", tmp_path / "tour", "--out", tmp_path / "site", *tables) == 0
    assert "cannot be trusted" not in "".join(capsys.readouterr())
    site = Site.open(tmp_path / "site")
    assert np.max(errors(site.path / "survey.tum", tour)) < 0.3
    assert len(site.part(Review).loops) > 20
    for room in FLAT.rooms:
        assert (
            site.rooms[
                site.part(SurveyTrajectory).rooms[site.part(SurveyTrajectory).nearest(room.centre, 0)[1]]
            ]
            == room.name
        )

    assert roomfix("localize", site.path, tmp_path / "run", "--out", tmp_path / "out") == 0
    assert np.median(errors(tmp_path / "out" / "run.tum", run)) < 0.2


def test_a_reference_is_the_path_unless_it_is_ignored_and_then_no_loop_is_said_plainly(tmp_path, capsys):
    tour = Recording(FLAT, routes.wander(FLAT, 25), BLIND)
    write_bag(tmp_path / "tour", tour)
    assert roomfix("survey", tmp_path / "tour", "--out", tmp_path / "site") == 0
    assert np.max(errors(tmp_path / "site" / "survey.tum", tour)) < 0.01
    assert "cannot be trusted" not in "".join(capsys.readouterr())

    assert roomfix("survey", tmp_path / "tour", "--out", tmp_path / "solved", "--ignore-reference") == 1
    assert read_tum(tmp_path / "solved" / "survey.tum")[0].pose[:2] == (0, 0)
    said = "tour closed no loop, so the map cannot be trusted"
    assert said in capsys.readouterr().err
    assert said in (tmp_path / "solved-survey.html").read_text()
    assert said in Site.open(tmp_path / "solved").part(Review).doubts[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "no odometry"), (["--update"], "does not exist"), (["--update", "--add"], "not both")],
)
def test_what_cannot_be_surveyed_is_refused(tmp_path, capsys, options, message):
    write_bag(
        tmp_path / "tour",
        Recording(FLAT, routes.wander(FLAT, 5), replace(BLIND, odometry=None)),
        reference=False,
    )
    assert roomfix("survey", tmp_path / "tour", "--out", tmp_path / "site", *options) != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("gone.mcap", None, "does not exist"),
        ("empty.mcap", b"", "empty"),
        ("torn.mcap", b"x" * 999, "torn.mcap"),
    ],
)
def test_a_bad_input_is_named_and_leaves_the_site_whole(tmp_path, capsys, name, content, cause):
    write_site(tmp_path / "site", ["kitchen"], [], [], {})
    before = (tmp_path / "site" / "site.yaml").read_bytes()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert main(["survey", str(tmp_path / name), "--out", str(tmp_path / "site")]) != 0
    assert cause in capsys.readouterr().err
    assert (tmp_path / "site" / "site.yaml").read_bytes() == before
