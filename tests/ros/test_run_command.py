import os
import re

import pytest
from nav_msgs.msg import Odometry
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from roomfix.cli.main import main
from roomfix.core.errors import InputError
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.bags.bag import Bag
from roomfix.io.roles import Role
from roomfix.ros.nodes.localizer import LocalizerNode
from roomfix.ros.player import Player


def test_a_bag_is_played_apart_from_the_robot_and_recorded_for_evaluate(
    ros, field_site, sample_bags, tmp_path
):
    bag, out, overheard = sample_bags / "run", tmp_path / "out", set()
    ros.node.create_timer(0.2, lambda: overheard.update(ros.node.get_node_names()))
    status, text = ros.finish(
        ros.start("roomfix", "run", field_site, "--bag", bag, "--speed", 100, "--out", out)
    )
    assert status == 0, text
    assert overheard == {"test"}
    assert re.search(r"ROS_DOMAIN_ID=(\d+)", text)[1] != os.environ["ROS_DOMAIN_ID"]
    assert "room    kitchen\n" in text
    limits = ["--skip-seconds=20", "--max-mean-error=0.25", "--max-lost=2", "--max-wrong-rooms=10"]
    assert main(["evaluate", str(out), str(bag), *limits]) == 0

    assert main(["localize", str(field_site), str(bag), "--out", str(tmp_path / "offline")]) == 0
    same = ["--max-p95-error=0.02", "--max-lost=1", "--max-wrong-rooms=2"]
    assert main(["evaluate", str(out / "run.tum"), str(tmp_path / "offline" / "run.tum"), *same]) == 0


def test_live_it_takes_ros_arguments_and_keeps_its_recording_on_ctrl_c(ros, field_site, tmp_path):
    statuses = ros.collect(String, "/tb1/status", latched=True)
    arguments = ["--out", tmp_path / "out", "--", "--ros-args", "-r", "__ns:=/tb1"]
    process = ros.start("roomfix", "run", field_site, *arguments)
    ros.wait(lambda: statuses)
    status, text = ros.finish(process, interrupt=True)
    assert (status, "Traceback" in text) == (0, False)
    (rooms,) = (tmp_path / "out").glob("live-*.rooms.csv")
    assert rooms.read_text().startswith("stamp,room,confidence")


def test_only_sensors_are_played(ros, sample_bags):
    ros.session.add(Player(Bag(sample_bags / "run"), [(RobotSettings(), LocalizerNode.roles)], "map"))
    played = {name for name, _ in ros.node.get_publisher_names_and_types_by_node("player", "/")}
    assert played - {"/rosout", "/parameter_events"} == {
        "/clock",
        "/tf",
        "/tf_static",
        "/odom",
        "/imu",
        "/mag",
    }


def test_recorded_transforms_from_the_map_frame_are_left_out(ros, sample_bags):
    """With the map's frame called odom, the bag's odom to base_link stands for another localizer's."""
    heard = ros.collect(TFMessage, "/tf")
    ros.collect(Odometry, "odom")
    player = ros.session.add(
        Player(Bag(sample_bags / "run"), [(RobotSettings(), [Role.TF, Role.ODOM])], "odom")
    )
    ros.wait(player.is_heard)
    countdown = iter(range(40, -1, -1))
    player.play(100, stopped=lambda: not next(countdown))
    ros.wait(lambda: len(heard) > 10)
    assert "odom" not in {transform.header.frame_id for message in heard for transform in message.transforms}


def test_a_bag_without_a_usable_sensor_is_refused(ros, sample_bags):
    robot = RobotSettings(odom_topic="none", imu_topic="none", mag_topic="none")
    with pytest.raises(InputError, match=r"no sensor that this site can use.*/camera/image_raw"):
        Player(Bag(sample_bags / "run"), [(robot, LocalizerNode.roles)], "map")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--bag", "missing"], "missing"),
        (["--speed", "2"], "need --bag"),
        (["--bag", "any", "--speed", "nan"], "--speed cannot be nan"),
        (["--bag", "any", "--domain", "231"], "a robot may be listening"),
        (["my.mcap"], "a bag is given with --bag"),
    ],
)
def test_a_wrong_command_is_refused_before_ros_starts(field_site, arguments, cause, capsys, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "231")
    assert main(["run", str(field_site), *arguments]) == 1
    assert cause in capsys.readouterr().err
