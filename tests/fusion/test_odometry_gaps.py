"""Wheel odometry that stops for a while, as the robot drives on."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Odometry
from roomfix.fusion.dropouts import DropoutDetector
from roomfix.sim import routes
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START

BEGIN = 30


def gap(seconds, reset):
    def change(readings):
        origin = None
        for reading in readings:
            since = reading.stamp - START - BEGIN
            if not isinstance(reading, Odometry) or since < 0 or (since >= seconds and not reset):
                yield reading
            elif since >= seconds:
                jumped, origin = origin is None, origin or reading.pose
                yield replace(reading, pose=origin.step_to(reading.pose), jumped=jumped)

    return change


@pytest.mark.parametrize(("seconds", "reset"), [(0.8, False), (2, False), (5, False), (3, True), (12, False)])
def test_the_pose_is_never_surer_than_it_may_be_and_comes_back(house, house_site, localized, seconds, reset):
    recording = Recording(house, routes.wander(house, 65, seed=3), replace(WHEELED, camera=None), seed=3)
    outcome = localized(house_site, recording, gap(seconds, reset)).during(BEGIN)
    for estimate, error in zip(outcome.estimates, outcome.errors, strict=True):
        assert not estimate.fix or error < 0.3 + 3 * np.sqrt(estimate.fix.covariance[:2, :2].trace())
    bridged = seconds < 10 and not reset
    assert outcome.during(BEGIN + seconds + (0.1 if bridged else 20)).errors.max() < 0.3


def test_a_gap_right_after_a_gap_is_noticed_as_soon():
    silence = DropoutDetector()
    for stamp in [*np.arange(10) / 20, 1.4]:
        silence.feed(Odometry(stamp, Pose2D()), stamp)
    assert not silence.overdue(1.6)
    assert silence.overdue(1.8) == pytest.approx(0.4)
