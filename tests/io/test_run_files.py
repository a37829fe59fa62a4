import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roomfix.core.errors import InputError
from roomfix.core.geometry import Pose2D, wrap
from roomfix.core.readings import ReferencePose
from roomfix.core.results import Estimate, Fix, Status
from roomfix.io.output import RECORD_FILE, replacing
from roomfix.io.runs import Run, read_run, write_run
from roomfix.io.tables.rooms import as_text, from_text, read_rooms, room_writer
from roomfix.io.tables.tum import read_tum, tum_line

METRES = st.floats(-1e4, 1e4)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(0, 2e9), METRES, METRES, METRES, st.floats(-math.pi, math.pi))
def test_a_pose_survives_the_tum_format(tmp_path_factory, stamp, x, y, height, yaw):
    path = tmp_path_factory.getbasetemp() / "one.tum"
    path.write_text(tum_line(stamp, Pose2D(x, y, yaw), height))
    (back,) = read_tum(path)
    found = (
        back.stamp - stamp,
        back.pose.x - x,
        back.pose.y - y,
        back.height - height,
        wrap(back.pose.yaw - yaw),
    )
    assert found == pytest.approx([0] * 5, abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# a drive\r\n\r\n1.5 2 3 0 0 0 0 1\r\n",
        "stamp,x,y,z,qx,qy,qz,qw\n1.5,2,3,0,0,0,0,1",
        "1.5, 2, 3, 0, 0, 0, 0, 1",
        "First floor\n1,5;2;3;0;0;0;0;1",
        "1.5e0\t2\t3\t0\t0\t0\t0\t1",
    ],
)
def test_tum_as_people_save_it(tmp_path, text):
    (tmp_path / "a.tum").write_bytes(text.encode())
    assert read_tum(tmp_path / "a.tum") == [ReferencePose(1.5, Pose2D(2, 3, 0), 0)]


@pytest.mark.parametrize("line", ["2 0 0 0 0 0 1", "2 nan 0 0 0 0 0 1", "2 0 0 0 0 0 0 0", "the end"])
def test_a_bad_tum_line_is_named(tmp_path, line):
    (tmp_path / "a.tum").write_text(f"1 0 0 0 0 0 0 1\n{line}\n")
    with pytest.raises(InputError, match="line 2"):
        read_tum(tmp_path / "a.tum")


@settings(derandomize=True, deadline=None)
@given(st.text("=+-@' a"))
def test_no_name_becomes_a_formula_and_each_comes_back(name):
    assert not as_text(name).lstrip().startswith(tuple("=+-@"))
    assert from_text(as_text(name)) == name


def test_room_names_survive_the_csv(tmp_path):
    names = ["=SUM(A1)", 'hall, "east"', "Küche; 2", "-1"]
    with replacing(tmp_path / "a.csv") as file:
        write = room_writer(file)
        for stamp, name in enumerate(names):
            write(stamp, name, 1.0)
    assert [label.room for label in read_rooms(tmp_path / "a.csv")] == names


def test_a_run_comes_back_and_a_failed_one_leaves_it_whole(tmp_path):
    fix = Fix(Pose2D(1, 2, 0), np.array([[4, 1, 0], [1, 3, 0], [0, 0, 2e-7]]), 1, 3.0)
    estimates = [Estimate(1, Status.SEARCHING, "unknown", 0), Estimate(2, Status.TRACKING, "hall", 1, fix)]
    write_run(tmp_path, "day.1", estimates)

    def failing():
        yield estimates[0]
        raise InputError("damaged")

    with pytest.raises(InputError):
        write_run(tmp_path, "day.1", failing())
    assert len(files := set(tmp_path.iterdir()) - {tmp_path / RECORD_FILE}) == 3
    assert [read_run(file) for file in files] == [Run.of(estimates)] * 3
