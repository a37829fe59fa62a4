"""Edits of the simulated flat, held to the rooms that it truly has."""

import csv
import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import TypeAdapter
from releases import BAGS, KEPT, restore
from trees import contents, roomfix

from roomfix import Site
from roomfix.core.errors import InputError, SiteError
from roomfix.editing import (
    ConflictError,
    Edit,
    Editor,
    Merge,
    MoveGoal,
    NameArea,
    NamePoints,
    NameStretch,
    PlacePlan,
    Remove,
    Rename,
    Split,
    revision_of,
    undo_save,
)
from roomfix.io.runs import read_run
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import site_goals
from roomfix.sim import layouts
from roomfix.sim.photos import write_photos
from roomfix.sim.truth import START
from roomfix.site.timeline import Timeline, timeline_of
from roomfix.vision.rooms import RoomModel
from roomfix.vision.views import Views

FLAT = layouts.flat()
BLIND = ("--image-topic", "none")


@pytest.fixture(scope="module")
def truth():
    return read_run(BAGS / "survey")


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    site = tmp_path_factory.mktemp("surveyed") / "site"
    assert roomfix("survey", BAGS / "survey", "--out", site, *BLIND) == 0
    return site


@pytest.fixture
def site(surveyed, tmp_path):
    return shutil.copytree(surveyed, tmp_path / "site")


@pytest.fixture
def released(tmp_path):
    """Of format 1, with a camera."""
    return restore(KEPT / "0.1.0.zip", tmp_path) / "site"


def true_names(positions):
    return np.array([FLAT.room_at(x, y, 0).name for x, y in positions])


def names(site):
    """The true and the stored name of each point of the path."""
    site = Site.open(site)
    trajectory = site.part(SurveyTrajectory)
    return true_names(trajectory.positions), np.array([*site.rooms, ""])[trajectory.rooms]


def outline(room, site):
    positions = Site.open(site).part(SurveyTrajectory).positions
    own = positions[true_names(positions) == room]
    (left, bottom), (right, top) = own.min(axis=0) - 0.01, own.max(axis=0) + 0.01
    return (left, bottom), (right, bottom), (right, top), (left, top)


def goals(site):
    return {goal.room: goal.pose for goal in site_goals(Site.open(site))}


def edit_manifest(site, old, new):
    text = (site / "site.yaml").read_text()
    assert old in text
    (site / "site.yaml").write_text(text.replace(old, new))


def picture(kind="PNG"):
    data = io.BytesIO()
    Image.new("RGB", (400, 300), "white").save(data, kind)
    return data.getvalue()


def test_info_gives_the_verdict_first(surveyed, capsys):
    assert roomfix("info", surveyed) == 0
    assert capsys.readouterr().out.startswith("Verdict: Good.")
    assert roomfix("info", surveyed, "--json") == 0
    rooms = json.loads(capsys.readouterr().out)["rooms"]
    true = names(surveyed)[0]
    assert {room["name"]: room["metres"] for room in rooms} == pytest.approx(
        {room.name: (true == room.name).sum() / 10 for room in FLAT.rooms}, abs=1
    )


def test_a_rename_keeps_the_goal_and_can_be_undone(site):
    x, y, _ = goals(site)["office"]
    Editor(site).apply(MoveGoal(room="office", x=x + 0.3, y=y, yaw=1.0)).save()
    before = contents(site)
    assert roomfix("rooms", "rename", site, "Office", "=study") == 0
    assert goals(site)["=study"] == pytest.approx((x + 0.3, y, 1.0), abs=1e-3)
    assert roomfix("restore", site) == 0
    assert contents(site) == before
    assert roomfix("restore", site) == 0
    assert "=study" in goals(site)


def test_a_merge_leaves_the_goal_where_it_was(site):
    before = goals(site)
    assert roomfix("rooms", "merge", site, "kitchen", "office") == 0
    true, stored = names(site)
    assert np.mean(stored[true == "office"] == "kitchen") > 0.9
    assert goals(site).keys() == before.keys() - {"office"}
    assert goals(site)["kitchen"] == pytest.approx(before["kitchen"], abs=1e-3)


def test_one_pass_names_the_other_passes_over_its_ground(site, truth):
    editor = Editor(site)
    own = np.flatnonzero(editor.trajectory.rooms == editor.rooms.index("office"))
    first_pass = own[: np.flatnonzero(np.diff(own) > 1)[0] + 1]
    editor.apply(NamePoints(name="study", first=first_pass[-1], last=first_pass[0])).save()
    true, stored = names(site)
    assert (stored == "study").sum() > 1.5 * len(first_pass)
    assert np.mean(true[stored == "study"] == "office") > 0.95


