"""Keeps a bank small and each of its EKFs narrow enough to be linear."""

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.fusion.bank import Bank
from roomfix.fusion.state import POSITION, YAW

MOST_HYPOTHESES = 120
_HOPELESS = 14.0
"""Log odds behind the leader, or behind being nowhere, at which a hypothesis is dropped."""
_SAME = 0.5
"""Squared standard deviations within which two hypotheses are one."""
_SPLIT_OFFSET = 1.1


def separations(these: Bank, those: Bank) -> Floats:
    """Squared standard deviations between each of these poses and each of those."""
    east, north, turn = (np.subtract.outer(these.means[:, i], those.means[:, i]) for i in range(3))
    xx, yy, xy, yaw = (
        np.add.outer(these.covariances[:, i, j], those.covariances[:, i, j])
        for i, j in ((0, 0), (1, 1), (0, 1), (2, 2))
    )
    apart = (yy * east**2 - 2 * xy * east * north + xx * north**2) / (xx * yy - xy**2) + wrap(turn) ** 2 / yaw
    return np.where(np.equal.outer(these.floors, those.floors), apart, np.inf)


def pooled(bank: Bank, groups: Ints) -> Bank:
    """One hypothesis for each group, with its moments. `groups` names each one's leading member."""
    leaders, group = np.unique(groups, return_inverse=True)
    result = bank[leaders]
    weights = np.equal.outer(leaders, groups) * np.exp(bank.odds - result.odds[group])
    totals = weights.sum(axis=1)
    weights /= totals[:, None]
    offsets = bank.means - result.means[group]
    offsets[:, YAW] = wrap(offsets[:, YAW])
    shifts = weights @ offsets
    offsets -= shifts[group]
    moments = bank.covariances + offsets[:, :, None] * offsets[:, None]
    result.means += shifts
    result.covariances = (weights @ moments.reshape(len(bank), -1)).reshape(result.covariances.shape)
    result.odds += np.log(totals)
    return result


def thinned(bank: Bank) -> Bank:
    """Without the hopeless, with the like merged, and the likeliest first."""
    order = np.argsort(-bank.odds)[: 2 * MOST_HYPOTHESES]
    leader = bank.odds.max(initial=0.0)
    # Rivals of a sure leader stay while they beat being nowhere: they may be where the robot was carried.
    bank = bank[order[bank.odds[order] > min(leader - _HOPELESS, 0.0)]]
    if len(bank) > 1:
        groups = (separations(bank, bank) < _SAME).argmax(axis=1)
        groups = np.where(groups[groups] == groups, groups, np.arange(len(bank)))
        if (groups != np.arange(len(bank))).any():
            bank = pooled(bank, groups)
    return bank[np.argsort(-bank.odds)[:MOST_HYPOTHESES]] if len(bank) > 1 else bank


def narrowed(bank: Bank, widest: float) -> Bank:
    """Splits each likely hypothesis that is vaguer than `widest` in three, along its longest axis."""
    wide: Bools = bank.variances[:, POSITION].sum(axis=1) > widest**2
    if not wide.any():
        return bank
    variances, axes = np.linalg.eigh(bank.covariances[:, POSITION, POSITION])
    wide = (variances[:, 1] > widest**2) & (bank.odds > bank.odds.max() - _HOPELESS / 2)
    wide &= wide.cumsum() <= (MOST_HYPOTHESES - len(bank)) // 2 + 5
    parents = bank[wide]
    shifts = (parents.covariances[:, :, POSITION] @ axes[wide, :, 1:])[..., 0] / np.sqrt(variances[wide, 1:])
    parents.covariances -= _SPLIT_OFFSET**2 / 2 * shifts[:, :, None] * shifts[:, None]
    children = parents + parents + parents
    children.means += np.concatenate([side * _SPLIT_OFFSET * shifts for side in (0, -1, 1)])
    children.odds += np.log([0.5, 0.25, 0.25]).repeat(len(parents))
    return bank[~wide] + children


def with_newcomers(bank: Bank, newcomers: Bank) -> Bank:
    """Adds those that no likelier hypothesis stands for. Summing them would count the same readings twice."""
    if not len(bank) or not len(newcomers):
        return bank + newcomers
    same = separations(newcomers, bank) < 4.0
    return bank + newcomers[newcomers.odds > np.where(same, bank.odds, -np.inf).max(axis=1) + 1]
