"""Decides whether the bank agrees on a pose well enough to publish it."""

import math

import numpy as np

from roomfix.core.geometry import wrap
from roomfix.fusion.bank import Bank
from roomfix.fusion.mixture import pooled
from roomfix.fusion.state import POSE, POSITION

_TO_PUBLISH, _TO_KEEP = 0.98, 0.5
_TO_PUBLISH_AT_REST = 0.85
"""At rest no more evidence will come, and Nav2 does not move a robot that has no pose."""
_VAGUEST_M = 4.0
_AGREEING_TURN = 1.3
"""One thing seen from two sides gives two poses. Their mean, with its spread, beats having none."""


def find_leader(bank: Bank, grain: float, published: bool, at_rest: bool) -> Bank | None:
    """The likeliest hypothesis, which is the first, pooled with those that say much the same."""
    if not len(bank):
        return None
    east, north, turn = (bank.means[:, POSE] - bank.means[0, POSE]).T
    reach = 3 * grain + 2 * math.sqrt(bank.variances[0, POSITION].sum())
    agreeing = (np.hypot(east, north) < reach) & (np.abs(wrap(turn)) < _AGREEING_TURN)
    agreeing &= bank.floors == bank.floors[0]
    needed = _TO_KEEP if published else _TO_PUBLISH_AT_REST if at_rest else _TO_PUBLISH
    if bank.probabilities()[agreeing].sum() <= needed:
        return None
    leader = bank[agreeing]
    if len(leader) > 1:
        leader = pooled(leader, np.zeros(len(leader), int))
    return leader if leader.variances[0, POSITION].sum() < max(_VAGUEST_M, 2 * grain) ** 2 else None
