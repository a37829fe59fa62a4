"""Surveying and localizing with odometry that is only on TF, or only a twist."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.io.tables.tum import read_tum
from roomfix.sim import layouts, routes
from roomfix.sim.bag import write_bag
from roomfix.sim.drivers import Drivers
from roomfix.sim.recording import Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START

FLAT = layouts.flat()
BLIND = replace(WHEELED, camera=None)


@pytest.mark.parametrize("form", ["tf", "twist"])
def test_a_robot_surveys_without_a_reference_and_then_finds_itself(tmp_path, form):
    tour = Recording(FLAT, routes.survey(FLAT), BLIND)
    run = Recording(FLAT, routes.wander(FLAT, 70), BLIND, 3)
    write_bag(tmp_path / "tour", tour, Drivers(odometry=form), reference=False)
    write_bag(tmp_path / "run", run, Drivers(odometry=form), reference=False)
    points = ["{},{},{}".format(at, *tour.truth.pose_at(START + at)) for at in (0, 60, 110, 150)]
    (tmp_path / "points.csv").write_text("\n".join(["time,x,y", *points]))
    site, out, tied = str(tmp_path / "site"), tmp_path / "out", f"--known-points={tmp_path / 'points.csv'}"

    assert main(["survey", str(tmp_path / "tour"), "--out", site, tied]) == 0
    assert main(["localize", site, str(tmp_path / "run"), "--out", str(out)]) == 0
    poses = read_tum(out / "run.tum")
    assert poses[-1].stamp - poses[0].stamp > 50
    assert np.median([one.pose.distance_to(run.truth.pose_at(one.stamp)) for one in poses]) < 0.2
