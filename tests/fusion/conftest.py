from dataclasses import dataclass, replace

import numpy as np
import pytest

from roomfix.core.results import Status
from roomfix.replay import Replay
from roomfix.sim import layouts, routes
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site
from roomfix.survey.build import survey
from roomfix.survey.drive import Drive, on_floors


@dataclass
class Outcome:
    """One row for each estimate. The error is NaN without a pose, and infinite on the wrong floor."""

    seconds: np.ndarray
    errors: np.ndarray
    estimates: list

    def during(self, begin, end=np.inf):
        rows = np.flatnonzero((self.seconds >= begin) & (self.seconds < end))
        assert len(rows)
        return Outcome(self.seconds[rows], self.errors[rows], [self.estimates[row] for row in rows])

    @property
    def statuses(self) -> set[Status]:
        return {estimate.status for estimate in self.estimates}


@pytest.fixture(scope="session")
def localized():
    def run(site, recording, change=lambda readings: readings, settings=None):
        estimates = list(Replay(site, settings).of_readings(change(recording.readings(SENSORS))))
        errors, truth = [], recording.truth
        for estimate in estimates:
            fix = estimate.fix
            error = fix.pose.distance_to(truth.pose_at(estimate.stamp)) if fix else np.nan
            errors.append(np.inf if fix and fix.floor != truth.floor_at(estimate.stamp) else error)
        return Outcome(np.array([each.stamp - START for each in estimates]), np.array(errors), estimates)

    return run


@pytest.fixture(scope="session")
def surveyed(tmp_path_factory):
    def make(building, route, robot=WHEELED, change=lambda readings: readings):
        """Without a camera, which takes a second where the camera takes a minute."""
        recording = Recording(building, route, replace(robot, camera=None))
        drive = Drive.of("survey", lambda kinds: change(recording.readings(kinds)), has_camera=False)
        path = tmp_path_factory.mktemp("magnetic") / "site"
        survey(on_floors([drive])).write(path)
        return Site.open(path)

    return make


@pytest.fixture(scope="session")
def house():
    return layouts.flat(floors=2, seed=1)


@pytest.fixture(scope="session")
def house_site(house, surveyed):
    return surveyed(house, routes.survey(house))
