"""Recordings and edits that would give a useless site, or a silent run."""

import math
from dataclasses import replace

import numpy as np
import pytest
from releases import KEPT, restore
from rosbags.rosbag2 import Writer

from roomfix.cli.main import main
from roomfix.core.errors import InputError, SiteError
from roomfix.core.geometry import Pose2D
from roomfix.core.names import MOST_ROOMS
from roomfix.core.readings import ReferencePose
from roomfix.sim import layouts, messages, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.site.site import Site
from roomfix.site.writer import write_site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors
from roomfix.survey.inputs import split_inputs

FLAT = layouts.flat()
TOUR = Recording(FLAT, routes.wander(FLAT, 70), replace(WHEELED, camera=None))


def surveyed_with(change):
    def readings(kinds):
        for each in TOUR.readings(kinds):
            yield replace(each, pose=change(each.pose)) if isinstance(each, ReferencePose) else each

    return survey(on_floors([Drive.of("tour", readings, has_camera=False)]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfit")
    write_bag(folder / "tour", TOUR)
    surveyed_with(lambda pose: pose).write(folder / "site")
    return folder


@pytest.mark.parametrize(
    ("yaw", "degrees"), [(lambda yaw: yaw + math.pi / 2, "(89|90|91)"), (lambda yaw: 0.0, r"\d+")]
)
def test_a_reference_that_faces_sideways_or_has_no_heading_is_refused(yaw, degrees):
    with pytest.raises(InputError, match=f"tour: its reference's heading is {degrees}° off"):
        surveyed_with(lambda pose: Pose2D(pose.x, pose.y, yaw(pose.yaw)))


def test_the_jitter_of_a_reference_that_stays_in_place_is_no_path():
    random = np.random.default_rng(0)
    with pytest.raises(InputError, match="nothing to survey"):
        surveyed_with(lambda _: Pose2D(*random.normal(0, 0.01, 3)))


def test_a_reference_frame_that_is_not_there_leaves_the_site_in_its_frame(folder, capsys):
    before = (folder / "site" / "site.yaml").read_bytes()
    arguments = ["survey", str(folder / "tour"), "--out", str(folder / "site"), "--reference-frame", "world"]
    assert main(arguments) == 1
    assert "no bag has the robot's pose in world" in capsys.readouterr().err
    assert (folder / "site" / "site.yaml").read_bytes() == before


@pytest.mark.parametrize("topic", ["none", "/imu/mag"])
def test_a_run_that_nothing_can_place_says_why(folder, capsys, topic):
    paths = [str(folder / "site"), str(folder / "tour"), "--out", str(folder / "out")]
    assert main(["localize", *paths, "--mag-topic", topic]) == 0
    assert ("has no magnetometer and no start pose" in capsys.readouterr().err) == (topic == "none")


@pytest.mark.parametrize(("rooms", "floors"), [(slice(1, None), slice(None)), (slice(None), slice(0))])
def test_a_room_or_floor_deleted_from_the_manifest_is_named(folder, tmp_path, rooms, floors):
    site = Site.open(folder / "site")
    files = {name: read() for name, read in site.files.items()}
    write_site(tmp_path / "edited", site.rooms[rooms], site.floors[floors], [], {}, files)
    with pytest.raises(SiteError, match=r"lacks (1 of the rooms|a floor) that w"):
        Site.open(tmp_path / "edited").localizer()


def test_a_recording_given_twice_is_surveyed_once(folder, tmp_path, caplog):
    bag, link = folder / "tour", tmp_path / "link"
    link.symlink_to(bag)
    assert split_inputs([bag, *bag.glob("*.mcap"), bag / "metadata.yaml", link, bag]) == ([bag], [])
    assert "link is given twice" in caplog.text


def test_photos_given_twice_are_surveyed_once(tmp_path):
    for room in ("hall", "attic"):
        (tmp_path / room).mkdir()
        (tmp_path / room / "1.jpg").touch()
    assert split_inputs([tmp_path / "hall", tmp_path, tmp_path / "hall" / ".."]) == ([], [tmp_path])


@pytest.mark.parametrize("command", ["survey", "localize"])
def test_a_later_bag_with_two_cameras_is_refused_before_any_is_read(folder, tmp_path, capsys, command):
    with Writer(tmp_path / "stereo", version=8) as writer:
        picture = messages.image(messages.header(1.0, "camera"), np.zeros((8, 8, 3), np.uint8), "rgb8")
        for topic in ("/left/picture", "/right/picture"):
            connection = writer.add_connection(topic, picture.__msgtype__, typestore=messages.TYPES)
            writer.write(connection, 1, messages.TYPES.serialize_cdr(picture, picture.__msgtype__))
    site = [restore(KEPT / "0.1.0.zip", tmp_path) / "site"] if command == "localize" else []
    arguments = [command, *site, folder / "tour", tmp_path / "stereo", "--out", tmp_path / "out"]
    assert main(list(map(str, arguments))) == 1
    assert "stereo: several topics fit" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_too_many_rooms_are_refused_before_a_photo_is_opened(tmp_path, capsys):
    for number in range(MOST_ROOMS + 1):
        (tmp_path / "photos" / str(number)).mkdir(parents=True)
        (tmp_path / "photos" / str(number) / "1.jpg").touch()
    assert main(["survey", str(tmp_path / "photos"), "--out", str(tmp_path / "site")]) == 1
    assert f"a site may have {MOST_ROOMS}" in capsys.readouterr().err
