import shutil
from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag2 import Writer

from roomfix.cli.main import main
from roomfix.core.errors import SiteError
from roomfix.laser.ranger import Ranger
from roomfix.sim import messages
from roomfix.sim.laser.camera import photograph
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import write_calibration_photos
from roomfix.sim.laser.scene import OBSTACLES, WALLS, Decoy, Panel, Scene
from roomfix.sim.laser.trials import TAPED, taped_scene
from roomfix.site.laser import read_calibration
from roomfix.site.writer import write_site

WALL = Scene((Panel(1.7, WALLS["brick"], 0.4),), ambient=0.3)


@pytest.fixture
def calibrate(table, tmp_path, capsys):
    """Calibrates from a typed table beside a copy of the photos. Returns the status and all that was said."""
    shutil.copytree(table.parent, tmp_path, dirs_exist_ok=True)

    def run(text, *options):
        (tmp_path / "typed.csv").write_text(text)
        command = ["calibrate", "laser", str(tmp_path / "typed.csv"), "--out", str(tmp_path / "out")]
        return main([*command, "--lbp-steps", "0", *options]), "".join(capsys.readouterr())

    return run


def test_the_calibration_recovers_the_head_and_comes_with_a_plot(head, calibration, calibration_folder):
    assert calibration.head.focal_length == pytest.approx(head.focal_length, rel=0.02)
    assert calibration.head.origins == pytest.approx(head.origins, abs=0.0015)
    assert "data:image/png" in (calibration_folder / "report.html").read_text()


def test_a_table_from_a_european_spreadsheet_gives_the_same_head(calibrate, calibration, tmp_path):
    rows = [f"{100 * distance:.1f}".replace(".", ",") + f";{100 * distance:.0f}cm" for distance in TAPED]
    status, said = calibrate("\n".join(["Laser head, Monday;", ";", "Distance (cm);Photo", *rows, ";"]))
    assert (status, "65° wide" in said, "Verdict: Good" in said) == (0, True, True)
    assert read_calibration(tmp_path / "out").head.origins == pytest.approx(
        calibration.head.origins, abs=1e-6
    )


def test_a_small_green_head_with_four_distances(tmp_path, frame):
    head = SimulatedHead.random(5, "green", width=640)
    table = write_calibration_photos(tmp_path, head, count=1)
    table.write_text("file distance\n30cm 0,3\n80cm 0,8\n130cm 1,3\n200cm 2\n")
    options = ["--out", str(tmp_path / "out"), "--lbp-steps", "0", "--laser-colour", "green"]
    assert main(["calibrate", "laser", str(table), *options]) == 0
    assert Ranger(read_calibration(tmp_path / "out")).see(frame(WALL, head)).range == pytest.approx(
        1.7, abs=0.02
    )


def test_beams_a_degree_askew_still_calibrate(head, frame, tmp_path):
    askew = replace(head, directions=np.radians([(0.5, -1), (1, 0.6), (-0.3, 1), (-1, 0.9)]))
    table = write_calibration_photos(tmp_path, askew, count=2)
    assert main(["calibrate", "laser", str(table), "--out", str(tmp_path / "out"), "--lbp-steps", "0"]) == 0
    reading = Ranger(read_calibration(tmp_path / "out")).see(frame(WALL, askew))
    truth = WALL.cast(askew.origins, askew.directions)[0].mean()
    assert (reading.range, reading.wall_angle) == (
        pytest.approx(truth, abs=0.01),
        pytest.approx(0.4, abs=0.08),
    )


def test_stretches_of_a_bag_with_a_red_lamp_in_view(calibrate, head, frame, tmp_path):
    rng, kind = np.random.default_rng(0), "sensor_msgs/msg/CompressedImage"
    with Writer(tmp_path / "bag", version=8) as bag:
        camera = bag.add_connection("/webcam/image_raw/compressed", kind, typestore=messages.TYPES)
        for second, distance in enumerate(np.repeat(TAPED, 2)):
            scene = replace(taped_scene(rng, distance), decoys=(Decoy(200, -20, 6, shines=True),))
            message = messages.jpeg(messages.header(100.0 + second, "camera"), photograph(head, scene, rng))
            bag.write(camera, (100 + second) * 10**9, messages.TYPES.serialize_cdr(message, kind))
    rows = [f"bag,{distance},{2 * number},{2 * number + 1.5}" for number, distance in enumerate(TAPED)]
    assert calibrate("\n".join(["bag,distance,start,end", *rows]))[0] == 0
    assert Ranger(read_calibration(tmp_path / "out")).see(frame(WALL)).range == pytest.approx(1.7, abs=0.01)