def test_edits_survive_an_update_whose_labels_do_not_know_them(site, capsys):
    (left, bottom), _, (right, top), _ = outline("kitchen", site)
    middle = (left + right) / 2
    Editor(site).apply(
        Rename(room="office", name="study"),
        Remove(room="bedroom"),
        Split(room="kitchen", name="dining", polygon=((middle, bottom), (middle, top))),
        PlacePlan(picture=picture(), pixels=((0, 0), (400, 0)), points=((0, 6), (8, 6))),
    ).save()
    before = names(site)[1]
    assert set(before[Editor(site).trajectory.positions[:, 0] > middle]).isdisjoint({"dining", "bedroom"})
    assert roomfix("survey", BAGS / "survey", "--update", "--out", site, *BLIND) == 0
    assert np.array_equal(names(site)[1][: len(before)], before)
    assert set(Site.open(site).rooms) == set(before) - {""}
    editor = Editor(site)
    assert editor.plans[0].width == 400
    assert len(editor.timeline.stamps) == len(editor.trajectory.rooms)

    assert roomfix("survey", BAGS / "survey", "--out", site, *BLIND) == 1
    assert "edits" in capsys.readouterr().err


def test_the_second_of_two_editors_is_refused(site):
    first, second, third = Editor(site), Editor(site).apply(Remove(room="office")), Editor(site)
    stale = first.revision
    first.apply(Rename(room="office", name="study")).save()
    saved = contents(site)
    for attempt in (
        second.save,
        lambda: third.apply(Remove(room="office")),
        lambda: Editor(site, stale),
        lambda: undo_save(site, stale),
    ):
        with pytest.raises(ConflictError):
            attempt()
    assert contents(site) == saved
    with (site / "goals.csv").open("a") as file:
        file.write("\n")
    assert revision_of(site) != first.revision


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (Rename(room="office", name="Kitchen"), "merge the two"),
        (Rename(room="office", name="living_room"), "merge the two"),
        (Rename(room="office", name="Unknown"), "no room may be called"),
        (Rename(room="office", name="k\udcfcche"), "not UTF-8"),
        (Rename(room="ofice", name="study"), "nearest names are office"),
        (Rename(room="office", name="unknown"), "no room may be called"),
        (Rename(room="office", name=" "), "needs a name"),
        (Merge(rooms=("office",), into="office"), "two different rooms"),
        (MoveGoal(room="office", x=50, y=50), "not in office"),
        (MoveGoal(room="office", floor=1, x=0, y=0), "no goal on floor 1"),
        (NameArea(name="x", polygon=((50, 50), (51, 50), (51, 51))), "does not pass"),
        (NameArea(name="x", floor=3, polygon=((0, 0), (9, 0), (9, 9))), "no floor 3"),
        (NameArea(name="x", polygon=((0, 0), (4, 0), (0, 4), (4, 4))), "sides cross"),
        (Split(room="kitchen", name="x", polygon=((0, 0), (3, 0), (1, 4), (2, 4))), "sides cross"),
        (NameStretch(name="x", start=10, end=10), "cannot end at 10 s"),
        (NamePoints(name="x", first=0, last=10**6), "has the points"),
        (NameStretch(name="x", start=900, end=950), "lasts"),
        (NameStretch(name="x", start=0, end=5, recording="tour"), "made from survey"),
        (Split(room="office", name="x", polygon=((50, 0), (50, 1))), "does not divide"),
        (PlacePlan(picture=b"<svg/>", pixels=((0, 0), (99, 0)), points=((0, 0), (9, 0))), "PNG or JPEG"),
        (PlacePlan(picture=picture(), pixels=((0, 0), (0, 0)), points=((0, 0), (9, 0))), "too close"),
    ],
)
def test_a_bad_edit_is_named_and_none_is_applied(surveyed, edit, cause):
    editor = Editor(surveyed)
    with pytest.raises(InputError, match=cause):
        editor.apply(Remove(room="bedroom"), edit)
    assert "bedroom" in editor.rooms and not editor.changes


def test_a_goal_that_an_edit_moves_or_strands_is_reported(site):
    x, y, _ = goals(site)["office"]
    editor = Editor(site).apply(MoveGoal(room="office", x=x, y=y))
    around = [(x - 1.3, y - 1.3), (x + 1.3, y - 1.3), (x + 1.3, y + 1.3), (x - 1.3, y + 1.3)]
    editor.apply(Split(room="office", name="desk", polygon=around))
    assert any("Reset the goal of office" in change for change in editor.changes)
    assert any("goal of office moved" in note for note in editor.save())
    assert goals(site)["office"].distance_to(goals(site)["desk"]) > 1


numbers = st.floats(-50, 50)


