"""Names the room from a frame's features.

Four judges score each room: a one-vs-all SVM on the place descriptor, the room's most similar survey views,
what the compass adds to those, and a one-vs-all SVM on the kind of room. The survey sets their weights.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.vision.descriptors import PlaceDescriber, aspects, kind
from roomfix.vision.features import Features, unit

JUDGES = ("place SVM", "nearest views", "compass", "kind SVM")
_SVMS = [0, 3]
_SHARPNESS = 15.0
"""How nearly a room's best view alone speaks for it."""
_COMPASS_SHARE = 0.3
"""The most similarity that a view loses by facing elsewhere: indoors, a compass can be far off."""


@dataclass(frozen=True)
class Svm:
    slopes: Floats
    """components x rooms."""
    offsets: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors @ self.slopes + self.offsets


@dataclass(frozen=True)
class Judges:
    describer: PlaceDescriber
    place_svm: Svm
    descriptors: Floats
    """One for each survey view, as are `rooms` and `headings`."""
    rooms: Ints
    headings: Floats
    reach: Floats
    """For each room: the further its views lie apart, the less alike a frame need be."""
    kind_mean: Floats
    kind_svm: Svm
    summary_axes: Floats
    summaries: Floats
    """Of every copy of every view, along those axes."""
    textures: Floats
    """The mean of each view's copies, not whitened."""

    def __call__(self, features: Features, headings: Floats) -> tuple[Floats, Floats]:
        """Scores (frames x rooms x judges), and each frame's likeness to the survey: place, kind, texture."""
        raw = aspects(features, self.describer.channels)
        descriptors = self.describer.describe(raw)
        similarities = descriptors @ self.descriptors.T
        nearest = self._by_room(similarities)
        facing = np.exp(2 * (np.cos(headings[:, None] - self.headings) - 1))
        penalty = _COMPASS_SHARE * (1 - np.where(np.isnan(facing), 1, facing))
        scores = [
            self.place_svm(descriptors),
            nearest + self.reach,
            self._by_room(similarities * (1 - penalty)) - nearest,
            self.kind_svm(unit(kind(features.summary) - self.kind_mean)),
        ]
        likeness = [similarities, raw[-1] @ self.summary_axes @ self.summaries.T, raw[0] @ self.textures.T]
        return np.stack(scores, axis=-1), np.stack([one.max(axis=1) for one in likeness], axis=-1)

    @property
    def unseen(self) -> Floats:
        """Added to the scores, it rules out the rooms that have no view."""
        return np.where(np.bincount(self.rooms, minlength=len(self.reach)), 0.0, -1e4)

    def _by_room(self, similarities: Floats) -> Floats:
        sums = [np.bincount(self.rooms, row, len(self.reach)) for row in np.exp(_SHARPNESS * similarities)]
        best: Floats = np.log(np.array(sums) + 1e-9) / _SHARPNESS
        return best


@dataclass(frozen=True)
class RoomModel:
    PART: ClassVar[str] = "rooms"

    judges: Judges
    weights: Floats
    """Of the judges. They turn scores into calibrated log odds."""
    likeness_weights: Floats
    usual_likeness: float
    """Below it a view is unfamiliar, unless the SVMs put it on some room's side of their boundary."""
    least_likeness: float
    """Below it a view is unfamiliar whatever they say."""

    @property
    def room_count(self) -> int:
        return len(self.judges.reach)

    @property
    def uses_compass(self) -> bool:
        return bool(self.weights[JUDGES.index("compass")] > 0 and np.isfinite(self.judges.headings).any())

    def judge(self, features: Features, heading: float | None) -> tuple[Floats, bool]:
        """Each room's probability, and whether the view is like any surveyed room at all."""
        scores, likeness = self.judges(features[None], np.array([np.nan if heading is None else heading]))
        log_odds = scores[0] @ self.weights + self.judges.unseen
        odds = np.exp(log_odds - log_odds.max())
        claimed = (scores[0][:, _SVMS] @ self.weights[_SVMS]).max() > 0
        needed = self.least_likeness if claimed else self.usual_likeness
        return odds / odds.sum(), bool(likeness[0] @ self.likeness_weights >= needed)
