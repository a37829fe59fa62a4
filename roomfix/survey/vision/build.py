"""The camera's part of a survey, from start to end."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from roomfix.core.errors import InputError, SettingsError
from roomfix.core.progress import Progress, silently
from roomfix.core.results import UNKNOWN
from roomfix.core.settings.groups import fill
from roomfix.core.settings.survey import SurveySettings
from roomfix.report.page import Section
from roomfix.report.rooms import contact_sheet, room_sections
from roomfix.site.parts import Part
from roomfix.site.site import Site
from roomfix.survey.drive import Drive
from roomfix.survey.vision.encoding import Copier, encode
from roomfix.survey.vision.merge import Outdated, merge
from roomfix.survey.vision.shots import Sample, Shots, evenly
from roomfix.survey.vision.validation import Validation, fit_rooms
from roomfix.vision.encoder import Network
from roomfix.vision.places import PlaceIndex
from roomfix.vision.rooms import JUDGES, RoomModel
from roomfix.vision.tails import Tails
from roomfix.vision.views import Views

log = logging.getLogger(__name__)

PLACE_BACKBONE = "resnet50.a1_in1k"
KIND_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
"""Better at kinds of room."""
_KIND_SCALE = 0.7
"""Of the pictures' side. On these it is as fast as the other, and a room's kind shows without fine detail."""
HEADING_BACKBONE = "mobilenetv2_100.ra_in1k"
_SAMPLE = 128
_OF_THE_TAILS = ("backbone_file", "device", "epochs", "heading_fusion", "dead_band", "separate_tails")
_FEWEST_COPIES, _MOST_COPIES = 5, 15


@dataclass(frozen=True)
class VisionSurvey:
    rooms: tuple[str, ...]
    views: Views
    parts: list[Part]
    summary: list[str]
    sections: list[Section]
    """They show pictures, so they belong beside the site and not in it."""
    made: dict[str, Any]
    """For the site's manifest."""


@dataclass(frozen=True)
class _Fit:
    network: Network
    copier: Copier
    views: Views
    note: str
    model: RoomModel | None
    validation: Validation | None
    tails: Tails | None = None

    @property
    def by_kind(self) -> bool:
        """Whether unseen views were known by their kind rather than as places, and not all of them."""
        if self.validation is None or self.views.placed.any():
            return False
        return self.validation.by_kind and bool(self.validation.wrong[:, 0].any())


