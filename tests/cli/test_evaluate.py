import json
import re
from pathlib import Path

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix, Status
from roomfix.io.runs import read_run, write_run

BAG = Path(__file__).parents[2] / "bags" / "run"


@pytest.fixture
def out(tmp_path):
    """A run that is 0.3 m beside the truth, and always in the kitchen."""
    truth = read_run(BAG).poses
    fixes = [Fix(one.pose.compose(Pose2D(0, 0.3, 0)), np.eye(3) / 10, 0, one.height) for one in truth]
    estimates = [
        Estimate(t.stamp, Status.TRACKING, "kitchen", 1, f) for t, f in zip(truth, fixes, strict=True)
    ]
    write_run(tmp_path, "run", estimates)
    write_run(tmp_path, "lost", [Estimate(one.stamp, Status.SEARCHING, "unknown", 0) for one in truth])
    return tmp_path


def evaluate(capsys, *arguments):
    status = main(["evaluate", *map(str, arguments)])
    printed = capsys.readouterr()
    return status, re.sub(" +", " ", printed.out), printed.err


def test_a_folder_is_scored_against_its_bag(out, capsys):
    status, printed, _ = evaluate(capsys, out, BAG, "--max-mean-error", 0.4)
    assert status == 0
    assert "mean error 0.30 m" in printed
    assert "ellipse 100.0 %" in printed
    assert "Good: " in printed
    assert 0 < float(re.search(r"wrong rooms (\S+)", printed)[1]) < 100
    assert (out / "evaluation.html").read_text(encoding="utf-8").count("data:image/png") == 3


def test_a_lost_run_fails_its_limit_and_still_gets_its_report(out, capsys):
    report = out / "new" / "lost.html"
    status, _, errors = evaluate(
        capsys, out / "lost.tum", out / "run.tum", "--max-p95-error", 9, "--report", report
    )
    assert status == 1
    assert "lost 100.0 % is beyond --max-lost 25" in errors
    assert "Limits not kept" in report.read_text(encoding="utf-8")


def test_several_runs_are_paired_by_name_and_pooled(out, capsys):
    status, printed, _ = evaluate(capsys, out, BAG, out / "lost.rooms.csv")
    assert status == 0
    assert "all 2 runs\nmean error 0.30 m" in printed


def test_mistakes_are_named_and_overwrite_nothing(out, capsys):
    before = (out / "run.tum").read_bytes()
    (out / "other.txt").write_bytes(before)
    assert "must end in .html" in evaluate(capsys, out, BAG, "--report", out / "run.tum")[2]
    assert "the estimate comes first" in evaluate(capsys, BAG, out)[2]
    assert "no run named other; it has lost, run" in evaluate(capsys, out, out / "other.txt")[2]
    assert "does not exist" in evaluate(capsys, out, out / "gone")[2]
    assert (out / "run.tum").read_bytes() == before


def test_an_error_has_another_status_than_a_breached_limit(out, capsys):
    assert evaluate(capsys, out, BAG, "--max-mean-error", 0.1)[0] == 1
    assert evaluate(capsys, out, out / "gone", "--max-mean-error", 0.1)[0] == 2
    assert evaluate(capsys, out, "--max-mean-error", 0.1)[0] == 2


def test_a_run_in_another_frame_is_hinted_at_and_can_be_aligned(tmp_path, capsys):
    frame = Pose2D(20, -7, 2.0)
    estimates = [
        Estimate(one.stamp, Status.TRACKING, "hall", 1, Fix(frame.compose(one.pose), np.eye(3), 0, 0))
        for one in read_run(BAG).poses
    ]
    write_run(tmp_path, "run", estimates)
    said = evaluate(capsys, tmp_path, BAG)[1]
    assert "give --align" in said and "larger than the localizer claims" not in said
    status, printed, _ = evaluate(capsys, tmp_path, BAG, "--align", "--json", "--max-mean-error", 0.01)
    figures = json.loads(printed)
    assert (status, figures["breaches"], figures["frames_differ"]) == (0, [], [])
    assert figures["all"]["mean_error_m"] < 0.001
    assert figures["alignments"]["run"] == pytest.approx(frame.inverse()._asdict(), abs=1e-3)


def test_runs_without_a_reference_are_plotted(out, capsys):
    status, printed, _ = evaluate(capsys, out, "--json")
    runs = json.loads(printed)["runs"]
    assert (status, runs["run"]["lost_percent"], runs["lost"]["lost_percent"]) == (0, 0, 100)
    assert runs["lost"]["first_pose_after_s"] is None
    assert (out / "evaluation.html").read_text(encoding="utf-8").count("data:image/png") == 3


def scored_rooms(folder, capsys, run, reference):
    for name, rows in (("run.rooms.csv", run), ("truth.csv", reference)):
        (folder / name).write_text("stamp,room\n" + "".join(f"{stamp},{room}\n" for stamp, room in rows))
    return evaluate(capsys, folder / "run.rooms.csv", folder / "truth.csv")


def test_rooms_are_scored_in_any_spelling_and_a_rename_is_pointed_out(tmp_path, capsys):
    run = [(second, "living room" if second < 15 else "study") for second in range(20)]
    truth = [(second, "Living_Room" if second < 15 else "office") for second in range(20)]
    printed = scored_rooms(tmp_path, capsys, run, truth)[1]
    assert "wrong rooms 25.0 %" in printed
    assert "says study where the reference says office" in printed


def test_a_room_table_on_another_clock_is_refused(tmp_path, capsys):
    run = [(1_700_000_000 + second, "hall") for second in range(20)]
    status, _, errors = scored_rooms(tmp_path, capsys, run, [(0, "hall")])
    assert status == 2 and "share a clock" in errors