@given(st.tuples(numbers, numbers), st.floats(-3, 3), st.floats(0.01, 0.2))
def test_a_plan_lies_on_its_two_points_and_is_not_mirrored(surveyed, origin, yaw, scale):
    def on_map(column, row):
        point = complex(*origin) + scale * np.exp(1j * yaw) * complex(column, -row)
        return point.real, point.imag

    pixels = ((30, 250), (380, 40))
    sent = PlacePlan(picture=picture("JPEG"), pixels=pixels, points=[on_map(*pixel) for pixel in pixels])
    plan = Editor(surveyed).apply(TypeAdapter(Edit).validate_json(sent.model_dump_json())).plans[0]
    expected = [on_map(*corner) for corner in ((0, 0), (400, 0), (400, 300), (0, 300))]
    np.testing.assert_allclose(plan.corners, expected, atol=1e-6)


def test_each_point_knows_when_the_survey_passed_it(surveyed, truth):
    editor, true = Editor(surveyed), np.array([(one.stamp, *one.pose[:2]) for one in truth.poses])
    for point in range(0, len(editor.trajectory.rooms), 50):
        moment = editor.moment(point)
        x, y = (np.interp(moment.stamp, true[:, 0], column) for column in true[:, 1:].T)
        assert (moment.recording, moment.x, moment.y) == ("survey", pytest.approx(x), pytest.approx(y))
        assert moment.seconds == pytest.approx(moment.stamp - START, abs=0.2)
        assert editor.moment_at(x, y).point == point

    # A site of format 1 has only its path to tell from.
    files = {name: sum_ for name, sum_ in editor.site.manifest.files.items() if name != "timeline.npz"}
    older = replace(editor.site, manifest=editor.site.manifest.model_copy(update={"files": files}))
    assert np.mean(np.abs(timeline_of(older).stamps - editor.site.part(Timeline).stamps) < 0.1) > 0.95


def test_a_room_deleted_by_hand_is_named_and_can_then_be_removed(site, capsys):
    before = goals(site)
    edit_manifest(site, "- kitchen\n", "")
    for command in (["info", site], ["survey", BAGS / "run", "--update", "--out", site]):
        assert roomfix(*command) == 1
        assert "differs in kitchen" in capsys.readouterr().err
    assert roomfix("rooms", "remove", site, "kitchen") == 0
    assert goals(site) == {room: pose for room, pose in before.items() if room != "kitchen"}


def test_rooms_reordered_by_hand_are_refused(site):
    edit_manifest(site, "- bedroom\n- kitchen\n", "- kitchen\n- bedroom\n")
    with pytest.raises(SiteError, match="kitchen in the position of bedroom"):
        Site.open(site)


@pytest.mark.parametrize(
    ("name", "cause"), [("101", "put it in quotes"), ("unknown", "called"), ("''", "nothing")]
)
def test_a_name_typed_by_hand_that_can_be_none_is_refused(site, name, cause):
    edit_manifest(site, "- kitchen\n", f"- {name}\n")
    with pytest.raises(SiteError, match=cause):
        Site.open(site)


def test_two_rooms_of_one_name_move_no_goal(site):
    before = goals(site)
    edit_manifest(site, "- kitchen\n", "- office\n")
    with pytest.raises(InputError, match=r"two rooms .* named office"):
        goals(site)
    assert roomfix("rooms", "merge", site) == 0
    assert Site.open(site).rooms.count("office") == 1
    assert goals(site)["office"] == pytest.approx(before["office"], abs=1e-3)


def test_goals_that_do_not_fit_are_never_written_over(site):
    (site / "goals.csv").write_text("room,x,y\nattic,1,1\n")
    assert len(Editor(site).goals) == len(FLAT.rooms)
    with pytest.raises(InputError, match="no room 'attic'"):
        Editor(site).apply(Remove(room="office")).save()


def test_format_1_is_shown_with_what_it_lacks_and_edited(released, capsys):
    assert roomfix("info", released) == 0
    assert "lacks the test of its field, the test of its rooms and the landmarks" in capsys.readouterr().out
    assert roomfix("rooms", "rename", released, "kitchen", "galley") == 0
    assert "upgrade roomfix on each robot" in capsys.readouterr().err
    assert "galley" in goals(released)
    assert roomfix("restore", released) == 0
    assert Site.open(released).manifest.format == 1


def test_a_room_deleted_by_hand_from_format_1_is_named(released):
    edit_manifest(released, "- kitchen\n", "")
    for attempt in (Site.open, lambda path: Editor(path).rooms):
        with pytest.raises(SiteError, match="lacks 1 of the rooms"):
            attempt(released)


