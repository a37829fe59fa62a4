"""Visual place recognition by image retrieval: similar survey views tell where the robot may stand."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Bools, Floats, Ints
from roomfix.core.geometry import Pose2D, turned, wrap
from roomfix.core.readings import Camera
from roomfix.core.results import Place
from roomfix.vision.descriptors import Whitening, cell_channels, poolings
from roomfix.vision.features import Features, unit
from roomfix.vision.views import Views

MOST_PLACES = 5
SAME_PLACE_M, SAME_PLACE_TURN = 2.0, 0.7

_CANDIDATES = 40
_BLEND = 0.06
"""The similarity by which a view falls behind for its say in a place's pose to fall by e."""
_SUREST = 0.98
_TRIALS = 600
_OTHER_HEIGHT_M, _OTHER_ZOOM = 0.6, 0.5
"""Each of these differences between two cameras adds as much error as matching has anyway."""


@dataclass(frozen=True)
class PlaceIndex:
    """One row for each survey view that has a pose."""

    PART: ClassVar[str] = "places"

    channels: Floats
    strength: Whitening
    average: Whitening
    layout: Whitening
    descriptors: Floats
    poses: Floats
    """Of the camera."""
    floors: Ints
    cameras: Floats
    """As in `Views`."""
    threshold: float = 0.0
    """The similarity that a wrong place seldom reaches."""
    softness: float = 1.0
    """The similarity in which a match's odds grow by e."""

    @classmethod
    def fit(cls, views: Views) -> PlaceIndex:
        """Every one of `views` has a pose."""
        channels = cell_channels(views.features)
        raw = _poolings(views.features, channels)
        strength, average, layout = whitenings = [Whitening.fit(pooling) for pooling in raw]
        copies = _joined(whitenings, raw)
        mounts, yaws = views.cameras[:, :3], views.poses[:, 2]
        poses = views.poses + turned(mounts, yaws)
        descriptors = unit(copies.mean(axis=1))
        index = cls(channels, strength, average, layout, descriptors, poses, views.floors, views.cameras)
        return index._calibrated(copies)

    def match(self, features: Features, camera: Camera) -> tuple[Place, ...]:
        """The likeliest first. Each puts the asking robot's camera where the survey's was."""
        descriptor = _joined([self.strength, self.average, self.layout], _poolings(features, self.channels))
        return self.places(self.descriptors @ descriptor, camera)

    def places(self, similarities: Floats, camera: Camera) -> tuple[Place, ...]:
        """Neighbouring views make one place, at their mean by similarity."""
        left = np.argsort(-similarities)[:_CANDIDATES]
        found: list[tuple[int, Pose2D]] = []
        while len(left) and len(found) < MOST_PLACES:
            best, same = int(left[0]), self.near(int(left[0]), left)
            members, left = left[same], left[~same]
            weights = np.exp((similarities[members] - similarities[best]) / _BLEND)
            offsets = self.poses[members] - self.poses[best]
            offsets[:, 2] = wrap(offsets[:, 2])
            found.append((best, Pose2D(*(self.poses[best] + weights @ offsets / weights.sum()).tolist())))
        odds = np.exp((similarities[[view for view, _ in found]] - self.threshold) / self.softness)
        return tuple(
            Place(
                pose.compose(camera.mount.inverse()),
                int(self.floors[view]),
                float(chance),
                self._spread(view, float(similarities[view]), camera),
                view,
            )
            for (view, pose), chance in zip(found, _SUREST * odds / (1 + odds.sum()), strict=True)
        )

    def near(self, view: int, others: Ints | slice = slice(None), times: float = 1.0) -> Bools:
        east, north, turn = (self.poses[others] - self.poses[view]).T
        close: Bools = np.hypot(east, north) < times * SAME_PLACE_M
        close &= (np.abs(wrap(turn)) < times * SAME_PLACE_TURN) & (self.floors[others] == self.floors[view])
        return close

    def _spread(self, view: int, similarity: float, camera: Camera) -> float:
        """A weak match is one from further off, and so is a match between unlike cameras."""
        height, _, field_of_view = self.cameras[view, 3:].tolist()
        unlike = (
            ((camera.height or math.nan) - height) / _OTHER_HEIGHT_M,
            math.log((camera.field_of_view or math.nan) / field_of_view) / _OTHER_ZOOM,
        )
        weakness = (1 - similarity) / max(1 - self.threshold, 0.05)
        return math.sqrt(min(max(2 * weakness, 0.5), 3.0) + float(np.nansum(np.square(unlike))))

    def _calibrated(self, copies: Floats) -> PlaceIndex:
        """Leaves each trial view's own place out, and sees how alike the best of the wrong ones is."""
        random, wrong = np.random.default_rng(0), []
        for view in random.integers(len(copies), size=_TRIALS).tolist():
            similarities = self.descriptors @ copies[view, random.integers(copies.shape[1])]
            wrong.append(similarities[~self.near(view, times=1.5)].max(initial=0.2))
        usual, high = np.percentile(wrong, [50, 90])
        softness = float(np.clip((high - usual) / 2, 0.03, 0.08))
        # The whitening was fitted to these very views, so a new drive finds wrong places a little more alike.
        return replace(self, threshold=float(high) + softness, softness=softness)


def _poolings(features: Features, channels: Floats) -> list[Floats]:
    """Those of the middle stage: the earlier one changes with the camera, the later hardly with place."""
    return poolings(features, channels)[1:4]


def _joined(whitenings: list[Whitening], raw: list[Floats]) -> Floats:
    return unit(
        np.concatenate([whiten(pooling) for whiten, pooling in zip(whitenings, raw, strict=True)], axis=-1)
    )
