"""Cross-validation of the room model: it weighs the ensemble members, and calibrates `unknown`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.progress import Progress
from roomfix.survey.vision.ensemble import EnsembleFitter
from roomfix.survey.vision.open_set import fit_open_set
from roomfix.vision.features import unit
from roomfix.vision.rooms import MEMBERS, EnsembleOutput, OutlierTest, RoomModel
from roomfix.vision.views import Views


@dataclass(frozen=True)
class ValidationParameters:
    copies: int = 4
    """The versions tested of each held-out view: the picture, and copies as from other cameras."""
    room_folds: int = 4
    """Each leaves out this fraction of the rooms, and as large a fraction of the other rooms' views."""
    near_duplicate: float = 0.9
    """The similarity above which a view would give away a held-out one."""
    outlier_share: float = 0.05
    """Of the held-out views, this share counts as out of distribution. Nearly all of it is harsh copies."""
    similarity_weights: tuple[float, ...] = (0.6, 1.0, 0.8)
    """The weights of place, kind and texture, for each standard deviation. From a sweep."""
    usual_weights: tuple[float, ...] = (1.0, 8.0, 4.0, 1.0)
    """The mean of a Gaussian prior on the ensemble's weights, about what three buildings validated. With it,
    a survey too small or too easy to show a mistake still gets finite weights."""
    weight_spreads: tuple[float, ...] = (0.3, 3.0, 3.0, 3.0)
    """That prior's standard deviations. The place SVM's is small: validation overrates it, because a
    held-out view lies further from the rest than a robot mostly does."""
    kind_prior_among_places: tuple[float, float] = (0.3, 0.2)
    """Its mean and deviation for a frozen network's kind SVM, where rooms are places. That SVM is overrated
    for the same reason, and its features are not whitened, so another camera misleads it. From a sweep."""
    temperature_spread: float = 0.3
    """The prior deviation of the log temperature, which keeps it finite if nothing was named wrongly."""
    place_gap: float = 0.15
    """Rooms are kinds rather than places if leaving one out lowers its views' median match score by less.
    It lies between what unrelated kitchens and bedrooms gave, and the 0.3 to 0.9 of two buildings."""


_PARAMETERS = ValidationParameters()


@dataclass(frozen=True)
class Validation:
    """How the rooms were named while blocks of their views were left out."""

    views: Ints
    """The views that were held out."""
    truth: Ints
    probabilities: Floats
    """views x copies x rooms."""
    by_kind: bool
    """The rooms are kinds, such as any kitchen, rather than places."""

    @property
    def wrong(self) -> Bools:
        """views x copies."""
        wrong: Bools = self.probabilities.argmax(axis=-1) != self.truth[:, None]
        return wrong

    @property
    def loss(self) -> float:
        """The mean negative log likelihood of the true room, on the pictures without augmentation."""
        return float(-np.log(self.probabilities[np.arange(len(self.truth)), 0, self.truth] + 1e-3).mean())


class _Trials(NamedTuple):
    """One row for each copy of each held-out view."""

    views: Ints
    surveyed: Bools
    """Whether its room was among those learned."""
    counts: Floats
    """The rows' weights. The survey's own camera counts as much as all others together."""
    output: EnsembleOutput


def splits(views: Views, tuned: bool = False) -> Iterator[tuple[Bools, Bools]]:
    """For each fold of blocks, the views to learn from and to test. Their neighbours are in neither."""
    near = _neighbours(views)
    # Training has seen every fold but the first.
    for fold in [0] if tuned else np.unique(views.folds):
        held = views.folds == fold
        learned = ~held & ~near[held].any(axis=0)
        tested = held & np.isin(views.rooms, views.rooms[learned])
        if tested.any():
            yield learned, tested


def room_splits(views: Views, tuned: bool = False) -> Iterator[tuple[Bools, Bools]]:
    """Like `splits`, but each fold leaves out whole rooms, and single views of the others.

    Those views stand for daily use, in which a robot mostly goes where the survey went.
    """
    near, folds = _neighbours(views), _PARAMETERS.room_folds
    room_folds = np.unique(views.rooms, return_inverse=True)[1] % folds
    for fold in range(folds):
        absent = room_folds == fold
        held = views.folds == 0 if tuned else np.arange(len(views)) % folds == fold
        learned = ~absent & ~held & ~near[held].any(axis=0)
        tested = held & (absent | np.isin(views.rooms, views.rooms[learned])) | absent & (not tuned)
        if learned.any() and tested.any():
            yield learned, tested


def _neighbours(views: Views) -> Bools:
    """views x views: near duplicates, and adjacent key frames of a drive."""
    layouts = unit(views.features.grid[:, 0].reshape(len(views), -1).astype(np.float32))
    layouts = unit(layouts - layouts.mean(axis=0))
    near: Bools = layouts @ layouts.T > _PARAMETERS.near_duplicate
    follows = np.flatnonzero((views.drives[1:] == views.drives[:-1]) & (views.drives[1:] >= 0))
    near[follows, follows + 1] = near[follows + 1, follows] = True
    return near


