"""One-vs-all SVMs and a nearest-neighbour index: fits the ensemble members to a survey's views."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.svm import SVC

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import wrap
from roomfix.vision.descriptors import (
    PlaceWhitening,
    Whitening,
    cell_channels,
    kind,
    poolings,
    principal_axes,
)
from roomfix.vision.features import unit
from roomfix.vision.rooms import Ensemble, Svm, rbf_kernel
from roomfix.vision.views import Views


@dataclass(frozen=True)
class EnsembleParameters:
    components: int = 128
    """The components kept of each pooling of the place descriptor. In a sweep, 256 did no better."""
    summary_axes: int = 96
    """The principal axes along which the kind of room is compared."""
    gamma: float = 1.0
    """The gamma of the place SVM's RBF kernel. From a sweep, flat from 0.5 to 1.5."""
    place_penalty: float = 10.0
    kind_penalty: float = 2.0
    """The SVMs' C. From a sweep."""
    shrinkage: float = 0.1
    """The shrinkage of the whitening. From a sweep, in which 0.5 served another camera worse."""
    density_weight: float = 0.7
    """How far a room's score is compensated for views that are less alike than usual. From a sweep, in
    which more served rooms of very unequal size, and less the equal stretches of one walk."""
    density_quantile: float = 0.25
    """A room's density is that of its sparser parts, which a pause or a second lap does not raise."""
    background_views: int = 10
    """The most similar views of other rooms, whose similarity a view's density is measured against."""


_PARAMETERS = EnsembleParameters()


class EnsembleFitter:
    """Fits the ensemble, and caches the work that every fold of the validation would repeat."""

    def __init__(self, views: Views, room_count: int) -> None:
        self._views, self._room_count = views, room_count
        self._channels = cell_channels(views.features[:, 0])
        both = [poolings(features, self._channels) for features in (views.features, views.mirrors)]
        self._poolings = [np.concatenate(pair, axis=1) for pair in zip(*both, strict=True)]

    def fit(self, chosen: Bools) -> Ensemble:
        rooms = self._views.rooms[chosen]
        raw = [pooling[chosen] for pooling in self._poolings]
        describer = PlaceWhitening(
            self._channels,
            *(Whitening.fit(one, _PARAMETERS.components, _PARAMETERS.shrinkage) for one in raw),
        )
        # A view is the mean of its copies, in which the styles cancel.
        whitened, upright = describer.describe(raw), self._views.warps.shape[1]
        descriptors = unit(whitened.mean(axis=1))
        # A mirrored view stands in for the view back from the other end, so it faces the opposite way.
        sides = [unit(side.mean(axis=1)) for side in np.split(whitened, [upright], axis=1) if side.size]
        headings = self._views.headings[chosen]
        index, index_rooms = np.concatenate(sides), np.tile(rooms, len(sides))
        # The kind is learned from the pictures alone: a copy's narrower view may miss the bed or the stove.
        kinds = kind(self._views.features.summary[chosen, 0])
        kind_mean = kinds.mean(axis=0)
        summaries = unit(unit(self._views.features.summary[chosen].astype(np.float32)).mean(axis=1))
        axes = _with_mean(principal_axes(summaries, _PARAMETERS.summary_axes), summaries)
        patches = self._views.features.patches
        return Ensemble(
            describer=describer,
            place_svm=_least_squares_svm(index, index_rooms, self._room_count),
            descriptors=index,
            rooms=index_rooms,
            headings=np.concatenate([headings, wrap(headings + np.pi)][: len(sides)]),
            reach=_density_offsets(descriptors, rooms, self._room_count),
            kind_mean=kind_mean,
            kind_svm=fit_svm(unit(kinds - kind_mean), rooms, self._room_count, _PARAMETERS.kind_penalty),
            summary_axes=axes,
            summaries=summaries @ axes,
            textures=unit(raw[0].mean(axis=1)),
            patches=None if patches is None else patches[chosen, 0],
            gamma=_PARAMETERS.gamma,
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


def _least_squares_svm(descriptors: Floats, rooms: Ints, room_count: int) -> Svm:
    """One-vs-all with an RBF kernel, in one solve for all rooms. Far from every view, each scores -1."""
    kernel = rbf_kernel(descriptors @ descriptors.T, _PARAMETERS.gamma)
    kernel.flat[:: len(kernel) + 1] += 1 / _PARAMETERS.place_penalty
    targets = 2 * np.eye(room_count, dtype=kernel.dtype)[rooms]
    return Svm(linalg.cho_solve(linalg.cho_factor(kernel), targets), np.full(room_count, -1.0))


def _density_offsets(descriptors: Floats, rooms: Ints, room_count: int) -> Floats:
    """A large room is surveyed more thinly than a small one, and a robot spends more time in it.

    Monotonous surroundings make all views alike, so density is measured against the views of other rooms.
    """
    densities = np.full(room_count, np.nan)
    for room in np.flatnonzero(np.bincount(rooms) > 2) if np.ptp(rooms) else ():
        own, others = descriptors[rooms == room], descriptors[rooms != room]
        two_nearest = np.sort(own @ own.T, axis=1)[:, -3:-1].mean(axis=1)
        background = np.sort(own @ others.T, axis=1)[:, -_PARAMETERS.background_views :].mean(axis=1)
        densities[room] = np.quantile(two_nearest - background, _PARAMETERS.density_quantile)
    if np.isnan(densities).all():
        return np.zeros(room_count)
    offsets: Floats = np.nan_to_num(_PARAMETERS.density_weight * (np.nanmean(densities) - densities))
    return offsets


def _with_mean(axes: Floats, rows: Floats) -> Floats:
    """Orthonormal axes that also hold the rows' mean, so that products along them are nearly cosines."""
    return np.linalg.qr(np.column_stack([rows.mean(axis=0), axes]))[0]
