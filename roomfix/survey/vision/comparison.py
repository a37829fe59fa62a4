"""McNemar's test of whether a faster network classifies rooms worse than a slower one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.survey.vision.ensemble import fit_svm
from roomfix.survey.vision.validation import splits
from roomfix.vision.descriptors import power_normalized
from roomfix.vision.features import unit
from roomfix.vision.views import Views

_NEGLIGIBLE = 0.02
"""The share of the test pictures that a cheaper network may lose in any case."""


@dataclass(frozen=True)
class McNemarTest:
    wrong_in_dearer: Bools
    wrong_in_cheaper: Bools

    @classmethod
    def of(cls, dearer: Views, cheaper: Views) -> McNemarTest:
        """Compares the two networks on the same views and augmented copies."""
        named = dearer.rooms >= 0
        folds = list(splits(dearer[named])) if len(set(dearer.rooms[named])) > 1 else []
        if not folds:
            return cls(_wrong_views(dearer), _wrong_views(cheaper))
        return cls(_wrong_rooms(dearer[named], folds), _wrong_rooms(cheaper[named], folds))

    @property
    def costly(self) -> bool:
        """The cheaper network loses more than is negligible, and more than chance explains."""
        loss = int(self.wrong_in_cheaper.sum()) - int(self.wrong_in_dearer.sum())
        chance = 2 * math.sqrt((self.wrong_in_cheaper != self.wrong_in_dearer).sum())
        return loss > max(_NEGLIGIBLE * len(self.wrong_in_dearer), chance)

    def describe(self, dearer: str, cheaper: str) -> str:
        """Which of the two is kept, and why."""
        right = [f"{1 - wrong.mean():.0%}" for wrong in (self.wrong_in_cheaper, self.wrong_in_dearer)]
        choice = (
            f"{dearer}, since {cheaper} did significantly worse"
            if self.costly
            else f"{cheaper}, since {dearer} did not do significantly better"
        )
        return f"{choice} in a quick test ({cheaper}: {right[0]} right, {dearer}: {right[1]})"


def _vectors(views: Views) -> Floats:
    features = views.features
    parts = [power_normalized(part) for part in (features.coarse, features.summary)]
    return unit(np.concatenate([unit(part - part.mean(axis=(0, 1))) for part in parts], axis=-1))


def _wrong_rooms(views: Views, folds: list[tuple[Bools, Bools]]) -> Bools:
    vectors, wrong = _vectors(views), []
    for learned, tested in folds:
        names, rooms = np.unique(views.rooms[learned], return_inverse=True)
        svm = fit_svm(unit(vectors[learned].mean(axis=1)), rooms, len(names), 10.0)
        wrong.append(names[svm(vectors[tested]).argmax(axis=-1)] != views.rooms[tested, None])
    return np.concatenate(wrong).ravel()


def _wrong_views(views: Views) -> Bools:
    """For a survey without rooms to tell apart: the views that their own last copy fails to retrieve."""
    vectors = _vectors(views)
    wrong: Bools = (vectors[:, -1] @ vectors[:, 0].T).argmax(axis=1) != np.arange(len(views))
    return wrong
