import re
from pathlib import Path

from roomfix.cli.main import main

BAG = str(Path(__file__).parents[2] / "bags" / "run")


def test_a_sound_bag_is_listed_with_its_rates(capsys):
    assert main(["doctor", BAG]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"mag +/imu/mag +\d+ +20.0 +0\n", printed)
    assert "pose from the magnetic field" in printed
    assert "no z gyro" not in printed


def test_each_problem_comes_with_its_setting_and_the_rest_is_still_checked(capsys):
    assert main(["doctor", BAG, "--mag-unit", "gauss", "--odom-topic", "/wheels"]) == 1
    printed = capsys.readouterr().out
    assert "set mag_unit to tesla" in printed
    assert "--odom-topic can be: /odom" in printed
    assert "rooms from the camera" in printed
    assert "pose from the magnetic field" not in printed
