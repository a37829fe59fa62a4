import numpy as np
import pytest

from roomfix.core.track import travelled
from roomfix.maps.trajectory import SPACING_M, SurveyTrajectory
from roomfix.sim import layouts, routes
from roomfix.site.writer import write_site


@pytest.fixture(scope="session")
def building():
    return layouts.flat(rooms=6, floors=2, seed=3)


@pytest.fixture
def site(building, tmp_path):
    """Only the ground of a survey of both floors."""
    names = sorted(room.name for room in building.rooms)
    positions, floors, rooms = [], [], []
    for leg in routes.survey(building):
        way = travelled(leg.waypoints)
        steps = np.arange(0, way[-1], SPACING_M)
        for x, y in zip(*(np.interp(steps, way, axis) for axis in leg.waypoints.T), strict=True):
            (room, *_) = (
                room
                for room in building.rooms_on(leg.floor)
                if room.west <= x <= room.east and room.south <= y <= room.north
            )
            positions.append((x, y))
            floors.append(leg.floor)
            rooms.append(names.index(room.name))
    write_site(
        tmp_path / "site",
        names,
        (0.0, 3.0),
        [SurveyTrajectory(*map(np.array, (positions, floors, rooms)))],
        {},
    )
    return tmp_path / "site"
