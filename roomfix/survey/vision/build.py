"""The camera's part of a survey, from start to end."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
from roomfix.survey.vision.dataset import Dataset, evenly
from roomfix.survey.vision.surveyor import Fit, Surveyor, room_test
from roomfix.vision.encoder import Network
from roomfix.vision.places import PlaceIndex
from roomfix.vision.rooms import MEMBERS
from roomfix.vision.views import Views

log = logging.getLogger(__name__)

_SAMPLE = 128
_OF_THE_TAILS = ("backbone_file", "device", "epochs", "heading_fusion", "dead_band", "separate_tails")


@dataclass(frozen=True)
class VisionSurvey:
    rooms: tuple[str, ...]
    views: Views
    parts: list[Part]
    changes: list[str]
    """What became of an earlier site's views."""
    details: list[str]
    sections: list[Section]
    """They show pictures, so they belong beside the site and not in it."""
    made: dict[str, Any]
    """For the site's manifest."""


def survey_vision(
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress = silently,
    earlier: Site | None = None,
    earlier_views: Views | None = None,
) -> VisionSurvey | None:
    """None where no picture has a room or a pose. An `earlier` site keeps its network and its other views.

    `earlier_views` stand in for those of the site, where their rooms have changed.
    """
    dataset = Dataset(drives, photo_folders, settings.most_views)
    if not dataset:
        return None
    names = {label.room for drive in drives for label in drive.log.labels} | {s.room for s in dataset.listed}
    rooms = tuple(sorted(room for room in names.union(earlier.rooms if earlier else ()) if room))
    if UNKNOWN in rooms:
        raise InputError(f'no room may be called "{UNKNOWN}": that is the answer for a view of none of them')
    network, known = (
        (earlier.part(Network), earlier_views or earlier.part(Views)) if earlier else (None, None)
    )
    if earlier and network:
        settings = _as_before(earlier, settings)
    surveyor = Surveyor(dataset, dataset.sample(_SAMPLE, settings.side), rooms, settings, progress)
    if earlier and network and known:
        fit = surveyor.adding_to(network, known, earlier.rooms)
        changes, details = fit.notes, _details(fit)
    else:
        fit = surveyor.anew()
        changes, details = [], fit.notes + _details(fit)
    parts: list[Part] = [fit.network, fit.views, *filter(None, [fit.model, fit.tails])]
    parts.append(room_test(fit.validation, len(rooms)))
    if fit.views.placed.any():
        parts.append(PlaceIndex.fit(fit.views[fit.views.placed]))
    for index in set(range(len(rooms))) - set(fit.views.rooms.tolist()):
        log.warning("%s has no usable picture, so the camera will never name it", rooms[index])
    made = settings.model_dump() | {
        "backbone": fit.network.backbone,
        "backbone_file": Path(settings.backbone_file).name,
    }
    return VisionSurvey(rooms, fit.views, parts, changes, details, _sections(fit, surveyor), made)


def _as_before(site: Site, asked: SurveySettings) -> SurveySettings:
    """The site's own settings, since new views must share its network and augmentations.

    Only tails are trained anew.
    """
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


def _details(fit: Fit) -> list[str]:
    views = fit.views
    rooms = len(set(views.rooms.tolist()) - {-1})
    lines = [f"Views: {len(views)}; {(views.rooms >= 0).sum()} have a room and {views.placed.sum()} a pose"]
    if fit.model and fit.validation and rooms > 1:
        weights = ", ".join(
            f"{name} {value:.1f}" for name, value in zip(MEMBERS, fit.model.weights, strict=True)
        )
        right = 1 - fit.validation.wrong[:, 0].mean()
        lines += [
            f"Direction networks: {len(fit.tails.models)}" if fit.tails else f"Ensemble weights: {weights}",
            f"Cross-validation: {right:.0%} of views were named right, with their neighbours held out too",
        ]
    return lines


def _sections(fit: Fit, surveyor: Surveyor) -> list[Section]:
    sections = []
    if fit.model and fit.validation:
        named, held = fit.views[fit.views.rooms >= 0], fit.validation
        descriptors = fit.model.judges.describer(named.features[:, 0])
        sections += room_sections(
            surveyor.rooms,
            named,
            descriptors,
            held.views,
            held.probabilities[:, 0],
            len(fit.views) >= surveyor.settings.most_views,
        )
    if fit.augmenter.count:
        shown = {at: surveyor.sample[at][1].image for at in evenly(range(len(surveyor.sample)), 6)}
        rows = [[copy for copy, _ in fit.augmenter(fit.network.lens.fit(shown[at]), at)] for at in shown]
        sections.append(contact_sheet(rows))
    return sections
