"""What a user of the library meets first."""

import subprocess
import sys

import numpy as np
import pytest

import roomfix
from roomfix import Frame, RoomfixError, Run
from roomfix.core.geometry import Pose2D
from roomfix.core.results import Estimate, Fix, Status
from roomfix.io.runs import write_run

GREY = np.arange(240, dtype=np.uint8).reshape(12, 20)
RGB = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])


def test_the_package_offers_its_names_and_loads_only_what_is_asked_for():
    script = "import sys, roomfix; assert 'numpy' not in sys.modules; roomfix.Site; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"torch", "onnxruntime", "cv2", "scipy", "matplotlib"} & set(done.stdout.split())
    assert [getattr(roomfix, name).__name__ for name in roomfix.__all__] == roomfix.__all__


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (GREY, np.dstack([GREY] * 3)),
        (GREY[..., None] / 255, np.dstack([GREY] * 3)),
        (RGB / 255, RGB),
        (RGB.astype(np.float32), RGB),
        (np.dstack([RGB, GREY]), RGB),
    ],
)
def test_a_grey_or_float_image_is_converted(given, meant):
    np.testing.assert_array_equal(Frame(0.0, given).image, meant, strict=True)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (RGB.transpose(2, 0, 1), r"not \(3, 12, 20\)"),
        (RGB.astype(np.uint16), "not of uint16"),
        (RGB / 60 - 2, "from -2 to"),
        (RGB * np.nan, "from nan"),
        (None, "shape"),
    ],
)
def test_any_other_image_is_refused_by_name(given, cause):
    with pytest.raises(RoomfixError, match=cause):
        Frame(0.0, given)


def test_a_run_is_a_table_with_gaps_where_it_was_lost(tmp_path):
    fix = Fix(Pose2D(1, 2, 0.5), np.diag([0.1, 0.2, 0.3]), 1, 3.0)
    estimates = [
        Estimate(1.0, Status.SEARCHING, "unknown", 0),
        Estimate(2.0, Status.TRACKING, "hall", 1, fix),
        Estimate(3.0, Status.LOST, "hall", 1),
    ]
    write_run(tmp_path, "run", estimates)
    for table in (Run.of(estimates).table(), roomfix.read_run(str(tmp_path / "run.tum")).table()):
        assert table.room.tolist() == ["unknown", "hall", "hall"]
        np.testing.assert_array_equal(table.x, [np.nan, 1, np.nan])
        assert tuple(table[1])[:5] == pytest.approx((2, 1, 2, 0.5, 3), abs=1e-5)
        assert (table.yy[1], table.yaw_variance[1]) == (0.2, 0.3)
