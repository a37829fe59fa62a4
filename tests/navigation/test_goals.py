import math
import shutil

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.errors import InputError
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.navigation.goals import GOALS_FILE, goals_named, goals_template, review_goals, site_goals
from roomfix.site.site import Site
from roomfix.site.writer import write_site


def goals(site):
    return {goal.room: goal for goal in site_goals(Site.open(site))}


def test_each_goal_is_on_driven_ground_well_inside_its_room(site, building):
    trajectory = Site.open(site).part(SurveyTrajectory)
    for room in building.rooms:
        goal = goals(site)[room.name]
        assert goal.floor == room.floor
        assert math.dist(goal.pose[:2], room.centre) < 1
        ahead = np.array(goal.pose[:2]) + 0.2 * np.array([math.cos(goal.pose.yaw), math.sin(goal.pose.yaw)])
        assert trajectory.nearest(np.array([goal.pose[:2], ahead]), goal.floor)[0] == pytest.approx(
            0, abs=0.15
        )


def test_a_name_used_on_two_floors_has_a_goal_on_each(site):
    trajectory = Site.open(site).part(SurveyTrajectory)
    write_site(
        site,
        ["=hall", "attic"],
        (0.0, 3.0),
        [SurveyTrajectory(trajectory.positions, trajectory.floors, 0 * trajectory.rooms)],
        {},
    )
    opened = Site.open(site)
    template = goals_template(opened.part(SurveyTrajectory), opened.rooms)[GOALS_FILE]
    assert template.decode().splitlines()[1:] == ["'=hall,,,,0", "'=hall,,,,1"]
    (site / GOALS_FILE).write_text("room,x,y,floor\n'=hall,2,2,1\n")
    found = goals_named("=HALL", opened, site_goals(opened))
    assert [(goal.floor, goal.edited) for goal in found] == [(0, False), (1, True)]
    with pytest.raises(InputError, match="pictures only"):
        goals_named("attic", opened, found)


@pytest.mark.parametrize(
    "text",
    [
        "room,x (m),y (m),yaw (deg),floor\nkitchen,1.5,2,90,0\noffice,,,,0\nrenamed,,,,0\n",
        "\ufeffMy goals\r\n\r\nName;Y;X;Heading\r\nKitchen;2;1,5;90\r\n;;;\r\n",
        "room\tx (cm)\ty (cm)\tyaw (rad)\nkitchen\t150\t200\t1.5708\n",
    ],
)
def test_an_edit_is_read_as_people_save_it(site, text):
    before = goals(site)
    (site / GOALS_FILE).write_text(text)
    after = goals(site)
    assert after.pop("kitchen").pose == pytest.approx((1.5, 2, math.pi / 2), abs=1e-4)
    assert after.items() < before.items()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("kitchn,1,1,0,", "line 2: .*no room 'kitchn': the nearest names are kitchen"),
        ("kitchen,6,6,0,", "not in kitchen"),
        ("kitchen,-40,1,0,", "not in kitchen"),
        ("kitchen,1,,0,", "y must be a number"),
        ("kitchen,1,1,0,1", "floor of kitchen must be 0"),
        ("kitchen,1,1,0,\nkitchen,2,2,0,", "line 3: kitchen has a goal in an earlier row"),
    ],
)
def test_a_goal_that_cannot_be_right_is_refused(site, row, cause):
    (site / GOALS_FILE).write_text(f"room,x,y,yaw,floor\n{row}\n")
    with pytest.raises(InputError, match=cause):
        goals(site)


def test_edits_survive_an_update_and_a_new_survey(sample_site, sample_bags, tmp_path, capsys):
    site = shutil.copytree(sample_site, tmp_path / "site")
    survey = ["survey", "--out", str(site), "--image-topic", "none"]
    edited = (site / GOALS_FILE).read_text().replace("kitchen,,,", "kitchen,1.5,2,90")
    (site / GOALS_FILE).write_text(edited)
    for again in ([str(sample_bags / "run"), "--update"], [str(sample_bags / "survey"), "--replace"]):
        assert main([*survey, *again]) == 0
        assert (site / GOALS_FILE).read_text() == edited
    capsys.readouterr()
    assert main(["goto", str(site)]) == 0
    assert "kitchen: x 1.50 m, y 2.00 m, yaw 90°, floor 0 (from goals.csv)" in capsys.readouterr().out


def test_a_survey_in_another_frame_names_the_edit_that_no_longer_fits(site, caplog):
    (site / GOALS_FILE).write_text("room,x,y\nkitchen,1.5,2\n")
    opened = Site.open(site)
    trajectory = opened.part(SurveyTrajectory)
    write_site(
        site,
        opened.rooms,
        opened.floors,
        [SurveyTrajectory(trajectory.positions - 6, trajectory.floors, trajectory.rooms)],
        {},
    )
    review_goals(Site.open(site))
    assert "line 2: that is not in kitchen" in caplog.text
    assert (site / GOALS_FILE).read_text() == "room,x,y\nkitchen,1.5,2\n"
