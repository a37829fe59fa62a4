"""Platt scaling and false discovery rate control, which calibrate `unknown` on rooms that were left out."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from roomfix.core.arrays import Bools, Floats
from roomfix.vision.rooms import MATCHING, OpenSet


@dataclass(frozen=True)
class OpenSetParameters:
    unsurveyed_prior: float = 0.3
    """The share of frames that the confidence expects from unsurveyed rooms. A design choice."""
    false_discoveries: float = 0.15
    """Of the answers `unknown`, this share may come from surveyed rooms, if half of all frames do.

    Among look-alike aisles no threshold achieves that. Their frames are then named, with a low confidence.
    """
    margin: float = 0.01
    """A share of the surveyed frames that counts as rejected in any case, so that luck sets no threshold."""


_PARAMETERS = OpenSetParameters()


def fit_open_set(match: Floats, surveyed: Bools, counts: Floats) -> OpenSet | None:
    """From held-out frames' match scores. `counts` weighs the frames."""
    if surveyed.all() or not surveyed.any():
        return None
    shares = counts / np.where(surveyed, counts[surveyed].sum(), counts[~surveyed].sum())
    priors = np.where(surveyed, 1 - _PARAMETERS.unsurveyed_prior, _PARAMETERS.unsurveyed_prior)
    spread = float(match.std()) + 1e-6
    platt = LogisticRegression().fit(match[:, None] / spread, surveyed, shares * priors * counts.sum())
    slope, intercept = platt.coef_.item() / spread, platt.intercept_.item()
    if slope <= 0:
        return OpenSet(0.0, float(np.log(1 / _PARAMETERS.unsurveyed_prior - 1)), -np.inf)
    # Above even odds a frame is named, however well the two kinds of frame lie apart.
    threshold = min(_threshold(match, surveyed, shares), -intercept / slope, MATCHING.safe_match)
    return OpenSet(slope, intercept, threshold)


def _threshold(match: Floats, surveyed: Bools, shares: Floats) -> float:
    """The highest that keeps the false discovery rate, as in the Benjamini-Hochberg procedure."""
    order = np.argsort(match)
    wrongly = np.cumsum((shares * surveyed)[order]) + _PARAMETERS.margin
    kept = wrongly <= _PARAMETERS.false_discoveries * (np.cumsum(shares[order]) + _PARAMETERS.margin)
    return float(match[order][kept].max(initial=-np.inf))
