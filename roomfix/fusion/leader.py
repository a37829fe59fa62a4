"""Decides whether the bank agrees on a pose well enough to publish it."""

import math

import numpy as np

from roomfix.core.arrays import Bools
from roomfix.core.geometry import wrap
from roomfix.fusion.bank import Bank
from roomfix.fusion.mixture import pooled
from roomfix.fusion.state import POSE, POSITION

_TO_PUBLISH, _TO_KEEP = 0.98, 0.5
_TO_PUBLISH_AT_REST = 0.75
"""At rest no more evidence will come, and Nav2 does not move a robot that has no pose."""
_MOST_REFUTATIONS = 12
"""A passing magnet causes fewer. After more the pose is withheld, whatever odds it has saved up."""
_VAGUEST_M = 4.0
_AGREEING_TURN = 1.3
"""One thing seen from two sides gives two poses. Their mean, with its spread, beats having none."""


def agreeing_with(bank: Bank, one: Bank, grain: float) -> Bools:
    """Which hypotheses say much the same as the first of `one`."""
    east, north, turn = (bank.means[:, POSE] - one.means[0, POSE]).T
    reach = 3 * grain + 2 * math.sqrt(one.variances[0, POSITION].sum())
    agreeing: Bools = (np.hypot(east, north) < reach) & (np.abs(wrap(turn)) < _AGREEING_TURN)
    agreeing &= bank.floors == one.floors[0]
    return agreeing


def find_leader(
    bank: Bank, grain: float, before: Bank | None, at_rest: bool, least_odds: float
) -> Bank | None:
    """The likeliest hypothesis, which is the first, pooled with those that agree with it."""
    if not len(bank) or bank.refuted[0] >= _MOST_REFUTATIONS:
        return None
    agreeing = agreeing_with(bank, bank, grain)
    leader = pooled(bank[agreeing], np.zeros(agreeing.sum(), int)) if agreeing[1:].any() else bank[agreeing]
    probability = bank.probabilities()[agreeing].sum()
    if before and agreeing_with(bank, before, grain)[0]:
        believed = probability > _TO_KEEP
    elif at_rest:
        believed = probability > _TO_PUBLISH_AT_REST
    else:
        believed = probability > _TO_PUBLISH and leader.odds[0] > least_odds
    sharp = leader.variances[0, POSITION].sum() < max(_VAGUEST_M, 2 * grain) ** 2
    return leader if believed and sharp else None
