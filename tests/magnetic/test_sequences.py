"""The sequence database, on simulated passes whose true places are known."""

from dataclasses import replace

import numpy as np
import pytest

from roomfix.core.geometry import turned, wrap
from roomfix.magnetic.samples import MICROTESLA, FieldSamples
from roomfix.magnetic.sequences import QueryParameters, SequenceDatabase
from roomfix.sim import layouts
from roomfix.sim.field import field_at

QUERY = QueryParameters(noise=0.3, worst_mismatch=0.1, shape_tolerance=1.0, north_weight=0.0)
XS = np.arange(0, 12, 0.2)


def corridor_pass(number, xs, y=1.0, turn=0.0, offset=0.0):
    """Along a corridor, in a frame that is turned by `turn`, with a magnetometer that has an offset."""
    count, yaw = len(xs), np.pi * (xs[0] > xs[-1])
    points = np.column_stack([xs, np.full(count, y), np.full(count, 0.3)])
    fields = turned(field_at(layouts.corridors(2), points) / MICROTESLA, -yaw) + offset
    poses = np.column_stack([turned(points[:, :2], turn), np.full(count, yaw + turn)])
    zeros = np.zeros(count, int)
    return FieldSamples(poses, fields, zeros, zeros, zeros + number, np.abs(xs - xs[0]), zeros > 0)


def revisits(second, query=QUERY):
    passes = FieldSamples.joined([corridor_pass(0, XS), second])
    return SequenceDatabase.of_even_samples(passes, 25).revisits(1, query)


@pytest.mark.parametrize("xs", [XS, XS[::-1]], ids=["same way", "other way"])
def test_a_second_pass_is_found_whatever_its_frame_and_offset(xs):
    found = revisits(corridor_pass(1, xs, turn=1.0, offset=np.array([2.0, -1.0, 30.0])))
    assert len(found.later) > 20
    assert XS[found.earlier] == pytest.approx(xs[found.later - len(XS)], abs=0.01)
    assert np.abs(wrap(found.turns + 1.0)).max() < 0.02


def test_another_corridor_is_not_found():
    assert not len(revisits(corridor_pass(1, XS, y=6.0)).later)


@pytest.mark.parametrize(("shift", "floor", "found"), [(2.0, 0, True), (4.0, 0, False), (0.0, 1, False)])
def test_a_query_can_be_kept_to_nearby_places(shift, floor, found):
    second = corridor_pass(1, XS)
    second = replace(second, poses=second.poses + np.array([0, shift, 0]), floors=second.floors + floor)
    assert bool(len(revisits(second, replace(QUERY, within=3.0)).later)) == found
