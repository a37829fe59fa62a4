"""Measures what int8 costs in accuracy."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from roomfix.core.arrays import Bools, Floats
from roomfix.survey.vision.judges import fit_svm
from roomfix.survey.vision.validation import splits
from roomfix.vision.descriptors import softened
from roomfix.vision.features import unit
from roomfix.vision.views import Views

_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class PrecisionCheck:
    wrong_in_float: Bools
    wrong_in_int8: Bools

    @classmethod
    def of(cls, in_float: Views, in_int8: Views) -> PrecisionCheck:
        """The same views and copies, through both networks."""
        named = in_float.rooms >= 0
        folds = list(splits(in_float[named])) if len(set(in_float.rooms[named])) > 1 else []
        if not folds:
            return cls(_wrong_views(in_float), _wrong_views(in_int8))
        return cls(_wrong_rooms(in_float[named], folds), _wrong_rooms(in_int8[named], folds))

    @property
    def costly(self) -> bool:
        """int8 loses more than is negligible, and more than chance explains (McNemar's test)."""
        loss = int(self.wrong_in_int8.sum()) - int(self.wrong_in_float.sum())
        chance = 2 * math.sqrt((self.wrong_in_int8 != self.wrong_in_float).sum())
        return loss > max(_NEGLIGIBLE * len(self.wrong_in_float), chance)

    def __str__(self) -> str:
        return (
            f"it gets {(~self.wrong_in_int8).sum()} of {len(self.wrong_in_float)} hard test pictures right "
            f"in int8 and {(~self.wrong_in_float).sum()} in float"
        )


def _vectors(views: Views) -> Floats:
    features = views.features
    parts = [softened(part) for part in (features.coarse, features.summary)]
    return unit(np.concatenate([unit(part - part.mean(axis=(0, 1))) for part in parts], axis=-1))


def _wrong_rooms(views: Views, folds: list[tuple[Bools, Bools]]) -> Bools:
    vectors, wrong = _vectors(views), []
    for learned, judged in folds:
        names, rooms = np.unique(views.rooms[learned], return_inverse=True)
        svm = fit_svm(unit(vectors[learned].mean(axis=1)), rooms, len(names), 10.0)
        wrong.append(names[svm(vectors[judged]).argmax(axis=-1)] != views.rooms[judged, None])
    return np.concatenate(wrong).ravel()


def _wrong_views(views: Views) -> Bools:
    """Without rooms to tell apart, each view's last copy has to find that view."""
    vectors = _vectors(views)
    wrong: Bools = (vectors[:, -1] @ vectors[:, 0].T).argmax(axis=1) != np.arange(len(views))
    return wrong
