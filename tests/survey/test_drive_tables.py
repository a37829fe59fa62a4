from datetime import datetime

import pytest

from roomfix.core.errors import InputError
from roomfix.io.tables.drives import Span, read_known_points, read_room_times

START = datetime(2024, 3, 5, 14, 30).timestamp()
ONE = [Span("tour", START, START + 600)]
TWO = [*ONE, Span("Upstairs", START + 1000, START + 1300)]


@pytest.fixture
def rooms(tmp_path):
    def read(text, spans=ONE):
        (tmp_path / "rooms.csv").write_text(text, encoding="utf-8")
        found = read_room_times(tmp_path / "rooms.csv", spans)
        return {
            at: [(round(each.stamp - spans[at].start, 1), each.room) for each in found[at]] for at in found
        }

    return read


@pytest.mark.parametrize(
    "time",
    ["90", "90,0", "90 s", "1.5 min", "1:30", "00:01:30", "1m30s", "1 min 30", "14:31:30", f"{START + 90}"],
)
def test_times_as_people_type_them(rooms, time):
    assert rooms(f"\ufeffMy tour\n\nRoom;Time\nhall;{time}\n") == {0: [(90, "hall")]}


def test_rows_are_sorted_and_one_room_has_one_spelling(rooms):
    table = "time,name\n2:00,Living room\n0:00,hall\n3:00, living  Room \n"
    assert rooms(table) == {0: [(0, "hall"), (120, "Living room"), (180, "Living room")]}


def test_an_end_leaves_a_gap_unnamed(rooms):
    table = "from\tto\troom\n0\t10\ta\n10\t20\tb\n30\t40\tc\n"
    assert rooms(table) == {0: [(0, "a"), (10, "b"), (20, ""), (30, "c"), (40, "")]}


def test_a_bags_name_holds_until_the_next(rooms):
    table = "bag,time,room\ntour,0,a\n,10,b\nbags/upstairs/,5,c\n,0:20,d\n"
    assert rooms(table, TWO) == {0: [(0, "a"), (10, "b")], 1: [(5, "c"), (20, "d")]}


def test_a_stamp_finds_its_bag(rooms):
    assert rooms(f"stamp,room\n{START + 1010},c\n", TWO) == {1: [(10, "c")]}


@pytest.mark.parametrize(
    ("table", "spans", "message"),
    [
        ("time,room\n", ONE, "no rows"),
        ("time,room\n11:00,a\n", ONE, "line 2: 11:00 is outside the drive"),
        ("time,room\nsoon,a\n", ONE, "must be a number"),
        ("time,room\n5,a\n5,b\n", ONE, "line 3: the robot is in 'a'"),
        ("time,end,room\n5,60,a\n30,70,b\n", ONE, "line 3: the robot is in 'a'"),
        ("time,end,room\n50,40,a\n", ONE, "ends before it starts"),
        ("time,room\n400,a\n", TWO, "add a column 'bag'"),
        ("bag,time,room\ncellar,4,a\n", TWO, "no bag 'cellar'"),
        ("time,room\n14:35,a\n", [Span("long", START, START + 2000)], "as minutes and as a time of day"),
    ],
)
def test_what_cannot_be_meant_is_refused(rooms, table, spans, message):
    with pytest.raises(InputError, match=message):
        rooms(table, spans)


def test_known_points_come_in_metres(tmp_path):
    (tmp_path / "points.csv").write_text("Time;X (cm);Y (cm);Note\n1:00;150;-20,5;door\n")
    (point,) = read_known_points(tmp_path / "points.csv", ONE)
    assert point[:4] == pytest.approx((0, START + 60, 1.5, -0.205))


def test_a_name_keeps_nothing_that_cannot_be_seen(rooms):
    table = "time,room\n0,\x1b[31mKu\u0308che\x1b[0m\x07\n10,\u202eKüche\u200b\n"
    assert rooms(table) == {0: [(0, "Küche"), (10, "Küche")]}


def test_a_table_without_names_does_not_wipe_the_bags_labels(rooms):
    with pytest.raises(InputError, match="names no room"):
        rooms("time,room\n0,\n10,\n")
