"""Open-set room classification: a stacked ensemble of SVMs and nearest neighbours, with Platt scaling.

Four ensemble members score each room: a kernel SVM on the place descriptor, the room's nearest survey
views after spatial verification, what the compass adds to those, and a linear SVM on the kind of room.
The best view's match score and the place SVM tell whether the frame shows a surveyed room at all.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.vision.descriptors import PlaceWhitening, kind, poolings
from roomfix.vision.features import Features, unit
from roomfix.vision.patches import inlier_shares

MEMBERS = ("place SVM", "nearest views", "compass", "kind SVM")
"""The ensemble members, in the order of their weights."""
_SVMS = [0, 3]


@dataclass(frozen=True)
class MatchParameters:
    sharpness: float = 15.0
    """Of the soft maximum over a room's views, per unit of similarity. From a sweep."""
    compass_penalty: float = 0.35
    """The most similarity that a view loses by facing elsewhere. From a sweep, flat from 0.2 to 0.4."""
    compass_concentration: float = 1.0
    """Of the von Mises kernel on headings. It is wide, since indoors a compass can be far off."""
    verified_views: int = 8
    """The most similar views, which are verified. From a sweep, in which 4 did nearly as well."""
    chance_inliers: float = 0.1
    """The share of patches that are inliers between unrelated pictures, as measured in three buildings."""
    inlier_weight: float = 1.5
    """The similarity that is added for each share of inliers beyond chance. From a sweep of 1 to 2."""
    mirror_bonus: float = 0.1
    """The similarity that a mirrored view gets in place of inliers, as it has no patches. From a sweep."""
    safe_match: float = 0.44
    """A frame with this match score is never `unknown`. Validation alone would ask for more, because it
    sees only the survey's own day and path. From a sweep over frames by night and of unsurveyed rooms."""
    decisive: float = 0.4
    """A weak match is still named if the place SVM gives its room this score, as between a sparse survey's
    views. Its boundary is at 0 and its margin at 1; frames of one building's unsurveyed rooms reached 0.1."""


MATCHING = MatchParameters()


@dataclass(frozen=True)
class Svm:
    slopes: Floats
    """components x rooms, or views x rooms for a kernel SVM."""
    offsets: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors @ self.slopes + self.offsets


def rbf_kernel(similarities: Floats, gamma: float) -> Floats:
    """Of unit vectors with these cosines, whose squared distance is twice one minus the cosine."""
    kernel: Floats = np.exp(2 * gamma * (similarities - 1))
    return kernel


class EnsembleOutput(NamedTuple):
    """What the ensemble finds in some frames."""

    scores: Floats
    """frames x rooms x ensemble members."""
    offsets: Floats
    """frames x rooms: added to the log odds, they rule out the rooms that have no view."""
    match: Floats
    """For each frame, the score of the best view: its similarity, plus a bonus for inliers."""
    similarities: Floats
    """frames x 3: the greatest similarity to any view in place, kind and texture."""


@dataclass(frozen=True)
class Ensemble:
    describer: PlaceWhitening
    place_svm: Svm
    descriptors: Floats
    """One for each survey view, and then perhaps one for each mirror image. So are `rooms` and `headings`."""
    rooms: Ints
    headings: Floats
    reach: Floats
    """For each room, a density offset: the similarity that is added because its views lie far apart."""
    kind_mean: Floats
    kind_svm: Svm
    summary_axes: Floats
    summaries: Floats
    """Of the survey views, along those axes."""
    textures: Floats
    """The mean of each view's copies, not whitened."""
    patches: Floats | None = None
    gamma: float | None = None
    """Of the place SVM's RBF kernel. That SVM is linear in sites from roomfix 0.1.0."""

    def __call__(self, features: Features, headings: Floats) -> EnsembleOutput:
        raw = poolings(features, self.describer.channels)
        descriptors = self.describer.describe(raw)
        similarities = descriptors @ self.descriptors.T
        matches = self._verified(similarities, features.patches)
        nearest = self._by_room(matches)
        scores = [
            self.place_svm(descriptors if self.gamma is None else rbf_kernel(similarities, self.gamma)),
            nearest + self.reach,
            self._by_room(matches - self._compass_penalties(headings)) - nearest,
            self.kind_svm(unit(kind(features.summary) - self.kind_mean)),
        ]
        summaries = unit(features.summary.astype(np.float32)) @ self.summary_axes
        by_aspect = [similarities, summaries @ self.summaries.T, raw[0] @ self.textures.T]
        seen = np.bincount(self.rooms, minlength=len(self.reach)) > 0
        offsets = np.where(seen, 0.0, -1e4)
        return EnsembleOutput(
            np.stack(scores, axis=-1),
            np.broadcast_to(offsets, nearest.shape),
            matches[:, : len(self.textures)].max(axis=1),
            np.stack([one.max(axis=1) for one in by_aspect], axis=-1),
        )

    def _verified(self, similarities: Floats, patches: Floats | None) -> Floats:
        if patches is None or self.patches is None:
            return similarities
        matches = similarities.copy()
        matches[:, len(self.patches) :] += MATCHING.mirror_bonus
        for row, own in zip(matches, patches, strict=True):
            best = np.argsort(-row[: len(self.patches)])[: MATCHING.verified_views]
            beyond_chance = inlier_shares(own, self.patches[best]) - MATCHING.chance_inliers
            row[best] += MATCHING.inlier_weight * np.maximum(beyond_chance, 0)
        return matches

    def _compass_penalties(self, headings: Floats) -> Floats:
        """frames x views. A view without a heading loses the average, so that its room gains nothing."""
        turns = headings[:, None] - self.headings
        penalties = 1 - np.exp(MATCHING.compass_concentration * (np.cos(turns) - 1))
        known = np.isfinite(turns)
        average = np.nansum(penalties, axis=1) / np.maximum(known.sum(axis=1), 1)
        filled: Floats = np.where(known, penalties, average[:, None])
        return MATCHING.compass_penalty * filled

    def _by_room(self, similarities: Floats) -> Floats:
        weights = np.exp(MATCHING.sharpness * similarities)
        sums = [np.bincount(self.rooms, row, len(self.reach)) for row in weights]
        best: Floats = np.log(np.array(sums) + 1e-9) / MATCHING.sharpness
        return best


