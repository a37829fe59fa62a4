"""Weighs the judges, and sets the threshold for `unknown`, on blocks of views that they have not seen."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.progress import Progress
from roomfix.survey.vision.judges import JudgeFitter
from roomfix.vision.features import unit
from roomfix.vision.rooms import JUDGES, RoomModel
from roomfix.vision.views import Views

_COPIES = 8
"""Of each view that is held out: the picture, and the rest as from other cameras."""
_UNKNOWN_SHARE = 0.015
_NEAR_DUPLICATE = 0.9
_ABOUT_AS_WELL = 0.95
_USUAL_WEIGHTS = np.array([2.0, 6.0, 0.0, 1.0])
_WEIGHT_SPREAD = 4.0
"""With these, a survey too small or too easy to show a mistake still gets finite weights."""
_LEAST_MATCHING = 3.0
"""The nearest views weigh this much for each unit of the place SVM, or more. Validation undervalues them:
a block that is left out has no near view, while a robot mostly goes where the survey went."""
_LIKENESS_WEIGHTS = np.array([0.6, 1.0, 0.8])


@dataclass(frozen=True)
class Validation:
    views: Ints
    """Which were held out."""
    truth: Ints
    probabilities: Floats
    """views x copies x rooms."""
    by_kind: bool
    """The kind of room alone named them about as well as the nearest views alone."""

    @property
    def wrong(self) -> Bools:
        """views x copies."""
        wrong: Bools = self.probabilities.argmax(axis=-1) != self.truth[:, None]
        return wrong

    @property
    def loss(self) -> float:
        """Of the pictures themselves: the mean surprise at the true room."""
        return float(-np.log(self.probabilities[np.arange(len(self.truth)), 0, self.truth] + 1e-3).mean())


def splits(views: Views, tuned: bool = False) -> Iterator[tuple[Bools, Bools]]:
    """For each fold, the views to learn from and those to judge. Their neighbours are in neither."""
    layouts = unit(views.features.grid[:, 0].reshape(len(views), -1).astype(np.float32))
    layouts = unit(layouts - layouts.mean(axis=0))
    near = layouts @ layouts.T > _NEAR_DUPLICATE
    follows = np.flatnonzero((views.drives[1:] == views.drives[:-1]) & (views.drives[1:] >= 0))
    near[follows, follows + 1] = near[follows + 1, follows] = True
    # Training has seen every fold but the first.
    for fold in [0] if tuned else np.unique(views.folds):
        held = views.folds == fold
        learned = ~held & ~near[held].any(axis=0)
        judged = held & np.isin(views.rooms, views.rooms[learned])
        if judged.any():
            yield learned, judged


def fit_rooms(
    views: Views, room_count: int, tuned: bool, progress: Progress
) -> tuple[RoomModel, Validation | None]:
    """Every one of `views` has a room. There is no validation where they are too few to hold any out."""
    fitter = JudgeFitter(views, room_count)
    copies = min(_COPIES, views.warps.shape[1])
    trials = []
    for learned, judged in progress(list(splits(views, tuned)), "Validating rooms"):
        judges, held = fitter.fit(learned), np.flatnonzero(judged).repeat(copies)
        features = views.features[held, np.arange(len(held)) % copies]
        trials.append((held, *judges(features, views.headings[held]), np.tile(judges.unseen, (len(held), 1))))
    judges = fitter.fit(np.ones(len(views), bool))
    if not trials:
        return RoomModel(judges, _USUAL_WEIGHTS, _LIKENESS_WEIGHTS, -np.inf, -np.inf), None
    held, scores, likeness, unseen = map(np.concatenate, zip(*trials, strict=True))
    weights = _weigh(scores, unseen, views.rooms[held], copies)
    likeness_weights = _LIKENESS_WEIGHTS / (likeness.std(axis=0) + 1e-3)
    usual, least = np.quantile(likeness @ likeness_weights, [_UNKNOWN_SHARE, 0], method="lower").tolist()
    probabilities = np.exp(log_softmax(scores @ weights + unseen, axis=1)).reshape(-1, copies, room_count)
    alone = (scores + unseen[..., None]).argmax(axis=1) == views.rooms[held, None]
    _, by_nearest, _, by_kind = alone[::copies].sum(axis=0).tolist()
    kinds_tell = by_kind >= _ABOUT_AS_WELL * by_nearest
    validation = Validation(held[::copies], views.rooms[held[::copies]], probabilities, kinds_tell)
    return RoomModel(judges, weights, likeness_weights, usual, least), validation


def _weigh(scores: Floats, unseen: Floats, truth: Ints, copies: int) -> Floats:
    """The weights that make the true rooms likeliest, which also calibrates the probabilities."""
    rows = np.arange(len(truth))
    # The survey's own camera counts as much as all others together.
    counts = np.where(rows % copies, 0.5 / max(copies - 1, 1), 0.5 if copies > 1 else 1.0)

    def surprise(weights: Floats) -> float:
        likelihood = counts @ log_softmax(scores @ weights + unseen, axis=1)[rows, truth]
        return float(0.5 * np.square((weights - _USUAL_WEIGHTS) / _WEIGHT_SPREAD).sum() - likelihood)

    tied = np.eye(len(JUDGES))
    tied[1, 0] = _LEAST_MATCHING
    free = minimize(lambda free: surprise(tied @ free), np.ones(len(tied)), bounds=[(0, None)] * len(tied)).x
    weights: Floats = tied @ free
    return weights
