"""From a faulty robot's bag, by `doctor`'s file, to a pose."""

from dataclasses import replace

import pytest

from roomfix.cli.main import main
from roomfix.core.settings.robot import RobotSettings
from roomfix.diagnosis.checkup import examine_bag
from roomfix.io.parameters import load_parameters
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.drivers import IMITATIONS, Drivers
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.site.review import FieldTest
from roomfix.site.site import Site
from roomfix.site.writer import write_site

FLAT = layouts.flat()
BLIND = replace(WHEELED, camera=None)


def roomfix(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def miswired(tmp_path_factory):
    path = tmp_path_factory.mktemp("miswired") / "bag"
    write_bag(path, Recording(FLAT, routes.wander(FLAT, 50, 1), BLIND), Drivers(mag_in_chip_axes=True), False)
    return path


def test_localize_names_the_axes_and_doctors_file_mends_them(miswired, magnetic_site, tmp_path, capsys):
    site, file, remedy = magnetic_site.path, tmp_path / "robot.yaml", "set mag_axes to y,x,-z"
    assert roomfix("localize", site, miswired, "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("not localized", remedy, "bag.tum", f"roomfix doctor {miswired}"))
    assert roomfix("doctor", miswired, "--site", site) == 1
    printed = capsys.readouterr().out
    assert remedy in printed
    assert "pose from the magnetic field" not in printed
    assert roomfix("doctor", miswired, "--out", file) == 0
    assert roomfix("doctor", miswired, "--site", site, "--robot", file) == 0
    assert roomfix("localize", site, miswired, "--robot", file, "--out", tmp_path) == 0
    assert "  good: a pose after" in capsys.readouterr().out


def test_one_remedy_uncovers_the_next_and_the_users_file_is_amended(miswired, tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text("# mine\ncamera_height: 0.4\nmag_unit: gauss\n")
    assert roomfix("doctor", miswired, "--robot", file, "--out", file) == 0
    assert load_parameters(file).settings(RobotSettings) == RobotSettings(
        camera_height=0.4, mag_axes="y,x,-z"
    )
    assert "# mine" in file.read_text()


def test_a_remedy_that_does_not_mend_the_readings_is_not_offered(tmp_path):
    wild = replace(BLIND, imu=replace(BLIND.imu, gyro_bias=(0, 0, 1000)))
    write_bag(tmp_path / "bag", Recording(FLAT, routes.wander(FLAT, 5), wild))
    checkup = examine_bag(tmp_path / "bag", RobotSettings())
    assert "far faster than the robot" in "".join(checkup.problems)
    assert "gyro_unit" not in "".join(checkup.problems)
    assert not checkup.settings


def test_another_building_is_named_as_the_reason(magnetic_site, tmp_path):
    other = layouts.flat(seed=7)
    write_bag(tmp_path / "bag", Recording(other, routes.wander(other, 50), BLIND), reference=False)
    checkup = examine_bag(tmp_path / "bag", RobotSettings(), site=magnetic_site)
    (problem,) = checkup.problems
    assert "off the surveyed paths" in problem
    assert not checkup.settings


def test_a_poor_map_is_named_as_the_reason(magnetic_site, tmp_path):
    poor, other = replace(magnetic_site.part(FieldTest), tried=7, found=2, distance=5.0), layouts.flat(seed=7)
    files = {name: read() for name, read in magnetic_site.files.items()}
    write_site(tmp_path / "site", magnetic_site.rooms, magnetic_site.floors, [poor], {}, files)
    write_bag(tmp_path / "bag", Recording(other, routes.wander(other, 40), BLIND), reference=False)
    (problem,) = examine_bag(tmp_path / "bag", RobotSettings(), site=Site.open(tmp_path / "site")).problems
    assert "succeeded on 2 of 7 stretches" in problem


def test_a_long_bag_is_checked_where_the_robot_moves(tmp_path, monkeypatch):
    for module in ("sources", "contents"):
        monkeypatch.setattr(f"roomfix.diagnosis.{module}.EXCERPT_S", 60.0)
    route = routes.wander(FLAT, 170, 1, pauses=((0.0, 110.0),))
    write_bag(
        tmp_path / "bag", Recording(FLAT, route, BLIND), Drivers(mag_in_chip_axes=True, mag_yaw=0), False
    )
    assert examine_bag(tmp_path / "bag", RobotSettings()).settings == {"mag_axes": "y,x,-z"}


def test_a_robot_that_stands_is_promised_no_pose(tmp_path):
    write_bag(tmp_path / "bag", Recording(FLAT, routes.stand(FLAT, "kitchen", 5)), reference=False)
    checkup = examine_bag(tmp_path / "bag", RobotSettings())
    assert not any(use.startswith("pose") for use in checkup.uses)
    assert checkup.uses[0].startswith("rooms from the camera, once you name them")
    assert not checkup.problems


@pytest.mark.parametrize("name", ["nao_magnetometer", "turtlebot3", "turtlebot4"])
def test_a_known_robot_in_a_namespace_has_no_problem_and_is_told_its_topics(tmp_path, name):
    robot, drivers = IMITATIONS[name]
    robot, drivers = replace(robot, camera=replace(robot.camera, rate=0.2)), drivers.in_namespace("r1")
    drivers = replace(drivers, computer_clock=0.0)  # Clocks that disagree are a problem.
    write_bag(tmp_path / "bag", Recording(FLAT, routes.wander(FLAT, 20, 1), robot), drivers, reference=False)
    checkup = examine_bag(tmp_path / "bag", load_parameters(name).settings(RobotSettings))
    assert (checkup.problems, checkup.settings) == ([], {})
    needed = (drivers.image_topic, drivers.camera_info_topic, drivers.imu_topic, "odom", "tf")
    assert set(map(drivers.topic, needed)) <= set(checkup.record_command.split())
    assert "compressed" not in checkup.record_command