def test_the_owners_examples_teach_the_network_a_flat_obstacle(calibrate, head, table, frame, tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "coat").mkdir()
    for number, distance in enumerate(np.linspace(0.8, 1.6, 20)):
        scene = Scene((Panel(distance, OBSTACLES["dark cloth"]),))
        (tmp_path / "coat" / f"{number}.jpg").write_bytes(photograph(head, scene, rng))
    text = table.read_text().replace("(m)", "(m),kind") + "coat,,Obstacle\n"
    status, said = calibrate(text, "--lbp-steps", "400")
    assert (status, "also learnt from 20 frames" in said) == (0, True)
    ranger = Ranger(read_calibration(tmp_path / "out"))
    assert ranger.see(frame(Scene((Panel(1.23, OBSTACLES["dark cloth"]),)))).is_obstacle
    assert ranger.see(frame(Scene((Panel(1.23, WALLS["plaster"]),)))).is_wall


@pytest.mark.parametrize(
    ("typed", "instead", "cause"),
    [
        ("130cm,1.3", "130cm,1.4", "line 5: 1.4 m does not fit"),
        ("50cm,0.5", "50cm,0.55", "line 3: 0.55 m does not fit"),
        ("300cm,3.0", "300cm,2.7", "does not fit"),
        ("30cm,0.3", "30cm,30", "distance (cm)"),
        ("30cm,0.3", "30cm,0,3", "semicolons"),
        ("30cm,0.3", "missing,0.3", "no file 'missing'"),
        ("30cm,0.3", "30cm,", "must be a number"),
        ("30cm,0.3", ".,0.3", "did the head move?"),
        ("30cm,0.3\n50cm,0.5\n80cm,0.8\n", "", "4 or more distances"),
        ("distance (m)", "weight", "no header row"),
    ],
)
def test_a_wrong_table_is_refused_by_name(calibrate, table, tmp_path, typed, instead, cause):
    status, said = calibrate(table.read_text().replace(typed, instead, 1))
    assert (status, cause in said) == (1, True), said
    assert not (tmp_path / "out").exists()


def test_a_laser_that_moved_during_calibration_is_refused(calibrate, head, table, tmp_path):
    moved, rng = replace(head, directions=head.directions + np.eye(4, 2) * 0.005), np.random.default_rng(0)
    (tmp_path / "moved.jpg").write_bytes(photograph(moved, taped_scene(rng, 1.0), rng))
    status, said = calibrate(table.read_text() + "moved.jpg,1.0\n")
    assert (status, "line 8" in said, "moved in between" in said) == (1, True, True), said


def test_the_wrong_colour_is_named(calibrate, table):
    status, said = calibrate(table.read_text(), "--laser-colour", "green")
    assert (status, "--laser-colour" in said) == (1, True)


def test_a_site_is_not_overwritten(calibrate, table, tmp_path):
    write_site(tmp_path / "out", ["kitchen"], [0.0], [], {}, {"notes.txt": b"kept"})
    status, said = calibrate(table.read_text())
    assert (status, "holds no laser calibration" in said) == (1, True)
    assert (tmp_path / "out" / "notes.txt").read_bytes() == b"kept"


def test_a_survey_does_not_overwrite_a_calibration(calibration_folder, sample_bags, capsys):
    assert main(["survey", str(sample_bags / "survey"), "--out", str(calibration_folder)]) == 1
    assert "holds a laser calibration" in capsys.readouterr().err


def test_a_damaged_calibration_is_refused(calibration_folder, tmp_path):
    copy = shutil.copytree(calibration_folder, tmp_path / "copy")
    (copy / "laser.network.onnx").write_bytes(b"other")
    with pytest.raises(SiteError, match="checksum"):
        read_calibration(copy)
    with pytest.raises(SiteError, match="no laser calibration"):
        read_calibration(tmp_path)