@dataclass(frozen=True)
class OpenSet:
    """Calibrated on rooms that were left out of the survey."""

    slope: float
    intercept: float
    """With `slope`, it turns the place SVM's score into the log odds that the room was surveyed."""
    least_match: float
    """A frame with a lower match score is `unknown`, unless the place SVM is decisive."""

    def surveyed(self, match: float, svm_score: float) -> float:
        if match < self.least_match and svm_score < MATCHING.decisive:
            return 0.0
        return float(0.5 + 0.5 * np.tanh((self.slope * svm_score + self.intercept) / 2))


@dataclass(frozen=True)
class OutlierTest:
    """For a network with outlier exposure, to which another building looks like the synthetic outliers."""

    slopes: Floats
    """Along those outliers' mean summary."""
    least_score: float

    def rejects(self, summary: Floats, match: float) -> bool:
        return bool(match - unit(summary.astype(np.float32)) @ self.slopes < self.least_score)


@dataclass(frozen=True)
class RoomModel:
    PART: ClassVar[str] = "rooms"

    judges: Ensemble
    """The ensemble. Like the other fields, it is named by its stored key."""
    weights: Floats
    """Of the ensemble members. They turn scores into calibrated log odds."""
    likeness_weights: Floats
    """They turn a frame's greatest similarities into its in-distribution score."""
    usual_likeness: float
    """Below it a frame is out of distribution, unless the SVMs put it on some room's side."""
    least_likeness: float
    """Below it a frame is out of distribution whatever they say."""
    open_set: OpenSet | None = None
    """None where no room could be left out, and in sites from roomfix 0.1.0."""
    outlier_test: OutlierTest | None = None

    @property
    def room_count(self) -> int:
        return len(self.judges.reach)

    @property
    def uses_compass(self) -> bool:
        return bool(self.weights[MEMBERS.index("compass")] > 0 and np.isfinite(self.judges.headings).any())

    def classify(self, features: Features, heading: float | None) -> tuple[Floats, float]:
        """Each room's probability if the frame shows one of them, and the probability that it does.

        The second is zero where the answer is `unknown`.
        """
        output = self.judges(features[None], np.array([np.nan if heading is None else heading]))
        scores, offsets, match, similarities = (part[0] for part in output)
        log_odds = scores @ self.weights + offsets
        odds = np.exp(log_odds - log_odds.max())
        probabilities = odds / odds.sum()
        if self.outlier_test and self.outlier_test.rejects(features.summary, match):
            return probabilities, 0.0
        claimed = (scores[:, _SVMS] @ self.weights[_SVMS]).max() > 0
        is_outlier = similarities @ self.likeness_weights < (
            self.least_likeness if claimed else self.usual_likeness
        )
        if is_outlier and not (self.judges.patches is not None and match >= MATCHING.safe_match):
            return probabilities, 0.0
        return probabilities, self.open_set.surveyed(
            match, scores[odds.argmax(), 0]
        ) if self.open_set else 1.0
