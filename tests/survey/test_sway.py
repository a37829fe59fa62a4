"""A real Nao gains 2 cm a second, while its torso, which is its odometry, sways three times as far."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.readings import Odometry, ReferencePose
from roomfix.core.track import travelled
from roomfix.sim import layouts, routes
from roomfix.sim.drivers import IMITATIONS
from roomfix.sim.recording import Recording
from roomfix.survey.log import DriveLog


def test_a_slow_naos_sway_is_no_progress():
    flat, nao = layouts.flat(), replace(IMITATIONS["nao"][0], speed=0.02)
    walk = Recording(flat, routes.wander(flat, 150, seed=1), nao)
    log = DriveLog.of("walk", walk.readings([Odometry, ReferencePose]))
    for track in (log.reference, log.reckoned):
        assert np.hypot(*np.diff(track.poses[:, :2], axis=0).T).sum() > 2.5 * 3
        assert travelled(track.poses)[-1] == pytest.approx(3, rel=0.08)


@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=50), st.floats(-3, 3))
def test_a_straight_way_keeps_its_length_at_every_pose(steps, heading):
    arc_length = np.cumsum(steps) - steps[0]
    assert travelled(np.outer(arc_length, [np.cos(heading), np.sin(heading), 0])) == pytest.approx(
        arc_length, abs=1e-9
    )
