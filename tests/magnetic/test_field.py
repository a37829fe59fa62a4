import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.geometry import turned
from roomfix.magnetic.knn import modified_knn, nearest
from roomfix.magnetic.prior import FieldPrior
from roomfix.magnetic.samples import FieldSamples
from roomfix.survey.field.fit import fit_field
from roomfix.survey.field.rough_passes import align_rough_passes

DIPOLES = np.random.default_rng(1).uniform([-3, -3, -2.0, -25, -25, -25], [43, 9, -1.2, 25, 25, 25], (160, 6))


def true_field(positions):
    offsets = np.column_stack([positions, np.zeros(len(positions))])[:, None] - DIPOLES[:, :3]
    distances = np.linalg.norm(offsets, axis=-1, keepdims=True)
    along = (offsets * DIPOLES[:, 3:]).sum(axis=-1, keepdims=True)
    return (3 * along * offsets / distances**5 - DIPOLES[:, 3:] / distances**3).sum(axis=1) + np.array(
        [0, 20, -45]
    )


def lanes(norths, length=12.0, bias=(0, 0, 0), lever=0.0, marked_late=0.0):
    """Passes along x in alternate directions. The poses of the second lie `marked_late` behind the truth."""
    parts, random = [], np.random.default_rng(0)
    for number, north in enumerate(norths):
        arc_length, yaw = np.arange(0, length, 0.05), np.pi * (number % 2)
        poses = np.column_stack(
            [length - arc_length if number % 2 else arc_length, 0 * arc_length + north, 0 * arc_length + yaw]
        )
        ahead = lever + marked_late * (number == 1)
        fields = turned(true_field(poses[:, :2] + turned(np.array([ahead, 0]), yaw)), -yaw)
        fields += bias + random.normal(0, 0.2, fields.shape)
        zeros = np.zeros(len(arc_length), int)
        parts.append(
            FieldSamples(poses, fields, zeros, zeros, zeros + number, arc_length, zeros + marked_late > 0)
        )
    return FieldSamples.joined(parts)


@pytest.fixture(scope="module")
def field_map():
    return fit_field(lanes([0, 0.2, 1, 1.2, 2, 2.2, 3, 3.2], bias=(6, -4, 0), lever=0.1), 0.01)[0]


def test_the_map_is_right_between_the_passes_and_knows_how_right(field_map):
    points = np.random.default_rng(0).uniform([1, 0], [11, 3], (300, 2))
    values = field_map.grid.interpolate(*points.T, 0)
    errors = values[:, :3] - true_field(points)
    assert np.sqrt(np.mean(errors**2)) < 0.1 * true_field(points).std(axis=0).mean()
    variances = values[:, 3:] * field_map.prior.variances + field_map.prior.pass_error**2
    assert np.mean(errors**2 < 4 * variances) > 0.9


def test_the_map_admits_what_it_has_not_seen(field_map):
    near, far = field_map.grid.interpolate(np.array([6.0, 6.0]), np.array([1.0, 30.0]), 0)[:, 3:].mean(axis=1)
    assert near < 0.02
    assert far == 1


def test_driving_both_ways_shows_hard_iron_and_an_off_centre_sensor(field_map):
    assert field_map.bias[:2] == pytest.approx([6, -4], abs=0.3)
    assert field_map.lever[0] == pytest.approx(0.1, abs=0.02)


def test_passes_marked_late_slide_together():
    samples = lanes([3, 3], length=40, marked_late=4.0)
    moved, reference_error = align_rough_passes(samples)
    shifts = [np.median((moved.positions - samples.positions)[samples.passes == n, 0]) for n in (0, 1)]
    assert shifts[0] - shifts[1] == pytest.approx(4.0, abs=0.5)
    assert reference_error > 2


@given(st.integers(0, 1000), st.floats(-0.95, 0.95), st.floats(0.4, 2.5))
def test_the_prior_is_a_covariance_and_free_of_curl(seed, below, vertical):
    prior = FieldPrior(
        np.array([1.0, 3.0]), np.array([2.0, 5.0]), vertical, below, 1.0, np.ones(3), 1.0, np.ones(3)
    )
    points = np.random.default_rng(seed).uniform(0, 5, (20, 2))
    covariance = prior.between(points, points)
    assert covariance == pytest.approx(covariance.T)
    assert np.linalg.eigvalsh(covariance).min() > -1e-8
    assert covariance.diagonal()[::20] == pytest.approx(prior.variances)
    here, east, north = (
        prior.between(points[:1] + nudge, points) for nudge in ([0, 0], [1e-6, 0], [0, 1e-6])
    )
    assert (east - here)[1] / 1e-6 == pytest.approx((north - here)[0] / 1e-6, abs=1e-3)


def test_mknn_drops_the_close_matches_that_lie_alone():
    distances = np.array([1.0, 1.0, 1.0, 1.0, *[1.1] * 7, 5.0])
    positions = np.array([[50, 0], [0, 50], [-50, 0], [0, 0.05], *[[0.1 * n, 0] for n in range(8)]])
    floors = np.array([0, 0, 0, 1, *[0] * 8])
    assert set(nearest(distances, 11)) == set(range(11))
    assert set(modified_knn(distances, positions, floors)) == set(range(4, 11))
