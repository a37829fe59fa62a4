import numpy as np
import pytest

from roomfix.cli.main import main
from roomfix.core.readings import Frame
from roomfix.sim.laser.camera import render
from roomfix.sim.laser.head import SimulatedHead
from roomfix.sim.laser.robot import write_calibration_photos
from roomfix.site.laser import read_calibration


@pytest.fixture(scope="session")
def head():
    return SimulatedHead.random(41)


@pytest.fixture(scope="session")
def table(head, tmp_path_factory):
    """With the photos that it lists beside it."""
    return write_calibration_photos(tmp_path_factory.mktemp("photos"), head)


@pytest.fixture(scope="session")
def calibration_folder(table, tmp_path_factory):
    """With less than half the usual training."""
    folder = tmp_path_factory.mktemp("laser") / "calibration"
    assert main(["calibrate", "laser", str(table), "--out", str(folder), "--lbp-steps", "900"]) == 0
    return folder


@pytest.fixture(scope="session")
def calibration(calibration_folder):
    return read_calibration(calibration_folder)


@pytest.fixture
def frame(head):
    rng = np.random.default_rng(7)
    return lambda scene, seen_by=head: Frame(0.0, render(seen_by, scene, rng))
