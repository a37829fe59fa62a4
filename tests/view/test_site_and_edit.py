"""The Site and Edit views, in Chromium."""

import io
import itertools
import math
import re
import shutil

import numpy as np
import pytest
from browsing import DESKTOP, PHONE, viewing
from PIL import Image

from roomfix.core.readings import PendingFrame
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.editing import Editor, Remove, summarize
from roomfix.io.recording import read_readings
from roomfix.io.runs import Run, read_run
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import site_goals
from roomfix.replay import Replay
from roomfix.report.scoring import score
from roomfix.sim import layouts
from roomfix.site.review import Review, Weakness
from roomfix.site.site import Site
from roomfix.site.writer import write_site

MARKUP = "<img src=x onerror=alert(1)>&amp;"


def corridor_site(path, rooms=("hall", "kitchen", "study"), each=40):
    """The rooms follow each other along x. The last goes on upstairs along y, where it may be misplaced."""
    along = np.arange(each * len(rooms)) / 10
    positions = np.concatenate(
        [np.column_stack([along, 0 * along]), np.column_stack([0 * along, along])[:each]]
    )
    named = np.repeat([*range(len(rooms)), len(rooms) - 1], each)
    trajectory, none = (
        SurveyTrajectory(positions, np.repeat([0, 1], [len(along), each]), named),
        np.zeros(0, int),
    )
    loose, upstairs = positions[-each::5], np.ones(each // 5, int)
    review = Review(np.zeros((0, 2, 2)), none, none > 0, loose, upstairs, upstairs * Weakness.LOOSE, ())
    write_site(path, rooms, (0.0, 3.0), [trajectory, review], {})
    return path


@pytest.fixture
def corridor(tmp_path):
    site = corridor_site(tmp_path / "site")
    with viewing(site) as address:
        yield site, address


def rooms_along(site, *xs):
    site = Site.read(site)
    numbers = site.part(SurveyTrajectory).rooms_at(np.array([(x, 0) for x in xs]), 0)
    return [(*site.rooms, None)[number] for number in numbers]


def save(tab):
    tab.button("Save").click()
    tab.shows("All is saved")


def edited(tab, count):
    tab.shows(re.compile(f"^{count} edits?$"))


def redraws(tab, layer):
    """Whether the map changes when a layer is switched. The layer may have to load first."""

    def picture():
        tab.drawn()
        return tab.page.locator("#map canvas").first.evaluate("(canvas) => canvas.toDataURL('image/jpeg')")

    before = picture()
    tab.button(layer).click()
    return any(picture() != before for _ in range(100))


def test_the_site_view_gives_the_verdict_first_and_has_each_layer(open_tab, sample_site):
    summary = summarize(Site.read(sample_site))
    with viewing(sample_site) as address:
        tab = open_tab(address)
        verdict = tab.panel.locator("section").first.inner_text().lower()
        assert verdict.startswith(summary.grade.value)
        assert summary.verdict.reason.lower() in verdict
        assert set(tab.labels()) == set(Site.read(sample_site).rooms)

        for layer in ("Goals", "Path", "Rooms", "Landmarks", "Magnetic field"):
            assert redraws(tab, layer), layer
        tab.shows(re.compile(r"^\d\d µT$"))


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_labels_stay_text_and_never_overlap_as_the_map_moves(open_tab, tmp_path, device):
    rooms = [*(f"store room {number}" for number in range(40)), MARKUP]
    with viewing(corridor_site(tmp_path / "site", rooms, each=10)) as address:
        tab = open_tab(address, device)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == device["viewport"]["width"]
        boxes = tab.labels().values()
        assert 3 < len(boxes) < len(rooms)
        for one, other in itertools.combinations(boxes, 2):
            sides = (("x", "width"), ("y", "height"))
            assert any(
                one[at] + one[size] <= other[at] or other[at] + other[size] <= one[at] for at, size in sides
            )

        target = tab.pixel(10, 3)
        tab.drag((20, 0), (10, 3))
        assert tab.pixel(20, 0) == pytest.approx(target, abs=1.5)
        metre = tab.pixel(21, 0)[0] - tab.pixel(20, 0)[0]
        tab.page.mouse.wheel(0, -250)
        assert tab.pixel(21, 0)[0] - tab.pixel(20, 0)[0] == pytest.approx(metre * math.exp(0.5))

        tab.button("Floor at 3 m").click()
        tab.button("Show all").click()
        assert list(tab.labels()) == [MARKUP]
        tab.shows(MARKUP)
        assert tab.page.locator("img[src=x]").count() == 0


def test_on_a_phone_two_fingers_zoom_and_the_verdict_leads_to_its_place(open_tab, corridor):
    tab = open_tab(corridor[1], PHONE)
    touch = tab.page.context.new_cdp_session(tab.page)
    (x, y), beside = tab.pixel(6, 0), tab.pixel(7, 0)[0]
    for kind, spread in (("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0)):
        fingers = [{"x": x + side * spread, "y": y, "id": side + 1} for side in (-1, 1) if spread]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    assert tab.pixel(7, 0) == pytest.approx((x + 3 * (beside - x), y), abs=2)

    assert re.match(r"(?s)Usable.*may be misplaced", tab.panel.inner_text())
    tab.button("Show the place in study").click()
    assert tab.button("Floor at 3 m").get_attribute("aria-pressed") == "true"
    box = tab.page.locator("#map").bounding_box()
    assert tab.pixel(0, 2) == pytest.approx((box["width"] / 2, box["y"] + box["height"] / 2), abs=2)
    assert redraws(tab, "Weak stretches")


def test_an_unlabelled_flat_is_named_with_a_box_a_room_and_scores_as_the_labelled(
    open_tab, sample_site, sample_bags, tmp_path
):
    site, survey, rooms = tmp_path / "site", sample_bags / "survey", layouts.flat().rooms
    # Taking the labels away leaves what a survey without them does, in a tenth of the time.
    Editor(shutil.copytree(sample_site, site)).apply(*(Remove(room=room.name) for room in rooms)).save()
    assert not Site.read(site).rooms
    with viewing(site, survey) as address:
        tab = open_tab(address)
        tab.page.get_by_role("link", name="Name them").click()

        # Pointing at the path shows the frame that was recorded there.
        tab.page.mouse.move(*tab.pixel(*Site.read(site).part(SurveyTrajectory).positions[300]))
        picture = tab.page.get_by_alt_text("The camera's picture")
        picture.wait_for()
        asked = next(url for url in tab.requests if "api/frame" in url)
        stamp = float(asked.rpartition("stamp=")[2])
        truth = min(read_run(survey).poses, key=lambda pose: abs(pose.stamp - stamp))
        assert math.dist(truth.pose[:2], Site.read(site).part(SurveyTrajectory).positions[300]) < 0.15
        frames = read_readings(survey, RobotSettings(), {PendingFrame})
        recorded = min(frames, key=lambda frame: abs(frame.stamp - stamp)).decode().image
        shown = np.asarray(Image.open(io.BytesIO(tab.page.request.get(asked).body())), float)
        assert np.abs(shown - recorded).mean() < 3

        for count, room in enumerate(rooms, 1):
            tab.drag((room.west, room.south), (room.east, room.north))
            tab.page.keyboard.type(f"{room.name}\n")
            edited(tab, count)
        save(tab)
        assert set(tab.labels()) == {room.name for room in rooms}

    def scored(path):
        run = Run.of(Replay(Site.open(path)).of_bag(sample_bags / "run"))
        return score(run, read_run(sample_bags / "run"), EvaluationSettings())

    named, labelled = scored(site), scored(sample_site)
    assert named.rooms.wrong < labelled.rooms.wrong + 1
    assert named.poses.mean < labelled.poses.mean + 0.01


def test_rooms_are_renamed_merged_split_and_removed_and_the_save_is_undone(open_tab, corridor):
    site, address = corridor
    tab = open_tab(f"{address}#edit")
    tab.tap(1, 0)
    tab.name("kitchen")
    tab.notice.get_by_text("There is a room named kitchen already").wait_for()
    tab.name(MARKUP)
    edited(tab, 1)
    tab.button("study").click()
    tab.page.get_by_label("Merge into").select_option("kitchen")
    tab.button("Merge into").click()
    edited(tab, 2)
    tab.button("kitchen").click()
    tab.button("Split").click()
    tab.tap(10, -1)
    tab.tap(10, 1)
    tab.button("The other side").click()
    tab.name("pantry")
    edited(tab, 3)
    tab.button("Stretch").click()
    tab.tap(6, 0)
    tab.tap(4, 0)
    tab.name("porch")
    edited(tab, 4)
    tab.button("Rooms").click()
    for count, room in ((5, "porch"), (6, "pantry")):
        tab.button(room).click()
        tab.button("Remove").click()
        edited(tab, count)
    tab.button("Undo").click()
    edited(tab, 5)
    assert Site.read(site).rooms == ("hall", "kitchen", "study")

    save(tab)
    assert rooms_along(site, 1, 5, 7, 9, 11) == [MARKUP, None, "kitchen", "kitchen", "pantry"]
    tab.button("Undo the last save").click()
    tab.button("study").wait_for()
    assert rooms_along(site, 1, 5, 11) == ["hall", "kitchen", "study"]


def test_a_goal_is_dragged_and_the_map_is_laid_on_a_plan(open_tab, corridor, tmp_path):
    site, address = corridor
    tab = open_tab(f"{address}#edit")
    goal = next(goal for goal in site_goals(Site.read(site)) if goal.room == "kitchen")
    tab.drag(goal.pose[:2], (5, 0.3))
    edited(tab, 1)

    Image.new("RGB", (600, 600), "grey").save(tmp_path / "plan.png")
    tab.button("Floor plan").click()
    tab.page.locator("input[type=file]").set_input_files(tmp_path / "plan.png")
    tab.page.locator("#plan").wait_for()
    tab.drawn()
    # The plan is centred in its pane, so these taps are its middle and a point straight above.
    pane = tab.page.locator("#plan").bounding_box()
    for up in (0, 150):
        tab.page.mouse.click(pane["x"] + pane["width"] / 2, pane["y"] + pane["height"] / 2 - up)
    tab.tap(2, 0)
    tab.tap(8, 0)
    tab.button("Lay the map on the plan").click()
    edited(tab, 2)
    save(tab)

    goal = next(goal for goal in site_goals(Site.read(site)) if goal.room == "kitchen")
    assert goal.pose == pytest.approx((5, 0.3, 0), abs=0.03)
    transform = Editor(site).plans[0].transform
    assert transform @ (300, 300, 1) == pytest.approx((2, 0), abs=0.1)
    x, y = transform @ (300, 0, 1)
    assert x > 8
    assert y == pytest.approx(0, abs=0.1)
    tab.page.get_by_role("link", name="Site").click()
    tab.button("Floor plan").click()
    assert redraws(tab, "Floor plan")


def test_a_second_tab_cannot_overwrite_the_first_unawares(open_tab, corridor):
    site, address = corridor
    first, second = tabs = [open_tab(f"{address}#edit") for _ in range(2)]
    for tab, room, name in zip(tabs, ("hall", "study"), ("porch", "den"), strict=True):
        tab.button(room).click()
        tab.name(name)
        edited(tab, 1)
    save(first)
    second.button("Save").click()
    assert "changed elsewhere" in second.notice.get_by_text("nothing was saved").inner_text()
    assert set(Site.read(site).rooms) == {"porch", "kitchen", "study"}

    second.button("Load it, keep my edits").click()
    second.button("porch").wait_for()
    save(second)
    assert set(Site.read(site).rooms) == {"porch", "kitchen", "den"}
