"""Platt scaling and false discovery rate control, which calibrate `unknown` on rooms that were left out."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from roomfix.core.arrays import Bools, Floats
from roomfix.vision.rooms import MATCHING, OpenSet


@dataclass(frozen=True)
class OpenSetParameters:
    confidence_prior: float = 0.5
    """The share of frames that the confidence expects from unsurveyed rooms. With 0.3, too many frames of
    an unsurveyed corridor were confidently taken for the aisles beside it."""
    rejection_prior: float = 0.3
    """The same for `unknown`. It is lower, since that answer withholds the name. A design choice."""
    false_discoveries: float = 0.15
    """Of the answers `unknown`, this share may come from surveyed rooms, if half of all frames do.

    Among look-alike aisles no threshold achieves that. Their frames are then named, with a low confidence.
    """
    margin: float = 0.01
    """A share of the surveyed frames that counts as rejected in any case, so that luck sets no threshold."""


_PARAMETERS = OpenSetParameters()


def fit_open_set(match: Floats, svm_score: Floats, surveyed: Bools, counts: Floats) -> OpenSet | None:
    """From held-out frames' match scores and the place SVM's scores. `counts` weighs the frames.

    A view through a door matches the next room well, but the SVM knows that such views lie at its border.
    So the SVM sets the confidence. The match score, which changes less with the light, sets `unknown`.
    """
    if surveyed.all() or not surveyed.any():
        return None
    shares = counts / np.where(surveyed, counts[surveyed].sum(), counts[~surveyed].sum())

    def platt(scores: Floats, prior: float) -> tuple[float, float]:
        """The slope and intercept of the log odds. `prior` is the share of frames from unsurveyed rooms."""
        spread, weights = float(scores.std()) + 1e-6, shares * np.where(surveyed, 1 - prior, prior)
        fit = LogisticRegression().fit(scores[:, None] / spread, surveyed, weights * counts.sum())
        if fit.coef_.item() <= 0:
            return 0.0, math.log(1 / prior - 1)
        return fit.coef_.item() / spread, fit.intercept_.item()

    # Above even odds a frame is named, however well the two kinds of frame lie apart.
    slope, intercept = platt(match, _PARAMETERS.rejection_prior)
    even_odds = -intercept / slope if slope else -math.inf
    threshold = min(_threshold(match, surveyed, shares), even_odds, MATCHING.safe_match)
    return OpenSet(*platt(svm_score, _PARAMETERS.confidence_prior), threshold)


def _threshold(match: Floats, surveyed: Bools, shares: Floats) -> float:
    """The highest threshold that keeps the false discovery rate, as in the Benjamini-Hochberg procedure."""
    order = np.argsort(match)
    wrongly = np.cumsum((shares * surveyed)[order]) + _PARAMETERS.margin
    kept = wrongly <= _PARAMETERS.false_discoveries * (np.cumsum(shares[order]) + _PARAMETERS.margin)
    return float(match[order][kept].max(initial=-np.inf))
