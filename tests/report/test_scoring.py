import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import ReferencePose, RoomLabel
from roomfix.core.settings.evaluation import EvaluationSettings
from roomfix.io.runs import Run, Spread
from roomfix.report.scoring import aligned, frames_differ, pooled, score
from roomfix.report.verdict import breaches


def path(seconds, aside=0.0, height=0.0, yaw=math.pi - 0.01):
    return [ReferencePose(2.0 * n, Pose2D(n, aside, yaw), height) for n in seconds]


TRUTH = Run(path(range(100)), [RoomLabel(0, "hall"), RoomLabel(100, "kitchen")])


def test_errors_are_taken_over_the_poses_on_the_right_floor():
    run = Run(
        path(range(10, 50), 0.3, yaw=0.01 - math.pi) + path(range(50, 90), 0.5) + path(range(90, 95), 0, 3)
    )
    poses = score(run, TRUTH).poses
    found = poses.mean, poses.percentile(95), poses.heading, poses.lost, poses.wrong_floor
    assert found == pytest.approx((0.4, 0.5, math.degrees(0.01), 15, 5))


@pytest.mark.parametrize(("delay", "lost"), [(-0.9, 0), (-1.1, 100), (0.1, 100)])
def test_only_a_fresh_answer_given_by_then_counts(delay, lost):
    run = Run([ReferencePose(pose.stamp + delay, pose.pose) for pose in TRUTH.poses])
    assert score(run, TRUTH).poses.lost == lost


@pytest.mark.parametrize("skip", [{"skip_metres": 10}, {"skip_seconds": 20}])
def test_a_cold_start_can_be_left_out(skip):
    poses = score(Run(path(range(10, 100))), TRUTH, EvaluationSettings(**skip)).poses
    assert (len(poses.stamps), poses.lost, poses.mean) == (90, 0, 0)


@pytest.mark.parametrize("truth", [TRUTH, Run(rooms=TRUTH.rooms)])
def test_labels_hold_until_the_next_and_unknown_is_wrong(truth):
    said = ["unknown"] * 20 + ["hall"] * 100 + ["kitchen"] * 80
    run = Run(rooms=[RoomLabel(second, room) for second, room in enumerate(said)])
    assert score(run, truth).rooms.wrong == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize(("claimed", "inside"), [(1, 95), (1 / 4, 52.7)])
def test_an_honest_covariance_holds_the_truth_95_times_in_100(claimed, inside):
    covariance = np.array([[0.5, 0.3], [0.3, 0.25]])
    errors = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 4000)
    run = Run(
        [ReferencePose(n, Pose2D(*error)) for n, error in enumerate(errors)],
        spreads=[Spread(n, *claimed * covariance.ravel()[[0, 1, 3]], 1) for n in range(4000)],
    )
    truth = Run([ReferencePose(n, Pose2D()) for n in range(4000)])
    assert score(run, truth).poses.inside_ellipse == pytest.approx(inside, abs=2)


def test_pooling_weighs_each_stamp_alike():
    short = score(Run(path(range(20), 1.0)), Run(path(range(20))))
    assert pooled([short, score(Run(path(range(100), 0.4)), TRUTH)]).poses.mean == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("run", "limits", "broken"),
    [
        (Run(path(range(100), 0.3)), {"max_mean_error": 0.5}, ""),
        (Run(path(range(100), 0.3)), {"max_p95_error": 0.2}, "0.30 m is beyond --max-p95-error 0.2"),
        (Run(path(range(40))), {"max_mean_error": 0.5}, "lost 60.0 % is beyond --max-lost 25"),
        (Run(path(range(40))), {"max_mean_error": 0.5, "max_lost": 70}, ""),
        (Run(path(range(50)) + path(range(50, 100), 0, 3)), {"max_heading_error": 5}, "wrong floor 50.0 %"),
        (Run([]), {"max_mean_error": 0.5, "max_lost": 100}, "nothing could be measured"),
        (Run(path(range(100))), {"max_wrong_rooms": 50}, "nothing could be measured"),
    ],
)
def test_limits(run, limits, broken):
    lines = breaches(score(run, TRUTH), EvaluationSettings(**limits))
    assert len(lines) == bool(broken)
    assert broken in "".join(lines)


def test_room_labels_in_milliseconds_are_refused():
    with pytest.raises(InputError, match="in seconds"):
        score(TRUTH, Run(TRUTH.poses, [RoomLabel(5000, "hall")]))


def test_runs_on_other_clocks_are_refused():
    with pytest.raises(InputError, match="1000 s apart"):
        score(Run(path(range(500, 600))), TRUTH)


@given(st.lists(st.sampled_from([0, 0, 0.0004, 0.05, 2]), min_size=2, max_size=30))
def test_a_run_scores_zero_against_itself_whatever_stamps_repeat(steps):
    stamps = np.cumsum(steps).tolist()
    poses = [ReferencePose(stamp, Pose2D(n, 0, n / 10)) for n, stamp in enumerate(stamps)]
    run = Run(poses, [RoomLabel(stamp, ("hall", "unknown", "den")[n % 3]) for n, stamp in enumerate(stamps)])
    result = score(run, run)
    assert (result.poses.percentile(100), result.poses.lost, result.rooms.wrong) == (0, 0, 0)


@given(st.floats(-100, 100), st.floats(-100, 100), st.floats(-3, 3))
def test_aligning_finds_the_frame_though_a_stretch_is_wrong(x, y, yaw):
    frame = Pose2D(x, y, yaw)
    truth = [ReferencePose(n, Pose2D(10 * math.cos(n / 20), 6 * math.sin(n / 20), 0)) for n in range(100)]
    poses = [
        ReferencePose(one.stamp, frame.step_to(one.pose if one.stamp >= 10 else Pose2D(9, 9, 0)))
        for one in truth
    ]
    along_x = np.array([math.cos(yaw), -math.sin(yaw)])
    spread = Spread(50, *np.outer(along_x, along_x).ravel()[[0, 1, 3]], 0.1)
    run, found = aligned(Run(poses, spreads=[spread]), Run(truth))
    assert found == pytest.approx(frame, abs=0.01 + 0.001 * math.hypot(x, y))
    assert score(run, Run(truth)).poses.percentile(50) < 0.01
    assert run.spreads[0] == pytest.approx((50, 1, 0, 0, 0.1), abs=0.01)
    assert not frames_differ(run, Run(truth))


def test_a_run_that_is_merely_bad_is_not_taken_for_one_in_another_frame():
    noise = np.random.default_rng(0).normal(0, 2, 100)
    assert not frames_differ(Run([path([n], aside)[0] for n, aside in enumerate(noise)]), TRUTH)
    assert frames_differ(Run(path(range(100), 2.0)), TRUTH)
