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
