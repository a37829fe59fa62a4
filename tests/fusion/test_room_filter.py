"""The room over time, from sightings and poses whose truth is known."""

import itertools

import numpy as np

from roomfix.core.geometry import Pose2D
from roomfix.core.results import UNKNOWN, Fix, Sighting
from roomfix.fusion.rooms import RoomFilter
from roomfix.maps.trajectory import SurveyTrajectory

ROOMS = ("hall", "kitchen")
ALONG = np.arange(-5, 5, 0.1) + 0.05
TRAJECTORY = SurveyTrajectory(
    np.column_stack([ALONG, 0 * ALONG]), np.zeros(len(ALONG), int), (ALONG > 0).astype(int)
)


def fix_at(x):
    return Fix(Pose2D(x, 0, 0), np.diag([0.1, 0.1, 0.05]) ** 2, 0, 0.0)


def test_a_door_changes_the_room_once_and_soon():
    rooms, random, stamps = RoomFilter(ROOMS, TRAJECTORY), np.random.default_rng(0), np.arange(-5, 5, 0.05)
    names = [rooms.room(stamp, fix_at(0.2 * stamp + random.normal(0, 0.05)))[0] for stamp in stamps]
    assert [name for name, _ in itertools.groupby(names)] == list(ROOMS)
    assert abs(stamps[names.index("kitchen")]) < 1


def test_no_room_is_published_for_under_a_second():
    rooms = RoomFilter(ROOMS, TRAJECTORY)
    names = [rooms.room(tick / 10, fix_at(1 if tick % 7 < 3 else -1))[0] for tick in range(100)]
    stays = [len(list(same)) for _, same in itertools.groupby(names)]
    assert len(stays) > 2 and min(stays[:-1]) >= 10


def test_doubt_that_the_room_was_surveyed_lasts_until_a_pose_settles_it():
    rooms = RoomFilter(ROOMS, TRAJECTORY)
    for stamp in range(20):
        rooms.see(Sighting(stamp, "hall", 0.45, np.array([0.9, 0.1])))
    name, confidence = rooms.room(19, None)
    assert name == "hall" and confidence < 0.55
    assert rooms.room(19, fix_at(-2))[1] > 0.95
    for stamp in range(20, 25):
        rooms.see(Sighting(stamp, UNKNOWN, 0.0, np.array([0.9, 0.1])))
    assert rooms.room(24, None) == (UNKNOWN, 0.0)
