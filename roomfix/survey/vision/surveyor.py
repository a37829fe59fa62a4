"""Chooses a network, extracts the views' features with it, and fits the room classifier."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomfix.core.errors import SettingsError
from roomfix.core.progress import Progress
from roomfix.core.settings.survey import SurveySettings
from roomfix.site.review import RoomTest
from roomfix.survey.vision.dataset import Dataset, Sample
from roomfix.survey.vision.encoding import Augmenter, encode
from roomfix.survey.vision.merge import merge
from roomfix.survey.vision.validation import Validation, fit_rooms
from roomfix.vision.encoder import Network
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import Tails
from roomfix.vision.views import Views

log = logging.getLogger(__name__)

PLACE_BACKBONE = "resnet50.a1_in1k"
KIND_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
"""The backbone that is better at room categories, such as any kitchen."""
_KIND_SCALE = 0.7
"""A factor on the pictures' side. A room's category needs no fine detail: larger pictures did no better."""
HEADING_BACKBONE = "mobilenetv2_100.ra_in1k"
_FEWEST_COPIES = 5
_MOST_COPIES = {"svm": 7, "scene-cnn": 7, "heading": 15, "vit": 5}
"""The most augmented copies of a view, by model, unless the user sets their number.

Each takes time and space, and only the tails are trained on the stored copies.
"""


@dataclass(frozen=True)
class Fit:
    network: Network
    augmenter: Augmenter
    views: Views
    notes: list[str]
    """What network was chosen, or what became of the site's earlier views."""
    model: RoomModel | None
    validation: Validation | None
    tails: Tails | None = None

    @property
    def by_kind(self) -> bool:
        """Whether unseen views were recognized by room category rather than as places, with some mistakes."""
        if self.validation is None or self.views.placed.any():
            return False
        return self.validation.by_kind and bool(self.validation.wrong[:, 0].any())


@dataclass(frozen=True)
class Surveyor:
    dataset: Dataset
    sample: Sample
    rooms: tuple[str, ...]
    settings: SurveySettings
    progress: Progress

    def anew(self) -> Fit:
        model, backbone = self.settings.model, self.settings.backbone
        if model == "heading" and backbone == "auto":
            return self._with_backbone(HEADING_BACKBONE)
        if model != "svm":
            return self._with_backbone(backbone)
        first = self._with_backbone(PLACE_BACKBONE if backbone == "auto" else backbone)
        if not (first.by_kind and (second := self._deeper(first))):
            return first
        better, worse = sorted(
            (first, second), key=lambda fit: fit.validation.loss if fit.validation else np.inf
        )
        other = (
            worse.network.backbone if worse.network.backbone != better.network.backbone else "the other depth"
        )
        why = f"The rooms are categories rather than places, and this network validated better than {other}"
        return replace(better, notes=[*better.notes, why])

    def _deeper(self, first: Fit) -> Fit | None:
        """Fits again on a last stage, which shows room categories best. None if the settings forbid it."""
        settings = self.settings
        if settings.last_stage == "drop":
            return None
        if settings.backbone == "auto" and not settings.backbone_file:
            smaller = settings.model_copy(update={"image_side": round(_KIND_SCALE * settings.side)})
            try:
                return replace(self, settings=smaller)._with_backbone(KIND_BACKBONE)
            except SettingsError as error:
                log.warning("DINOv2 may name these rooms better, but could not be tried: %s", error)
        if not first.views.features.grid_is_projected:
            return None
        whole = settings.model_copy(update={"last_stage": "keep"})
        return replace(self, settings=whole)._with_backbone(first.network.backbone)

    def adding_to(self, network: Network, earlier: Views, earlier_rooms: Sequence[str]) -> Fit:
        copies, mirrors = earlier.warps.shape[1] - 1, earlier.mirrors.summary.shape[1]
        settings = self.settings
        augmenter = Augmenter.of(
            self.sample, network.lens, settings.augmentation, copies, mirrors, settings.survey_seed
        )
        new = self._encode(network, augmenter)
        views, note = merge(earlier, earlier_rooms, new, self.rooms)
        return self._fit(network, augmenter, views, [note])

    def _with_backbone(self, name: str) -> Fit:
        from roomfix.survey.vision.network import NetworkBuilder

        settings = self.settings
        network, notes = NetworkBuilder(self.dataset, self.sample, self.rooms, settings, self.progress)(name)
        most = _MOST_COPIES[settings.model]
        copies = settings.copies or min(max(5000 // len(self.dataset), _FEWEST_COPIES), most)
        # A mirrored view has no heading that a tail could learn it under.
        mirrors = (copies + 1) // 4 if settings.augmentation == "style" and not network.trunk else 0
        augmenter = Augmenter.of(
            self.sample, network.lens, settings.augmentation, copies - mirrors, mirrors, settings.survey_seed
        )
        return self._fit(network, augmenter, self._encode(network, augmenter), notes)

    def _encode(self, network: Network, augmenter: Augmenter) -> Views:
        return encode(
            self.progress(self.dataset, "Encoding views", len(self.dataset)), network, augmenter, self.rooms
        )

    def _fit(self, network: Network, augmenter: Augmenter, views: Views, notes: list[str]) -> Fit:
        parts = fit_room_parts(network, views, len(self.rooms), self.settings, self.progress)
        return Fit(network, augmenter, views, notes, *parts)


def fit_room_parts(
    network: Network, views: Views, room_count: int, settings: SurveySettings, progress: Progress
) -> tuple[RoomModel | None, Validation | None, Tails | None]:
    """All that depends on the labels. An edit of a site refits it from the stored views, without pictures."""
    named = views[views.rooms >= 0]
    if not len(named):
        return None, None, None
    model, validation = fit_rooms(named, room_count, network.tuned, progress, network.outlier_prototype)
    if not network.trunk:
        return model, validation, None
    from roomfix.survey.vision.tails import fit_tails

    tails, validation = fit_tails(named, room_count, network.backbone, settings, progress)
    return model, validation, tails


def room_test(validation: Validation | None, room_count: int) -> RoomTest:
    confusion = np.zeros((room_count, room_count), int)
    if validation:
        np.add.at(confusion, (validation.truth, validation.probabilities[:, 0].argmax(axis=-1)), 1)
    return RoomTest(confusion)
