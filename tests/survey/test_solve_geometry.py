import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.geometry import Pose2D, wrap
from roomfix.survey.optimization.gauss_newton import Factor, minimize, prior, sample_errors
from roomfix.survey.slam.loops.constraints import GATE, LoopConstraints
from roomfix.survey.slam.nodes import composed, steps_between

poses = st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(-3, 3)).map(np.array)


@given(poses, poses)
def test_arrays_of_poses_compose_as_single_ones_do(pose, step):
    end, expected = composed(pose, step), Pose2D(*pose).compose(Pose2D(*step))
    assert np.allclose([*end[:2], wrap(end[2] - expected.yaw)], [*expected[:2], 0])
    assert np.allclose(steps_between(pose, end), step)


@given(poses, poses)
def test_a_claims_frame_lays_its_second_end_on_its_first(here, there):
    constraints = LoopConstraints(np.array([[here, there]]), np.zeros((1, 2, 4, 3)))
    assert np.allclose(composed(constraints.frame(0), there), here)


@given(st.floats(-1.2, 1.2))
def test_a_turn_about_a_far_hinge_is_no_surprise_but_a_shift_towards_it_is(turn):
    random = np.random.default_rng(0)
    errors = random.normal(0, (0.1, 0.1, 0.01), (1, 2, 200, 3))
    errors[0, 1] += np.outer(random.normal(0, 0.5, 200), (0, 40, 1))
    swung = [40 * np.cos(turn), 40 * np.sin(turn), turn]
    assert LoopConstraints(np.array([[swung, [40, 0, 0]]]), errors).chi_squared()[0] < GATE
    assert LoopConstraints(np.array([[[37, 0, 0], [40, 0, 0]]]), errors).chi_squared()[0] > GATE


def test_a_wild_measurement_hardly_pulls_and_errors_add_up_along_a_chain():
    chain = Factor(
        np.column_stack([np.arange(9), np.arange(1, 10)]), lambda pair: [(pair[1] - pair[0] - 1) / 0.1]
    )
    wild = Factor(np.array([[0, 9]]), lambda pair: [(pair[1] - pair[0] - 100) / 0.1], robust=True)
    factors = [prior(np.array([0]), 0.0, 1e-3), chain, wild]
    values = minimize(factors, np.zeros(10), most_steps=12)
    assert np.allclose(values, np.arange(10), atol=0.02)
    assert np.allclose(
        sample_errors(factors, values, 4000).std(axis=1), 0.1 * np.sqrt(np.arange(10)), atol=0.015
    )
