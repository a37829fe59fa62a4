import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomfix.core.neighbours import PointIndex, place_points


@given(st.integers(0, 10**6), st.integers(1, 300), st.integers(1, 40), st.sampled_from([0.0, 5e6]))
def test_the_nearest_points_are_those_of_an_exhaustive_search(seed, size, count, origin):
    random = np.random.default_rng(seed)
    points, queries = (
        place_points(origin + random.uniform(0, 30, (rows, 2)).round(), random.integers(0, 2, rows))
        for rows in (size, 20)
    )
    distances, indices = PointIndex(points).nearest(queries, count)
    exhaustive = np.linalg.norm(points - queries[:, None], axis=-1)
    assert distances == pytest.approx(np.sort(exhaustive)[:, :count], rel=1e-6)
    assert distances == pytest.approx(np.take_along_axis(exhaustive, indices, axis=1))


def test_nothing_is_near_an_empty_set_and_no_query_has_no_answer():
    assert PointIndex(np.zeros((0, 3))).nearest(np.ones((2, 3)))[0].tolist() == [[np.inf], [np.inf]]
    assert PointIndex(np.ones((4, 3))).nearest(np.zeros((0, 3)), 2)[1].shape == (0, 2)


def test_a_robot_localizes_without_scipy():
    modules = ["replay", "vision.verification", "navigation.goals", "diagnosis.crosscheck"]
    imports = "; ".join(f"import roomfix.{module}" for module in modules)
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['scipy'] = None; {imports}"], check=True)
