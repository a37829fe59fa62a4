"""The verdict on made-up surveys, each with one known weakness."""

import json
from dataclasses import fields

import numpy as np
import pytest

from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.report.site import plan_sections
from roomfix.report.summary import Grade, summarize
from roomfix.site.review import FieldTest, Review, RoomTest, Weakness
from roomfix.survey.build import Survey
from roomfix.vision.views import Views

# A hall from x = 0 to 50 m, and then a store to 100 m.
TRAJECTORY = SurveyTrajectory(
    np.column_stack([np.arange(1000) / 10, np.zeros(1000)]), np.zeros(1000, int), np.arange(1000) // 500
)
FOUND, NOT_FOUND = FieldTest(8, 8, True, 4.0, 0.1, True), FieldTest(8, 2, True, 9.0, 0.3, False)


def review(weakness=Weakness.ONE_PASS, start=0, end=0, **more):
    x = np.arange(start, end, 0.5)
    floors, no_loops = np.zeros(len(x), int), (np.zeros((0, 2, 2)), np.zeros(0, int), np.zeros(0, bool))
    return Review(*no_loops, np.column_stack([x, 0 * x]), floors, floors + weakness, **{"doubts": ()} | more)


def camera(*confusion):
    rooms = np.repeat([0, 1], np.sum(confusion, axis=1))
    return Views(*[rooms] * len(fields(Views))), RoomTest(np.array(confusion))


@pytest.mark.parametrize(
    ("parts", "grade", "words"),
    [
        ([TRAJECTORY, review(), FOUND], Grade.GOOD, "after about 4.0 m"),
        ([TRAJECTORY, review(Weakness.ONE_PASS, 0, 10), FOUND], Grade.GOOD, "covered well"),
        (
            [TRAJECTORY, review(Weakness.ONE_PASS, 60, 90), FOUND],
            Grade.USABLE,
            "30 m of the path, around (75.0, 0.0) in store",
        ),
        ([TRAJECTORY, review(Weakness.LOOSE, 10, 14), FOUND], Grade.USABLE, "in hall, may be misplaced"),
        (
            [TRAJECTORY, review(doubts=("a closed no loop, so the map cannot be trusted: cross it",))],
            Grade.DRIVE_AGAIN,
            "trusted. Cross it.",
        ),
        ([TRAJECTORY, review(unplaced=("annex",)), FOUND], Grade.DRIVE_AGAIN, "lacks annex"),
        (
            [TRAJECTORY, review(), FieldTest(1, 1, False, 9.0, 0.1, False)],
            Grade.USABLE,
            "too short to be sure",
        ),
        ([TRAJECTORY, review(), NOT_FOUND], Grade.DRIVE_AGAIN, "on 2 of 8"),
        (
            [TRAJECTORY, review(Weakness.FEATURELESS, 0, 80), FOUND],
            Grade.DRIVE_AGAIN,
            "Another pass will not help",
        ),
        (
            [TRAJECTORY, review(Weakness.FEATURELESS, 0, 80), NOT_FOUND, *camera((20, 0), (0, 20))],
            Grade.GOOD,
            "100%",
        ),
        ([TRAJECTORY, review(), *camera((16, 4), (4, 16))], Grade.GOOD, "80%"),
        (camera((16, 4), (4, 16)), Grade.USABLE, "confuses hall with store"),
        (camera((10, 10), (10, 10)), Grade.DRIVE_AGAIN, "50%"),
        (camera((20, 0), (0, 2)), Grade.USABLE, "views of store"),
    ],
)
def test_the_verdict_names_the_gravest_cause_and_its_place(parts, grade, words):
    summary = summarize(Survey(("hall", "store"), (0.0,), list(parts)))
    assert summary.grade is grade
    assert words in str(summary.verdict)
    assert json.loads(json.dumps(summary.as_json(), allow_nan=False))["verdict"]["grade"] == grade.value


@pytest.mark.parametrize(("most", "advice"), [(22, "a higher --most-views"), (2000, "Add more pictures")])
def test_too_few_views_are_put_down_to_their_cause(most, advice):
    made = {"camera": {"most_views": most}}
    assert (
        advice
        in summarize(Survey(("hall", "store"), (), [*camera((20, 0), (0, 2))], made=made)).verdict.advice
    )


def test_the_report_advises_only_on_what_it_highlights():
    def advice(found):
        return plan_sections(TRAJECTORY, found, ("hall", "store"), (0.0,), [])[1].text

    assert advice(review()) == "No stretch needs another pass."
    assert "Red" in advice(review(Weakness.LOOSE, 0, 5))
    assert "Drive" not in advice(review(Weakness.FEATURELESS, 0, 5))
