"""Finds the survey views that look most like a frame, and so where the robot may stand."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomfix.core.arrays import Floats, Ints
from roomfix.core.geometry import Pose2D
from roomfix.core.readings import Camera
from roomfix.core.results import Place
from roomfix.vision.features import Features, unit
from roomfix.vision.views import Views
from roomfix.vision.whitening import Whitening

CANDIDATES = 10


@dataclass(frozen=True)
class PlaceIndex:
    """One row for each survey view that has a pose; the columns are those of `Views`."""

    PART: ClassVar[str] = "places"

    whitening: Whitening
    descriptors: Floats
    poses: Floats
    floors: Ints
    cameras: Floats
    drives: Ints
    stamps: Floats

    @classmethod
    def fit(cls, views: Views) -> PlaceIndex:
        """Every one of `views` has a pose."""
        vectors = _layout(views.features)
        whitening = Whitening.fit(vectors)
        descriptors = unit(whitening(vectors).mean(axis=1))
        return cls(
            whitening, descriptors, views.poses, views.floors, views.cameras, views.drives, views.stamps
        )

    def match(self, features: Features, camera: Camera) -> tuple[Place, ...]:
        """The best first. Each puts the asking robot's camera where the survey's was."""
        similarities = self.descriptors @ self.whitening(_layout(features))
        camera_to_base = camera.mount.inverse()
        places = []
        for view in np.argsort(-similarities)[:CANDIDATES].tolist():
            seen_from = Pose2D(*self.poses[view].tolist()).compose(Pose2D(*self.cameras[view, :3].tolist()))
            pose = seen_from.compose(camera_to_base)
            places.append(Place(pose, int(self.floors[view]), float(similarities[view]), view))
        return tuple(places)


def _layout(features: Features) -> Floats:
    return unit(features.grid.reshape(*features.grid.shape[:-3], -1).astype(np.float32))
