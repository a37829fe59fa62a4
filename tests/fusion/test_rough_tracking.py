"""A hall surveyed by walks whose waypoints are metres off, and whose fields differ from walk to walk."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from roomfix.core.geometry import Pose2D, turned
from roomfix.core.readings import InitialPose, MagneticField, Odometry
from roomfix.fusion.localizer import Localizer
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.hard_iron import HardIron
from roomfix.magnetic.samples import MICROTESLA, FieldSamples
from roomfix.magnetic.stretches import StretchMatcher
from roomfix.maps.maps import Maps
from roomfix.site.parts import pack, unpack
from roomfix.survey.field.fit import fit_field
from roomfix.survey.update.field import updated_field

STEP = 0.1
CORNERS = np.array([[0, 0], [60, 0], [60, 25], [0, 25], [0, 0]])


def true_field(positions, building):
    random = np.random.default_rng(building)
    waves, phases = random.normal(0, 0.4, (2, 90)), random.uniform(0, 7, 90)
    return np.cos(positions @ waves + phases).reshape(-1, 3, 30).sum(axis=2) * 1.4 + [0, 28, -35]


def walk(begin, end, seed, building=0, unlike=2.5):
    """Poses along the loop, and what a magnetometer reads there."""
    arc_length = np.arange(begin, end, STEP * np.sign(end - begin)) % 170
    positions = np.column_stack([np.interp(arc_length, [0, 60, 85, 145, 170], axis) for axis in CORNERS.T])
    positions = gaussian_filter1d(positions, 5, axis=0, mode="nearest")
    yaws = np.unwrap(np.arctan2(*np.gradient(positions, axis=0).T[::-1]))
    errors = gaussian_filter1d(np.random.default_rng(seed).normal(size=(len(arc_length), 3)), 20, axis=0)
    fields = true_field(positions, building) + unlike * errors / errors.std()
    return np.column_stack([positions, yaws]), turned(fields, -yaws)


def surveyed(unlike, building=0):
    parts = []
    for number, (begin, end) in enumerate([(0, 90), (100, 10), (80, 175), (185, 90)]):
        poses, fields = walk(begin, end, number, building, unlike)
        poses[:, :2] += [(1.5, 1), (-1.5, -1), (-1.5, 1), (1.5, -1)][number]
        zeros, arc_length = np.zeros(len(poses), int), np.arange(len(poses)) * STEP
        parts.append(
            FieldSamples(poses, fields, zeros, zeros + number, zeros + number, arc_length, zeros == 0)
        )
    return FieldSamples.joined(parts)


@pytest.fixture(scope="module")
def field():
    files = pack(fit_field(surveyed(unlike=2.5), 0.5)[0])
    return unpack(FieldMap, {name: lambda data=data: data for name, data in files.items()})


def errors(field, poses, fields, start=None):
    """In metres, or NaN. The odometry is 5 % long and bends by half a degree a metre."""
    localizer, reckoned, found = Localizer(Maps(floors=(0.0,), field=field)), Pose2D(), []
    if start:
        localizer.feed(InitialPose(0.0, start))
    for number, (before, pose) in enumerate(pairwise(poses), start=1):
        x, y, turn = Pose2D(*before).step_to(Pose2D(*pose))
        reckoned = reckoned.compose(Pose2D(1.05 * x, 1.05 * y, turn + 0.009 * STEP))
        fix = localizer.feed(Odometry(number * 0.2, reckoned)).fix
        localizer.feed(MagneticField(number * 0.2, fields[number] * MICROTESLA))
        found.append(fix.pose.distance_to(Pose2D(*pose)) if fix else np.nan)
    return np.array(found)


def test_only_passes_that_disagree_make_a_rough_map(field):
    assert field.stretches
    assert not fit_field(surveyed(unlike=0.2), 0.5)[0].stretches


@pytest.mark.parametrize("begin, end, iron", [(20, 140, 0), (150, 30, 0), (45, 165, 9)])
def test_it_finds_itself_from_nothing(field, begin, end, iron):
    poses, fields = walk(begin, end, seed=begin)
    found = errors(field, poses, fields + np.array([iron, -iron, 0]))
    assert np.nanmax(found) < 6
    assert found[len(found) // 2 :].mean() < 2


def test_a_given_start_is_held_where_odometry_alone_drifts_off(field):
    poses, fields = walk(10, 170, seed=9)
    assert errors(field, poses, fields, Pose2D(*poses[0])).mean() < 2


def test_an_update_teaches_a_rough_map_a_changed_field(field):
    renewed = updated_field(field, surveyed(unlike=2.5), surveyed(unlike=2.5, building=4))[1]
    assert errors(renewed, *walk(20, 140, seed=8, building=4))[-300:].mean() < 3


@pytest.mark.parametrize("building", [1, 2, 3])
def test_in_another_building_it_stays_lost(field, building):
    assert np.isnan(errors(field, *walk(0, 170, building, building))).all()


@pytest.mark.parametrize("begin, end", [(30, 40), (40, 30), (55, 62)])
def test_a_stretch_is_matched_either_way_and_round_a_corner(begin, end):
    poses, fields = walk(0, 160, 0, unlike=0)
    zeros, arc_length = np.zeros(len(poses), int), np.arange(len(poses)) * STEP
    stretches = StretchMatcher(
        FieldSamples(poses, fields, zeros, zeros, zeros, arc_length, zeros == 0), correlation_length=3.0
    )
    poses, fields = walk(begin, end, 0, unlike=0)
    reckoned = np.array([Pose2D(*poses[0]).step_to(Pose2D(*pose)) for pose in poses])
    matches = stretches.match(arc_length[: len(poses)], reckoned, turned(fields, reckoned[:, 2]))
    best = Pose2D(*matches.poses[0]).step_to(Pose2D(*poses[-1]))
    assert np.abs(best).max() < 0.7


def test_hard_iron_shows_in_turns_despite_a_glitch():
    iron = HardIron(change=2.0)
    for number, yaw in enumerate(np.arange(0, 12, 0.4)):
        iron.feed(28j * np.exp(-1j * yaw) + (8 - 6j) + 30 * (number == 7), yaw, 0.1)
    assert iron.offset == pytest.approx(8 - 6j, abs=1.5)
