"""The camera's part of a survey, from start to end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roomfix.core.progress import Progress, silently
from roomfix.core.settings.survey import SurveySettings
from roomfix.report.page import Section
from roomfix.site.parts import Part
from roomfix.site.site import Site
from roomfix.survey.drive import Drive
from roomfix.survey.vision.encoding import Copier, encode
from roomfix.survey.vision.shots import Shots, evenly
from roomfix.vision.encoder import Network, fitted
from roomfix.vision.places import PlaceIndex
from roomfix.vision.rooms import RoomModel, describe
from roomfix.vision.views import Views


@dataclass(frozen=True)
class VisionSurvey:
    rooms: tuple[str, ...]
    views: Views
    parts: list[Part]
    summary: list[str]
    sections: list[Section]
    made: dict[str, Any]
    """For the site's manifest."""


def survey_vision(
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress = silently,
    earlier: Site | None = None,
) -> VisionSurvey | None:
    """None where no picture has a room or a pose."""
    from sklearn.svm import LinearSVC

    from roomfix.training.backbone import Backbone
    from roomfix.training.quantize import quantized

    shots = Shots(drives, photo_folders, settings.most_views)
    if not shots:
        return None
    labels = {label.room for drive in drives for label in drive.log.labels}
    rooms = tuple(sorted(room for room in labels | {shot.room for shot in shots.listed} if room))
    chosen = set(evenly(range(len(shots)), 16))
    sample = [load(settings.image_side).image for at, (_, load) in enumerate(shots) if at in chosen]
    aspect = float(np.median([image.shape[1] / image.shape[0] for image in sample]))
    weights = Path(settings.backbone_file) if settings.backbone_file else None
    backbone = Backbone(settings.backbone, weights, aspect, settings.image_side)
    sample = [fitted(image, backbone.width, backbone.height) for image in sample]
    copier = Copier(settings.augmentation, settings.copies or 4, settings.survey_seed, sample)
    model = quantized(backbone.to_onnx(), [copier(image, 0)[at % 2][0] for at, image in enumerate(sample)])
    network = Network(model, backbone.width, backbone.height, settings.backbone)
    views = encode(shots, network, copier, rooms, progress)
    parts: list[Part] = [network, views]
    named = views[views.rooms >= 0]
    if len(named):
        vectors = describe(named.features)
        rows, truth = vectors.reshape(-1, vectors.shape[-1]), named.rooms.repeat(vectors.shape[1])
        slopes, offsets = np.zeros((len(rooms), rows.shape[1]), np.float32), np.full(len(rooms), -20.0)
        for room in np.unique(truth):
            offsets[room] = 0.0
            if (truth != room).any():
                svm = LinearSVC(C=1.0, tol=0.1, dual=True).fit(rows, truth == room)
                slopes[room], offsets[room] = 4 * svm.coef_[0], 4 * svm.intercept_[0]
        parts.append(RoomModel(slopes, offsets))
    if views.placed.any():
        parts.append(PlaceIndex.fit(views[views.placed]))
    summary = [f"Camera: {len(views)} views of {len(rooms)} rooms, {views.placed.sum()} of them with a pose"]
    return VisionSurvey(rooms, views, parts, summary, [], settings.model_dump())
