"""The command, and the recordings that it made for bags/."""

from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
import yaml
from PIL import ExifTags, Image

from roomfix.cli.main import main
from roomfix.core.readings import MagneticField, Odometry, PendingFrame, ReferencePose, RoomLabel
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.settings.simulation import Imitation, SimulationSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.recording import read_readings
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.output_folder import MANIFEST, check_own
from roomfix.sim.scenario import simulate

BAGS = Path(__file__).parents[2] / "bags"


def run(out, *options):
    return main(["simulate", str(out), "--outputs", "run", "--run-seconds", "4", *options])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def column(bag, kind, name):
    return np.array([getattr(reading, name) for reading in read_readings(bag, RobotSettings(), [kind])])


def test_it_writes_every_output(tmp_path):
    options = ["--room-count", "1", "--floor-count", "2", "--frame-rate", "0.1", "--photo-count", "4"]
    assert main(["simulate", str(tmp_path), "--outputs", "survey,run,photos,map", *options]) == 0
    assert column(tmp_path / "survey", RoomLabel, "room").tolist() == ["kitchen", "living room"]
    assert np.ptp(column(tmp_path / "run", Odometry, "stamp")) == pytest.approx(75)
    assert sorted(path.stem for path in (tmp_path / "map").glob("*.pgm")) == ["floor-0", "floor-1"]
    tags = []
    for path in sorted((tmp_path / "photos" / "living room").iterdir()):
        with Image.open(path) as photo:
            tags.append(photo.getexif().get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSImgDirection])
    # They turn counter-clockwise from east, and a compass counts clockwise from north.
    assert [float(tag) // 90 for tag in tags] == [0, 3, 2, 1]


def test_sensors_and_the_reference_can_be_left_out(tmp_path):
    assert run(tmp_path, "--leave-out", "camera,odometry,reference") == 0
    assert set(Bag(tmp_path / "run").topics) == {"/tf_static", "/imu/data_raw", "/imu/mag"}


def test_a_known_robot_is_imitated(tmp_path):
    assert set(get_args(Imitation)) == set(IMITATIONS)
    assert run(tmp_path, "--robot", "nao") == 0
    assert Bag(tmp_path / "run").topics["/camera/front/image_raw"].count == 41


def test_the_events_happen(tmp_path):
    for event in ("stand", "carried", "magnet"):
        assert run(tmp_path / event, "--run-event", event, "--floor-count", "2", "--run-seconds", "12") == 0
    assert np.ptp(column(tmp_path / "stand/run", ReferencePose, "pose"), axis=0).max() < 1e-6
    assert column(tmp_path / "carried/run", ReferencePose, "height")[[59, 61]].tolist() == [0, 3]
    assert column(tmp_path / "magnet/run", MagneticField, "field")[120, 2] < -65e-6


def test_it_replaces_its_own_output_and_leaves_its_neighbours(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert run(tmp_path) == 0
    first = contents(tmp_path)
    assert run(tmp_path, "--run-seed", "2") == 0
    assert contents(tmp_path) != first
    assert run(tmp_path) == 0
    assert contents(tmp_path) == first


@pytest.mark.parametrize("name", ["notes.txt", "metadata.yaml", MANIFEST])
def test_it_refuses_a_folder_with_something_added_or_edited(tmp_path, capsys, name):
    assert run(tmp_path) == 0
    (tmp_path / "run" / name).write_text("mine")
    before = contents(tmp_path)
    assert run(tmp_path, "--outputs", "map,run") != 0
    assert "would be lost" in capsys.readouterr().err
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["run", "run/drive.mcap", f"run/{MANIFEST}"])
def test_it_refuses_what_it_never_made(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert run(tmp_path) != 0
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_an_interrupted_run_leaves_the_old_one_whole(tmp_path):
    def interrupted(items, label, total=None):
        yield next(iter(items))
        raise KeyboardInterrupt

    assert run(tmp_path) == 0
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, SimulationSettings(outputs=("run",)), interrupted)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--run-start", "attic"], "attic"),
        (["--refurnished-room", "attic"], "attic"),
        (["--room-count", "100000"], "100"),
        (["--leave-out", "sonar"], "magnetometer"),
        (["--leave-out", "camera,imu,magnetometer,odometry"], "sensor"),
        (["--topic-namespace", "my robot"], "namespace"),
    ],
)
def test_bad_settings_are_named_and_nothing_is_written(tmp_path, capsys, options, cause):
    assert run(tmp_path, *options) != 0
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_shipped_bags_are_small():
    assert sum(map(len, contents(BAGS).values())) <= 5_000_000


@pytest.mark.parametrize("name", ["survey", "run"])
def test_the_shipped_bags_are_what_the_simulator_makes(tmp_path, name):
    check_own(BAGS / name)
    simulate(tmp_path, SimulationSettings(**yaml.safe_load((BAGS / name / MANIFEST).read_text())["settings"]))
    shipped, fresh = BAGS / name, tmp_path / name
    for kind, value, tolerance in ((Odometry, "pose", 1e-3), (MagneticField, "field", 1e-7)):
        np.testing.assert_allclose(column(shipped, kind, value), column(fresh, kind, value), atol=tolerance)
    assert len(column(shipped, PendingFrame, "stamp")) == len(column(fresh, PendingFrame, "stamp"))
    assert set(column(shipped, RoomLabel, "room")) == {"kitchen", "living room", "bedroom", "office"}


def test_a_bag_too_large_for_the_disk_is_refused(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1e6))
    assert run(tmp_path, "--imitate", "turtlebot4") != 0
    assert "frame_rate" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
