"""Fits the judges of a room model to a survey's views."""

from __future__ import annotations

import numpy as np
from sklearn.svm import SVC

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.vision.descriptors import PlaceDescriber, aspects, cell_channels, kind
from roomfix.vision.features import unit
from roomfix.vision.rooms import Judges, Svm
from roomfix.vision.views import Views
from roomfix.vision.whitening import Whitening, principal_axes

_SUMMARY_AXES = 192
_REACH = 0.6


class JudgeFitter:
    """Does once what every fold of the validation would repeat."""

    def __init__(self, views: Views, room_count: int) -> None:
        self._views, self._room_count = views, room_count
        self._channels = cell_channels(views.features[:, 0])
        both = [aspects(features, self._channels) for features in (views.features, views.mirrors)]
        self._aspects = [np.concatenate(pair, axis=1) for pair in zip(*both, strict=True)]

    def fit(self, chosen: Bools) -> Judges:
        rooms = self._views.rooms[chosen]
        raw = [aspect[chosen] for aspect in self._aspects]
        describer = PlaceDescriber(self._channels, *map(Whitening.fit, raw))
        # A view is the mean of its copies, in which the styles cancel. The SVM then needs one row for each.
        descriptors = unit(describer.describe(raw).mean(axis=1))
        # The kind is learned from the pictures alone: a copy's narrower view may miss the bed or the stove.
        kinds = kind(self._views.features.summary[chosen, 0])
        kind_mean = kinds.mean(axis=0)
        summaries = raw[-1].reshape(-1, raw[-1].shape[-1])
        axes = _with_mean(principal_axes(summaries[:: 1 + len(summaries) // 1000], _SUMMARY_AXES), summaries)
        return Judges(
            describer=describer,
            place_svm=fit_svm(descriptors, rooms, self._room_count, 10.0),
            descriptors=descriptors,
            rooms=rooms,
            headings=self._views.headings[chosen],
            reach=_reach(descriptors, rooms, self._room_count),
            kind_mean=kind_mean,
            kind_svm=fit_svm(unit(kinds - kind_mean), rooms, self._room_count, 2.0),
            summary_axes=axes,
            summaries=summaries @ axes,
            textures=unit(raw[0].mean(axis=1)),
        )


def fit_svm(vectors: Floats, rooms: Ints, room_count: int, penalty: float) -> Svm:
    """One linear SVM for each room against all others. They share one kernel matrix."""
    kernel = (vectors @ vectors.T).astype(float)
    slopes, offsets = np.zeros((vectors.shape[1], room_count), np.float32), np.zeros(room_count)
    present = np.unique(rooms)
    for room in present if len(present) > 1 else ():
        svm = SVC(kernel="precomputed", C=penalty).fit(kernel, rooms == room)
        slopes[:, room], offsets[room] = svm.dual_coef_[0] @ vectors[svm.support_], svm.intercept_[0]
    return Svm(slopes, offsets)


def _reach(descriptors: Floats, rooms: Ints, room_count: int) -> Floats:
    """A large room is surveyed more thinly than a small one, and a robot spends more time in it."""
    likeness = np.full(room_count, np.nan)
    for room in np.flatnonzero(np.bincount(rooms) > 2):
        own = descriptors[rooms == room]
        likeness[room] = np.sort(own @ own.T, axis=1)[:, -3:-1].mean()
    if np.isnan(likeness).all():
        return np.zeros(room_count)
    reach: Floats = np.nan_to_num(_REACH * (np.nanmean(likeness) - likeness))
    return reach


def _with_mean(axes: Floats, rows: Floats) -> Floats:
    """Orthonormal axes that also hold the rows' mean, so that products along them are nearly cosines."""
    return np.linalg.qr(np.column_stack([rows.mean(axis=0), axes]))[0]
