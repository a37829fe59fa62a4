"""What earlier releases wrote must open whole, and still work. See docs/site.md before changing this."""

import io
import shutil

import numpy as np
import pytest
from releases import BAGS, HEAD, KEPT, restore

from roomfix.cli.main import main
from roomfix.core.readings import Frame, PendingFrame
from roomfix.core.settings.laser import RangerSettings
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import read_readings
from roomfix.laser.calibration import LaserCalibration
from roomfix.laser.ranger import Ranger
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.maps import ViewModel
from roomfix.maps.trajectory import PathPriorMap, SurveyTrajectory
from roomfix.motion.noise import MotionModel
from roomfix.navigation.goals import site_goals
from roomfix.sim import layouts
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.trials import unseen_trial
from roomfix.sim.photos import write_photos
from roomfix.site.laser import read_calibration
from roomfix.site.parts import pack, unpack
from roomfix.site.plans import StoredPlans
from roomfix.site.provenance import Provenance
from roomfix.site.review import PATH_FILE, FieldTest, Review, RoomTest
from roomfix.site.site import Site
from roomfix.site.timeline import Timeline
from roomfix.survey.inputs import read_drives
from roomfix.vision.encoder import Network
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.places import PlaceIndex
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import HeadingFusion, Tails
from roomfix.vision.views import Views

PARTS = {
    "site": (
        *(Network, RoomModel, Tails, PlaceIndex, Views, ViewModel, LandmarkMap),
        *(FieldMap, FieldSamples, SurveyTrajectory, PathPriorMap, MotionModel, Review, Provenance),
        *(Timeline, StoredPlans, FieldTest, RoomTest),
    ),
    "laser": (LaserCalibration,),
}
FLAT = layouts.flat()


@pytest.fixture(scope="module", params=sorted(KEPT.glob("*.zip")), ids=lambda archive: archive.stem)
def released(request, tmp_path_factory):
    return restore(request.param, tmp_path_factory.mktemp("released"))


def localizes(site, out):
    assert main(["localize", str(site), str(BAGS / "run"), "--out", str(out)]) == 0
    limits = ["--skip-seconds=20", "--max-mean-error=0.1", "--max-lost=1", "--max-wrong-rooms=3"]
    return main(["evaluate", str(out), str(BAGS / "run"), *limits]) == 0


@pytest.mark.parametrize("folder", PARTS)
def test_every_stored_array_and_model_reaches_its_part(released, folder):
    site, read = Site.open(released / folder), {}
    for kind in filter(site.has, PARTS[folder]):
        read |= pack(site.part(kind))
    for name, stored in site.files.items():
        if name.endswith(".npz"):
            now = np.load(io.BytesIO(read[name]))
            for key, array in np.load(io.BytesIO(stored())).items():
                np.testing.assert_array_equal(now[key], array, err_msg=f"{name}: {key}")
        elif name not in (PATH_FILE, "report.html"):
            assert read[name] == stored()


def test_tails_of_format_1_open():
    """No kept site has any: on an untrained trunk they learn nothing."""
    arrays = io.BytesIO()
    np.savez(arrays, **{"fusion.cosine": False, "fusion.dead_band": 30.0, "sharpness": 1.5})
    files = {f"tails.{name}.onnx": name.encode for name in ("north", "east", "south", "west")}
    tails = unpack(Tails, {"tails.npz": arrays.getvalue, **files})
    assert tails == Tails(HeadingFusion(False, 30.0), 1.5, b"north", b"east", b"south", b"west")


def test_it_localizes_a_run(released, tmp_path):
    assert localizes(released / "site", tmp_path)


def test_it_knows_the_room_and_place_of_the_surveys_own_frames(released):
    site = Site.open(released / "site")
    recognizer, stamps = site.recognizer(), site.part(Views).stamps
    (drive,) = read_drives([BAGS / "survey"], RobotSettings(mag_topic="none", imu_topic="none"))
    rooms, distances = [], []
    for frame in read_readings(BAGS / "survey", RobotSettings(), {PendingFrame}):
        if np.abs(stamps - frame.stamp).min() < 0.01:
            seen = recognizer.see(frame.decode(recognizer.short_side))
            rooms.append(site.rooms[seen.scores.argmax()] == drive.room_at(frame.stamp))
            distances.append(seen.places[0].pose.distance_to(drive.pose_at(frame.stamp)))
    assert len(rooms) == len(stamps)
    assert np.mean(rooms) > 0.9
    assert np.median(distances) < 0.2


def test_its_goals_lie_in_their_rooms(released):
    goals = site_goals(Site.open(released / "site"))
    assert {goal.room: FLAT.room_at(*goal.pose[:2], 0).name for goal in goals} == {
        room.name: room.name for room in FLAT.rooms
    }


def test_it_can_be_updated_and_taught_a_room(released, tmp_path):
    site = shutil.copytree(released / "site", tmp_path / "site")
    write_photos(tmp_path / "photos", layouts.flat(1, seed=9), 6)
    cellar = (tmp_path / "photos" / "kitchen").rename(tmp_path / "cellar")
    assert main(["survey", str(BAGS / "run"), "--update", "--out", str(site)]) == 0
    assert main(["survey", str(cellar), "--add", "--out", str(site)]) == 0
    assert main(["classify", str(site), str(cellar), "--out", str(tmp_path / "rooms.csv")]) == 0
    assert (tmp_path / "rooms.csv").read_text().count(",cellar,") >= 5
    assert localizes(site, tmp_path / "out")


@pytest.mark.parametrize(("method", "metres"), [("combined", 0.01), ("lra", 0.01), ("lbp", 0.04)])
def test_its_laser_calibration_ranges(released, method, metres):
    ranger = Ranger(read_calibration(released / "laser"), RangerSettings(range_method=method))
    random, errors = np.random.default_rng(0), []
    for distance in (0.4, 0.7, 1.0, 1.5, 2.0):
        trial = unseen_trial(HEAD, random, distance)
        errors.append(abs(ranger.see(Frame(0.0, render(HEAD, trial.scene, random))).range - trial.range))
    assert np.median(errors) < metres
