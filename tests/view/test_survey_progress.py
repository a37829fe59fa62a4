"""Following a survey drive by its camera, without the browser or ROS."""

import math
import time
from contextlib import closing
from itertools import takewhile

import pytest

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Imu, Odometry, PendingFrame
from roomfix.core.settings.robot import RobotSettings
from roomfix.io.recording import read_readings
from roomfix.io.runs import read_run
from roomfix.view.survey_progress import SurveyProgress


def test_the_camera_alone_closes_the_loops_of_a_drive_under_way(sample_bags):
    truth = read_run(sample_bags / "survey").poses
    first, last = truth[0], truth[len(truth) // 5]
    readings = read_readings(sample_bags / "survey", RobotSettings(), {Odometry, Imu, PendingFrame})
    with closing(SurveyProgress()) as progress:
        for reading in takewhile(lambda reading: reading.stamp <= last.stamp, readings):
            progress.feed(reading)
        deadline = time.monotonic() + 120
        while not (shape := progress.shape())["solved"]:
            assert not shape["problem"]
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert shape["solved"]["loops"] > 0
    assert not shape["solved"]["doubts"]
    moved = math.dist(shape["path"]["xy"][:2], Pose2D(**shape["pose"])[:2])
    # Loops cannot tell the scale, and these wheels report 4 % too much.
    assert moved == pytest.approx(1.04 * first.pose.distance_to(last.pose), abs=0.15)
