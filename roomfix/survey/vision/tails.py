"""Trains the heading-driven tails on a survey's stored activations, and calibrates their fusion."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.optimize import minimize_scalar

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.progress import Progress
from roomfix.core.settings.survey import SurveySettings
from roomfix.survey.vision.validation import Validation, splits
from roomfix.training.loop import Trainer, check_device, seeded
from roomfix.training.tails import EPOCHS, Tail
from roomfix.training.trunk import Trunk
from roomfix.vision.tails import HeadingFusion, TailClassifier, Tails, in_range, sharpened
from roomfix.vision.views import Views

log = logging.getLogger(__name__)

_NAMES = ("north", "east", "south", "west")
_TESTED_COPIES = 2
"""The versions tested of each held-out view: the picture, and a copy as from another camera."""
_SHARPNESS = (0.5, 2.5)


def fit_tails(
    views: Views, room_count: int, backbone: str, settings: SurveySettings, progress: Progress
) -> tuple[Tails, Validation | None]:
    """Every one of `views` has a room. There is no validation where they are too few to hold any out."""
    check_device(settings.device)
    cuts, everything = views.features.cut, np.ones(len(views), bool)
    assert cuts is not None
    new_tail = partial(
        Tail, Trunk(backbone, settings.weights, 1.0, settings.side).tail, cuts, views.rooms, room_count
    )
    ranges = dict(zip(_NAMES, in_range(views.headings), strict=True))
    if np.isnan(views.headings).all():
        log.warning("no picture has a compass heading, so one tail learns from them all")
        ranges = {"only": everything}
    learned, held = next(splits(views, tuned=True), (everything, ~everything))
    trainer = Trainer(settings.epochs or EPOCHS, settings.device, progress)
    fusion = HeadingFusion(settings.heading_fusion == "cosine", settings.dead_band)

    def taught(name: str, within: Bools) -> Tail:
        members, tested = _members(views.rooms, within, learned), np.flatnonzero(held & within)
        return new_tail().learn(members, tested, trainer, f"Training the {name} tail")

    def adapted(tails: Sequence[Tail], among: Bools) -> list[Tail]:
        return [
            tail.adapted(_members(views.rooms, within, among), trainer, f"Adapting the {name} tail")
            for tail, (name, within) in zip(tails, ranges.items(), strict=True)
        ]

    # Each trial trains without its held-out views. The final fit uses all, since of 20 photos none can be
    # spared.
    with seeded(settings.survey_seed):
        if settings.separate_tails or len(ranges) == 1:
            trial = starts = [taught(name, within) for name, within in ranges.items()]
        else:
            common = taught("common", everything)
            trial = adapted([common] * len(ranges), learned)
            starts = [common.adapted(np.arange(len(views)), trainer, "Finishing the common tail")] * len(
                ranges
            )
        final = adapted(starts, everything)
    validation, sharpness = None, 1.0
    if held.any():
        classifier = TailClassifier(Tails(fusion, 1.0, *(tail.to_onnx() for tail in trial)))
        validation, sharpness = _calibrated(classifier, cuts, views, np.flatnonzero(held))
    return Tails(fusion, sharpness, *(tail.to_onnx() for tail in final)), validation


def _members(rooms: Ints, within: Bools, among: Bools) -> Ints:
    """The views in a tail's range. A room with none there lends all its own, or it would be ruled out."""
    return np.flatnonzero(among & (within | ~np.isin(rooms, rooms[among & within])))


def _calibrated(
    classifier: TailClassifier, cuts: Floats, views: Views, held: Ints
) -> tuple[Validation, float]:
    answers = np.array(
        [[classifier(cut, views.headings[view]) for cut in cuts[view, :_TESTED_COPIES]] for view in held]
    )
    truth = views.rooms[held]

    def loss(power: float) -> float:
        return float(-np.log(sharpened(answers, power)[np.arange(len(held)), :, truth]).mean())

    power = float(minimize_scalar(loss, bounds=_SHARPNESS).x)
    return Validation(held, truth, sharpened(answers, power), by_kind=False), power