def test_a_site_without_any_name_learns_them_as_its_survey_would_have(released, truth, tmp_path):
    labelled = Site.open(released)
    expected = np.array(labelled.rooms)[labelled.part(Views).rooms]
    assert roomfix("rooms", "remove", released, *labelled.rooms) == 0
    assert not Site.open(released).has(RoomModel)

    rows = [f"{label.stamp - START:.2f},{label.room}" for label in truth.rooms]
    (tmp_path / "rooms.csv").write_text("\n".join(["time,room", *rows]))
    assert roomfix("rooms", "label", released, "--table", tmp_path / "rooms.csv") == 0
    named = Site.open(released)
    assert np.mean(np.array(named.rooms)[named.part(Views).rooms] == expected) > 0.9
    assert roomfix("localize", released, BAGS / "run", "--out", tmp_path / "out") == 0
    assert (
        roomfix("evaluate", tmp_path / "out", BAGS / "run", "--skip-seconds=20", "--max-wrong-rooms=3") == 0
    )


def test_an_area_teaches_the_camera_its_name(released):
    area = " ".join(f"{x},{y}" for x, y in outline("office", released))
    assert roomfix("rooms", "label", released, "study", "--area", area) == 0
    site = Site.open(released)
    views, model = site.part(Views), site.part(RoomModel)
    in_office = true_names(views.poses[:, :2]) == "office"
    assert np.mean(views.rooms[in_office] == site.rooms.index("study")) > 0.9
    assert model.room_count == len(site.rooms)
    assert site.recognizer()


def test_edits_survive_added_photos(released, tmp_path, capsys):
    Editor(released).apply(
        Rename(room="kitchen", name="galley"), Merge(rooms=("office",), into="bedroom")
    ).save()
    before, photos = names(released)[1], tmp_path / "photos"
    write_photos(photos, layouts.flat(1, seed=9), 6)
    assert roomfix("survey", photos, "--add", "--out", released) == 1
    assert "kitchen is now called galley" in capsys.readouterr().err
    (photos / "kitchen").rename(photos / "cellar")
    assert roomfix("survey", photos, "--add", "--out", released) == 0
    assert set(Site.open(released).rooms) == {"bedroom", "cellar", "galley", "living room"}
    assert np.array_equal(names(released)[1], before)

    assert roomfix("rooms", "remove", released, "cellar") == 0
    assert Site.open(released).part(Views).placed.all()


def test_a_name_means_the_same_room_as_it_does_to_goto(surveyed):
    editor = Editor(surveyed).apply(NameArea(name="Living_Room", polygon=outline("office", surveyed)))
    assert editor.rooms.count("living room") == 1 and "Living_Room" not in editor.rooms
    assert "living room" not in editor.apply(Remove(room="living_room")).rooms


def test_further_columns_of_the_goals_follow_their_rooms(site):
    (site / "goals.csv").write_text(
        "Dock;room;x;y;Notes\nA;Kitchen;;;left, by the fridge\nB;office\nC;bedroom\n"
    )
    Editor(site).apply(Rename(room="kitchen", name="galley"), Merge(rooms=("office",), into="bedroom")).save()
    rows = csv.DictReader((site / "goals.csv").read_text().splitlines())
    assert {row["room"]: (row["Dock"], row["Notes"]) for row in rows} == {
        "galley": ("A", "left, by the fridge"),
        "bedroom": ("B; C", ""),
        "living room": ("", ""),
    }


def test_a_name_that_looks_like_a_comment_keeps_its_goal(site):
    x, y, _ = goals(site)["office"]
    Editor(site).apply(Rename(room="office", name="# 1"), MoveGoal(room="# 1", x=x + 0.3, y=y)).save()
    assert goals(site)["# 1"].x == pytest.approx(x + 0.3, abs=1e-3)


@pytest.mark.parametrize("order", [1, -1])
def test_an_area_may_be_concave_and_end_just_past_its_first_corner(surveyed, order):
    corners = [(0, 0), (8, 0), (8, 3), (3, 3), (3, 7), (0, 7), (0.1, -0.1)][::order]
    editor = Editor(surveyed).apply(NameArea(name="x", polygon=corners))
    expected = (editor.trajectory.positions < 3).any(axis=1)
    assert np.array_equal(editor.trajectory.rooms == editor.rooms.index("x"), expected)


def test_what_is_no_site_is_called_that_and_nothing_is_made(released, capsys):
    laser, mistyped = released.with_name("laser"), released.with_name("sties") / "flat"
    for command in (
        ["rooms", "remove", laser, "hall"],
        ["doctor", BAGS / "run", "--site", laser],
        ["restore", mistyped],
        ["restore", BAGS / "run"],
    ):
        assert roomfix(*command) == 1
        assert "is no site" in capsys.readouterr().err
    assert not mistyped.parent.exists()


@pytest.mark.parametrize("command", ["merge --into hall", "label hall --from 1:75 --to 200"])
def test_a_mistyped_command_is_refused(site, command):
    verb, *arguments = command.split()
    assert roomfix("rooms", verb, site, *arguments) == 1