@dataclass(frozen=True)
class _Surveyor:
    shots: Shots
    sample: Sample
    rooms: tuple[str, ...]
    settings: SurveySettings
    progress: Progress

    def anew(self) -> _Fit:
        model, backbone = self.settings.model, self.settings.backbone
        if model == "heading" and backbone == "auto":
            return self._with_backbone(HEADING_BACKBONE)
        if model != "svm" or backbone != "auto":
            return self._with_backbone(backbone)
        first = self._with_backbone(PLACE_BACKBONE)
        if not first.by_kind or self.settings.backbone_file:
            return first
        smaller = self.settings.model_copy(
            update={"image_side": round(_KIND_SCALE * self.settings.image_side)}
        )
        try:
            second = replace(self, settings=smaller)._with_backbone(KIND_BACKBONE)
        except SettingsError as error:
            log.warning("keeping %s: %s", PLACE_BACKBONE, error)
            return first
        better, worse = sorted(
            (first, second), key=lambda fit: fit.validation.loss if fit.validation else np.inf
        )
        return replace(better, note=f"{better.note}. It validated better than {worse.network.backbone}")

    def adding_to(
        self, network: Network, earlier: Views, earlier_rooms: Sequence[str], outdated: Outdated | None
    ) -> _Fit:
        copies, mirrors = earlier.warps.shape[1] - 1, earlier.mirrors.summary.shape[1]
        settings = self.settings
        copier = Copier.of(
            self.sample, network.lens, settings.augmentation, copies, mirrors, settings.survey_seed
        )
        new = self._encode(network, copier)
        return self._fit(network, copier, *merge(earlier, earlier_rooms, new, self.rooms, outdated))

    def _with_backbone(self, name: str) -> _Fit:
        from roomfix.survey.vision.network import NetworkMaker

        settings = self.settings
        network, note = NetworkMaker(self.shots, self.sample, self.rooms, settings, self.progress)(name)
        most = _FEWEST_COPIES if settings.model == "vit" else _MOST_COPIES
        copies = settings.copies or min(max(5000 // len(self.shots), _FEWEST_COPIES), most)
        # A mirrored view has no heading that a tail could learn it under.
        mirrors = copies // 4 if settings.augmentation == "style" and not network.trunk else 0
        copier = Copier.of(
            self.sample, network.lens, settings.augmentation, copies - mirrors, mirrors, settings.survey_seed
        )
        return self._fit(network, copier, self._encode(network, copier), note)

    def _encode(self, network: Network, copier: Copier) -> Views:
        return encode(
            self.progress(self.shots, "Encoding views", len(self.shots)), network, copier, self.rooms
        )

    def _fit(self, network: Network, copier: Copier, views: Views, note: str) -> _Fit:
        named = views[views.rooms >= 0]
        if not len(named):
            return _Fit(network, copier, views, note, None, None)
        model, validation = fit_rooms(named, len(self.rooms), network.tuned, self.progress)
        if not network.trunk:
            return _Fit(network, copier, views, note, model, validation)
        from roomfix.survey.vision.tails import fit_tails

        tails, validation = fit_tails(named, len(self.rooms), network.backbone, self.settings, self.progress)
        return _Fit(network, copier, views, note, model, validation, tails)


def survey_vision(
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress = silently,
    earlier: Site | None = None,
    outdated: Outdated | None = None,
) -> VisionSurvey | None:
    """None where no picture has a room or a pose. An `earlier` site keeps its network and its other views."""
    shots = Shots(drives, photo_folders, settings.most_views)
    if not shots:
        return None
    names = {label.room for drive in drives for label in drive.log.labels} | {s.room for s in shots.listed}
    rooms = tuple(sorted(room for room in names.union(earlier.rooms if earlier else ()) if room))
    if UNKNOWN in rooms:
        raise InputError(f'no room may be called "{UNKNOWN}": that is the answer for a view of none of them')
    network, known = (earlier.part(Network), earlier.part(Views)) if earlier else (None, None)
    if earlier and network:
        settings = _as_before(earlier, settings)
    surveyor = _Surveyor(shots, shots.sample(_SAMPLE, settings.image_side), rooms, settings, progress)
    if earlier and network and known:
        fit = surveyor.adding_to(network, known, earlier.rooms, outdated)
    else:
        fit = surveyor.anew()
    parts: list[Part] = [fit.network, fit.views, *filter(None, [fit.model, fit.tails])]
    if fit.views.placed.any():
        parts.append(PlaceIndex.fit(fit.views[fit.views.placed]))
    for index in set(range(len(rooms))) - set(fit.views.rooms.tolist()):
        log.warning("%s has no usable picture, so the camera will never name it", rooms[index])
    made = settings.model_dump() | {
        "backbone": fit.network.backbone,
        "backbone_file": Path(settings.backbone_file).name,
    }
    return VisionSurvey(rooms, fit.views, parts, _summary(fit), _sections(fit, surveyor), made)


def _as_before(site: Site, asked: SurveySettings) -> SurveySettings:
    """The network stays, and new views must be copied as the site's own were. Only tails are trained anew."""
    made = fill(SurveySettings, site.manifest.made.get("camera", {}))
    given = asked.model_dump(exclude_unset=True)
    if given.get("model", made.model) != made.model:
        raise SettingsError(f"{site.path} keeps its model, {made.model}: survey anew for {asked.model}")
    if made.model != "heading":
        return made
    if made.backbone_file and not asked.backbone_file:
        raise SettingsError(f"the tails start from {made.backbone_file}: give it with --backbone-file")
    settings = made.model_copy(update={name: given[name] for name in _OF_THE_TAILS if name in given})
    settings.check_fit()
    return settings


def _summary(fit: _Fit) -> list[str]:
    views = fit.views
    rooms = len(set(views.rooms.tolist()) - {-1})
    lines = [
        f"Camera: {len(views)} views of {rooms} rooms, {views.placed.sum()} of them with a pose",
        fit.note,
    ]
    if fit.model and fit.validation and rooms > 1:
        weights = ", ".join(
            f"{name} {value:.1f}" for name, value in zip(JUDGES, fit.model.weights, strict=True)
        )
        how = f"tails: {len(fit.tails.models)}" if fit.tails else f"weights: {weights}"
        lines.append(f"Rooms: {fit.validation.wrong[:, 0].mean():.1%} wrong on blocks left out; {how}")
    return lines


def _sections(fit: _Fit, surveyor: _Surveyor) -> list[Section]:
    sections = []
    if fit.model and fit.validation:
        named, held = fit.views[fit.views.rooms >= 0], fit.validation
        descriptors = fit.model.judges.describer(named.features[:, 0])
        sections += room_sections(surveyor.rooms, named, descriptors, held.views, held.probabilities[:, 0])
    if fit.copier.count:
        shown = {at: surveyor.sample[at][1].image for at in evenly(range(len(surveyor.sample)), 6)}
        rows = [[copy for copy, _ in fit.copier(fit.network.lens.fit(shown[at]), at)] for at in shown]
        sections.append(contact_sheet(rows))
    return sections
