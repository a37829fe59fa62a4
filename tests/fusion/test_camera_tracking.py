"""The Localizer with a camera, on the site of the sample survey."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.readings import Imu, MagneticField, Odometry, PendingFrame
from roomfix.core.results import UNKNOWN, Sighting, Status
from roomfix.fusion.localizer import Localizer
from roomfix.maps.maps import Maps
from roomfix.sim import layouts, routes
from roomfix.sim.recording import SENSORS, Recording
from roomfix.sim.robot import WALKER, WHEELED
from roomfix.sim.truth import START
from roomfix.site.site import Site

FLAT = layouts.flat()


@pytest.fixture(scope="module")
def site(sample_site):
    return Site.open(sample_site)


@pytest.fixture(scope="module")
def seen(site):
    recognizer = site.recognizer()

    def recognized(recording):
        readings = recording.readings(SENSORS)
        return [recognizer.see(r.decode()) if isinstance(r, PendingFrame) else r for r in readings]

    return recognized


@pytest.fixture(scope="module", params=[WHEELED, WALKER], ids=["wheeled", "walker"])
def drive(request, seen):
    recording = Recording(FLAT, routes.wander(FLAT, 60, seed=21), request.param, seed=21)
    return recording, seen(recording)


def estimates(site, readings, without=()):
    localizer = site.localizer()
    return [found for each in readings if type(each) not in without and (found := localizer.feed(each))]


def errors(found, recording, after=0.0):
    """Having no pose costs 15 m."""
    late = [each for each in found if each.stamp >= START + after]
    truth = recording.truth
    return np.array(
        [each.fix.pose.distance_to(truth.pose_at(each.stamp)) if each.fix else 15 for each in late]
    )


def by_retrieval_alone(reading):
    """As on a site without landmarks."""
    if not isinstance(reading, Sighting):
        return reading
    return replace(reading, places=tuple(replace(p, verifiable=False) for p in reading.places), poses=())


def test_with_landmarks_the_camera_is_within_4_cm_with_the_field_or_without(site, drive):
    recording, readings = drive
    for lacking in ([MagneticField], []):
        assert errors(estimates(site, readings, lacking), recording, 1).mean() < 0.04


def test_without_landmarks_both_sensors_beat_each_alone(site, drive):
    recording, readings = drive[0], list(map(by_retrieval_alone, drive[1]))
    camera, field, both = (
        estimates(site, readings, lacking) for lacking in ([MagneticField], [Sighting], [])
    )
    assert errors(camera, recording, 10).mean() < 0.5
    assert errors(both, recording, 10).mean() < 0.1
    assert errors(both, recording).mean() < min(errors(alone, recording).mean() for alone in (camera, field))


def test_a_camera_with_no_other_sensor_still_gives_a_pose(site, drive):
    recording, readings = drive
    assert np.median(errors(estimates(site, readings, [Odometry, Imu, MagneticField]), recording, 10)) < 1.0


def test_a_late_sighting_counts_at_its_own_stamp(site, drive):
    recording, readings = drive
    delayed = sorted(readings, key=lambda each: each.stamp + 1.5 * isinstance(each, Sighting))
    prompt, late = (
        errors(estimates(site, each, [MagneticField]), recording, 15) for each in (readings, delayed)
    )
    assert late.mean() < prompt.mean() + 0.1


def test_the_pose_steadies_the_room(site, drive):
    recording, readings = drive
    wrong = [each.room != recording.truth.room_at(each.stamp) for each in estimates(site, readings)]
    alone = [
        each.room != recording.truth.room_at(each.stamp) for each in readings if isinstance(each, Sighting)
    ]
    assert np.mean(wrong) < 0.03
    assert np.mean(wrong) < np.mean(alone)


@pytest.mark.parametrize("room", [room.name for room in FLAT.rooms])
def test_standing_still_it_has_a_pose_within_ten_seconds_and_grows_no_surer(site, seen, room):
    recording = Recording(FLAT, routes.stand(FLAT, room, 16, seed=2), WHEELED)
    found = [each for each in estimates(site, seen(recording)) if each.stamp > START + 10]
    assert errors(found, recording).max() < 1.5
    spreads = [np.trace(each.fix.covariance) for each in found]
    assert spreads[-1] > 0.95 * spreads[0]


def test_carried_off_with_its_wheels_still_it_follows_the_camera(site, seen):
    route = routes.wander(FLAT, 20, 1, start="kitchen", pauses=((4, 20),)) + routes.stand(
        FLAT, "office", 16, 2
    )
    recording = Recording(FLAT, route, replace(WHEELED, magnetometer=None))
    last = estimates(site, seen(recording))[-1]
    assert last.room == "office"
    assert errors([last], recording)[0] < 1.5


def test_a_site_of_photos_gives_rooms_steadied_over_time():
    localizer, rooms = Localizer(Maps(rooms=("hall", "kitchen"))), []
    frames = [0.9] * 10 + [0.2] + [0.9] * 5 + [0.1] * 10
    for tick, hall in enumerate(frames):
        sighting = Sighting(tick / 2, "hall" if hall > 0.5 else "kitchen", 0.9, np.array([hall, 1 - hall]))
        estimate = localizer.feed(sighting)
        assert (estimate.status, estimate.fix) == (Status.SEARCHING, None)
        rooms.append(estimate.room)
    assert set(rooms[:16]) == {"hall"}
    assert set(rooms[20:]) == {"kitchen"}
    assert localizer.feed(Sighting(60.0, UNKNOWN, 0.0, np.empty(0))).room == UNKNOWN
