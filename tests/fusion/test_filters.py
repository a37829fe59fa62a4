import math

import numpy as np
import pytest
from filterpy.kalman import update
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_t

from roomfix.core.geometry import Pose2D, wrap
from roomfix.fusion.ekf import Innovation
from roomfix.fusion.gaussian_sum import MixtureParameters
from roomfix.fusion.motion_model import MotionParameters, OdometryModel
from roomfix.fusion.steps import FilterStep
from roomfix.motion.noise import MotionModel

NOISE = MotionModel().odometry
MOTION, MIXTURE = OdometryModel(NOISE, MotionParameters()), MixtureParameters()
seeds = st.integers(0, 10_000)


def covariance(random, size):
    root = random.normal(size=(size, size))
    return root @ root.T + 0.1 * np.eye(size)


def mixture_of(poses, spread, odds=0.0, floors=0):
    poses = np.array(poses, float)
    count = len(poses)
    return MOTION.initialize(poses, spread, np.zeros(count, int) + floors, np.zeros(count) + odds)


@given(seeds)
def test_the_update_is_filterpys_and_its_likelihood_scipys(seed):
    random = np.random.default_rng(seed)
    mean, prior, noise = random.normal(size=5), covariance(random, 5), covariance(random, 3)
    jacobian, residual = random.normal(size=(3, 5)), 0.2 * random.normal(size=3)
    expected = update(mean, prior, jacobian @ mean + residual, noise, jacobian)
    means, covariances = mean[None].copy(), prior[None].copy()
    innovation = Innovation(covariances, residual[None], jacobian[None], noise[None])
    innovation.apply(means, covariances)
    assert means[0] == pytest.approx(expected[0])
    assert covariances[0] == pytest.approx(expected[1], abs=1e-9)
    density = multivariate_t(shape=jacobian @ prior @ jacobian.T + noise, df=6)
    assert innovation.log_likelihoods[0] == pytest.approx(density.logpdf(residual))


def test_a_wild_reading_moves_a_filter_less_than_a_likely_one():
    means, covariances = np.zeros((2, 1)), np.ones((2, 1, 1))
    Innovation(covariances, np.array([[2.0], [200.0]]), np.ones((2, 1, 1)), np.ones((2, 1, 1))).apply(
        means, covariances
    )
    assert 0 < means[1, 0] < 0.1 * means[0, 0]


def test_moving_spreads_a_filter_as_it_would_spread_particles():
    random, mixture = np.random.default_rng(0), mixture_of([[0, 0, 3.0]], np.diag([0.1, 0.1, 0.03]) ** 2)
    x, y, yaw, scale, drift, slip = random.multivariate_normal(
        mixture.means[0, :6], mixture.covariances[0, :6, :6], 20_000
    ).T
    for _ in range(20):
        MOTION.predict(mixture, FilterStep(Pose2D(), Pose2D(0.5, 0, 0.05)))
        noise = random.normal(size=(3, len(x))) * np.sqrt(0.5)
        step = (0.5 * np.exp(scale) + NOISE.along * noise[0] + 1j * NOISE.across * noise[1]) * np.exp(
            1j * (yaw + slip)
        )
        x, y, yaw = x + step.real, y + step.imag, yaw + 0.05 + 0.5 * drift + NOISE.turn * noise[2]
    assert mixture.means[0, :3] == pytest.approx([x.mean(), y.mean(), wrap(yaw.mean())], abs=0.05)
    assert mixture.covariances[0, :3, :3] == pytest.approx(np.cov([x, y, yaw]), rel=0.2, abs=0.01)


@given(seeds, st.floats(-math.pi, math.pi))
def test_splitting_and_pooling_keep_the_moments_at_any_heading(seed, yaw):
    spread = covariance(np.random.default_rng(seed), 3) * np.outer([3, 3, 0.1], [3, 3, 0.1])
    mixture = mixture_of([[4, 5, yaw]], spread, odds=2.0)
    parts = mixture.split(0.5, MIXTURE)
    whole = parts.moment_matched(np.zeros(3, int))
    assert np.linalg.eigvalsh(parts.covariances[0, :2, :2]).sum() < 0.75 * np.trace(spread[:2, :2])
    assert whole.means == pytest.approx(mixture.means)
    assert whole.covariances == pytest.approx(mixture.covariances, abs=1e-9)
    assert whole.log_weights == pytest.approx([2.0])


def test_twins_merge_across_half_a_turn_but_not_across_floors():
    mixture = mixture_of(
        [[0, 0, 3.14], [0, 0, -3.14], [0, 0, 3.14]], np.eye(3) / 100, floors=np.array([0, 0, 1])
    ).reduced(MIXTURE)
    assert mixture.floors.tolist() == [0, 1]
    assert abs(mixture.means[0, 2]) == pytest.approx(math.pi)
    assert mixture.probabilities() == pytest.approx([0.5, 0.25])


def test_the_mixture_is_bounded():
    poses = np.random.default_rng(0).uniform(-100, 100, (1000, 3))
    mixture = mixture_of(poses, np.eye(3) / 100, odds=np.linspace(0, 5, 1000)).reduced(MIXTURE)
    assert len(mixture) == MIXTURE.most_hypotheses
    assert mixture.means[0, :2] == pytest.approx(poses[-1, :2])


def test_proposing_the_same_pose_again_makes_it_no_likelier():
    mixture = mixture_of([[1, 2, 0]], np.eye(3) / 100, odds=1.0)
    assert mixture.with_proposals(mixture, MIXTURE).reduced(MIXTURE).log_weights.tolist() == [1.0]
