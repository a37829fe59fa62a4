from contextlib import closing

import numpy as np
import pytest

from roomfix.core.errors import InputError
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags import storage
from roomfix.io.bags.bag import Bag
from roomfix.io.bags.frames import FrameReader
from roomfix.sim import messages


def numbered_frames(make, numbers, side=16, stamp=lambda time: time, recorded=lambda time: time):
    """Two a second, with the odometry. A frame's number is its brightness."""
    for number in numbers:
        time, picture = number / 2, np.full((side, side, 3), number, np.uint8)
        yield "/odom", recorded(time), make.odom(time, x=time / 2)
        frame = messages.image(messages.header(make.START + stamp(time), "camera"), picture, "rgb8")
        yield "/camera/image_raw", recorded(time), frame


def numbers_at(make, path, times):
    with closing(FrameReader(Bag(path), RobotSettings())) as reader:
        return [reader.at(make.START + time)[0, 0, 0] for time in times]


@pytest.mark.parametrize("kind", [("mcap",), ("mcap", "FILE"), ("sqlite3", "MESSAGE"), ("ros1", "LZ4")])
def test_it_finds_the_nearest_frame_in_every_format(make, tmp_path, kind):
    path = make.write_bag(tmp_path / "run", numbered_frames(make, range(60)), *kind)
    assert numbers_at(make, path, [20.1, 0, 29.9, 7.4]) == [40, 0, 59, 15]
    for outside in (-5, 40):
        with pytest.raises(InputError, match="no frame at this moment"):
            numbers_at(make, path, [outside])


@pytest.mark.parametrize(
    "clocks",
    [
        {"stamp": lambda time: time + 86_400},
        {"stamp": lambda time: -1_700_000_000},
        {"recorded": lambda time: 5000 + time},
        {"recorded": lambda time: 1.6 * time},
    ],
    ids=["camera's own", "none", "recorder's own", "slow simulator"],
)
def test_it_goes_by_the_readings_clock(make, tmp_path, clocks):
    path = make.write_bag(tmp_path / "run", numbered_frames(make, range(60), **clocks))
    assert numbers_at(make, path, [25, 3, 12.5]) == [50, 6, 25]


def test_it_finds_frames_in_each_file_of_a_split_bag(make, tmp_path):
    (tmp_path / "run").mkdir()
    for part in range(3):
        written = make.write_bag(
            tmp_path / f"run_{part}", numbered_frames(make, range(20 * part, 20 * part + 20))
        )
        next(written.glob("*.mcap")).rename(tmp_path / "run" / f"run_{part}.mcap")
    assert numbers_at(make, tmp_path / "run", [25, 3, 12.5]) == [50, 6, 25]


def test_it_reads_only_the_chunks_around_the_frame(make, tmp_path, monkeypatch):
    path = make.write_bag(tmp_path / "run", numbered_frames(make, range(200), side=256))
    unpacked, decompress = [], storage.decompress
    with closing(FrameReader(Bag(path), RobotSettings())) as reader:
        monkeypatch.setattr(
            storage, "decompress", lambda *chunk: unpacked.append(chunk[2]) or decompress(*chunk)
        )
        assert reader.at(make.START + 90)[0, 0, 0] == 180
    assert 0 < sum(unpacked) < 0.15 * 200 * 256 * 256 * 3


def test_a_bag_without_a_camera_is_named(make, tmp_path):
    with pytest.raises(InputError, match="run has no camera frames"):
        FrameReader(Bag(make.write_bag(tmp_path / "run", make.drive(1))), RobotSettings())
