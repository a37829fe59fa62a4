import math
from types import SimpleNamespace

import numpy as np
import pytest

from roomfix.core.geometry import Pose2D
from roomfix.laser.integrity import ScaleMonitor


def alarms(seed, zoom):
    """A weaving drive from 6 m to 0.6 m before a wall. Triangulation's error grows with the range squared."""
    random, monitor, raised = np.random.default_rng(seed), ScaleMonitor(0.1), []
    for x in np.arange(0, 5.4, 0.1):
        yaw = 0.4 * math.sin(2 * x + seed)
        distance = (6 - x) / math.cos(yaw)
        sigma = 0.002 * distance**2
        wall = SimpleNamespace(
            range=zoom * random.normal(distance, sigma),
            variance=sigma**2,
            angle=random.normal(-yaw, 5 * sigma),
            angle_variance=(5 * sigma) ** 2,
        )
        monitor.update(wall, Pose2D(x, 0, yaw))
        raised.append(monitor.is_off)
    return raised


@pytest.mark.parametrize("seed", range(8))
def test_a_far_walls_noise_is_no_zoom_and_a_near_wall_still_shows_one(seed):
    assert not any(alarms(seed, 1.0))
    assert alarms(seed, 1.2)[-1]