def fit_rooms(
    views: Views, room_count: int, tuned: bool, progress: Progress, outlier_prototype: Floats | None = None
) -> tuple[RoomModel, Validation | None]:
    """Every one of `views` has a room. There is no validation where they are too few to hold any out."""
    fitter, similarity_weights = EnsembleFitter(views, room_count), np.array(_PARAMETERS.similarity_weights)
    ensemble = fitter.fit(np.ones(len(views), bool))
    if not (block_folds := list(splits(views, tuned))):
        return RoomModel(
            ensemble, np.array(_PARAMETERS.usual_weights), similarity_weights, -np.inf, -np.inf
        ), None
    blocks = singles = _run(fitter, views, block_folds, progress, "Validating rooms")
    if room_folds := list(room_splits(views, tuned)):
        singles = _run(fitter, views, room_folds, progress, "Calibrating unknown")
    by_kind = _are_kinds(singles)
    weights = _fit_weights(singles, views.rooms, among_places=not (by_kind or tuned))
    scores, offsets, match, _ = singles.output
    named = (scores @ weights + offsets).argmax(axis=1)
    open_set = fit_open_set(match, scores[np.arange(len(named)), named, 0], singles.surveyed, singles.counts)
    similarities = blocks.output.similarities
    similarity_weights /= similarities.std(axis=0) + 1e-3
    usual, least = np.quantile(
        similarities @ similarity_weights, [_PARAMETERS.outlier_share, 0], method="lower"
    )
    outlier_test = None if outlier_prototype is None else _outlier_test(outlier_prototype, blocks, views)
    model = RoomModel(
        ensemble, weights, similarity_weights, float(usual), float(least), open_set, outlier_test
    )
    return model, _validation(blocks, views, weights, by_kind)


def _copies(views: Views) -> int:
    return min(_PARAMETERS.copies, views.warps.shape[1])


def _run(
    fitter: EnsembleFitter, views: Views, folds: Sequence[tuple[Bools, Bools]], progress: Progress, label: str
) -> _Trials:
    copies, rows = _copies(views), []
    for learned, tested in progress(folds, label):
        held = np.flatnonzero(tested).repeat(copies)
        copy = np.arange(len(held)) % copies
        counts = np.where(copy, 0.5 / max(copies - 1, 1), 0.5 if copies > 1 else 1.0)
        output = fitter.fit(learned)(views.features[held, copy], views.headings[held])
        rows.append((held, np.isin(views.rooms[held], views.rooms[learned]), counts, *output))
    held, surveyed, counts, *found = map(np.concatenate, zip(*rows, strict=True))
    return _Trials(held, surveyed, counts, EnsembleOutput(*found))


def _fit_weights(trials: _Trials, rooms: Ints, among_places: bool) -> Floats:
    """The maximum a posteriori weights. Temperature scaling then calibrates what their prior held back."""
    scores, offsets, counts, truth = (
        column[trials.surveyed] for column in (*trials.output[:2], trials.counts, rooms[trials.views])
    )
    rows = np.arange(len(truth))
    usual, spreads = prior = np.array([_PARAMETERS.usual_weights, _PARAMETERS.weight_spreads])
    if among_places:
        prior[:, MEMBERS.index("kind SVM")] = _PARAMETERS.kind_prior_among_places

    def loss(weights: Floats, deviations: Floats | float) -> float:
        likelihood = counts @ log_softmax(scores @ weights + offsets, axis=1)[rows, truth]
        return float(0.5 * np.square(deviations).sum() - likelihood)

    bounds = [(0, None)] * len(MEMBERS)
    weights: Floats = minimize(lambda one: loss(one, (one - usual) / spreads), usual, bounds=bounds).x
    log_temperature = minimize_scalar(
        lambda log: loss(weights / math.exp(log), log / _PARAMETERS.temperature_spread), bounds=(-2, 2)
    ).x
    return weights / math.exp(log_temperature)


def _outlier_test(prototype: Floats, trials: _Trials, views: Views) -> OutlierTest:
    """The match score and the similarity to the outliers count alike, each for its standard deviation."""
    summaries = views.features.summary[trials.views, np.arange(len(trials.views)) % _copies(views)]
    similarities, match = unit(summaries.astype(np.float32)) @ prototype, trials.output.match
    weight = float(match.std() / (similarities.std() + 1e-3))
    least = np.quantile(match - weight * similarities, _PARAMETERS.outlier_share, method="lower")
    return OutlierTest(weight * prototype, float(least))


def _validation(blocks: _Trials, views: Views, weights: Floats, by_kind: bool) -> Validation:
    copies, (scores, offsets, *_) = _copies(views), blocks.output
    held = blocks.views[::copies]
    probabilities = np.exp(log_softmax(scores @ weights + offsets, axis=1)).reshape(len(held), copies, -1)
    return Validation(held, views.rooms[held], probabilities, by_kind)


def _are_kinds(trials: _Trials) -> bool:
    match, surveyed = trials.output.match, trials.surveyed
    if surveyed.all() or not surveyed.any():
        return False
    return bool(np.median(match[surveyed]) - np.median(match[~surveyed]) < _PARAMETERS.place_gap)
