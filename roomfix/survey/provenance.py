"""Notes the recordings that a site is made from, and finds those that a new survey of it would lose."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from roomfix.core.progress import Progress, silently
from roomfix.io.bags.files import bag_files, bag_name
from roomfix.io.output import file_checksum
from roomfix.io.photos import as_name, find_pictures
from roomfix.site.provenance import Provenance
from roomfix.site.review import PATH_FILE
from roomfix.site.site import Site
from roomfix.survey.drive import Drive
from roomfix.vision.views import Views

_SPAN_TOLERANCE_S = 1.0
"""A recording's sensors start and stop at most about this far apart, and a survey may read only some."""


class SurveyInput(NamedTuple):
    """A photo, a video or one file of a bag. It is known by its content, so it may be moved or renamed."""

    name: str
    checksum: str


def sources_of(
    bags: Sequence[Path], photo_folders: Sequence[Path], progress: Progress = silently
) -> list[SurveyInput]:
    files = [(as_name(bag_name(bag)), file) for bag in bags for file in bag_files(bag)[0]]
    files += [
        (_photo_name(folder.resolve() / photo.relative_to(folder)), photo)
        for folder in photo_folders
        for photo in find_pictures(folder)
        if photo.is_file()
    ]
    return [SurveyInput(name, file_checksum(file)) for name, file in progress(files, "Checksums")]


def provenance(sources: Sequence[SurveyInput], rooms: Sequence[str], earlier: Site | None) -> Provenance:
    """For a site with these `rooms`, made from `sources` alone or by adding them to an `earlier` site."""
    before = (earlier and earlier.part(Provenance)) or Provenance()
    sources = list(dict.fromkeys([*(_stored_sources(earlier) if earlier else ()), *sources]))
    return replace(
        before.with_rooms(rooms, before.rooms_by_label(earlier.rooms) if earlier else {}),
        names=tuple(source.name for source in sources),
        checksums=tuple(source.checksum for source in sources),
    )


def missing_sources(site: Site, sources: Sequence[SurveyInput], drives: Sequence[Drive]) -> list[str] | None:
    """The names of what `site` was made from and `sources` lack. None if the site does not say."""
    if not (stored := _stored_sources(site)):
        return None
    checksums, names = {source.checksum for source in sources}, {source.name for source in sources}
    if not all(source.checksum for source in stored) and not _covers_path(site, drives):
        # Bags of the same names were recorded at other times, so they are other recordings.
        names -= {as_name(drive.name) for drive in drives}
    missing = [
        name for name, checksum in stored if not (checksum in checksums if checksum else name in names)
    ]
    return list(dict.fromkeys(missing))


def _stored_sources(site: Site) -> list[SurveyInput]:
    if stored := site.part(Provenance):
        return list(map(SurveyInput, stored.names, stored.checksums))
    # Without that part, a site still names its bags in its manifest, and its photos in its views.
    names = [as_name(name) for name in site.manifest.made.get("drives", ())]
    if views := site.part(Views):
        photos = views.drives < 0
        rooms = dict(enumerate(site.rooms))
        for room, name in zip(views.rooms[photos].tolist(), views.names[photos].tolist(), strict=True):
            names.append(_photo_name(PurePath(rooms.get(room, ""), name)))
    return [SurveyInput(name, "") for name in names]


def _photo_name(path: PurePath) -> str:
    return as_name(f"{path.parent.name}/{path.name}")


def _covers_path(site: Site, drives: Sequence[Drive]) -> bool:
    """Whether every stamp of the site's surveyed path lies within one of the drives."""
    if PATH_FILE not in site.files:
        return True
    stamps = np.array([float(line.split()[0]) for line in site.files[PATH_FILE]().splitlines()])
    covered = np.zeros(len(stamps), bool)
    for start, end in (drive.span for drive in drives):
        covered |= (stamps > start - _SPAN_TOLERANCE_S) & (stamps < end + _SPAN_TOLERANCE_S)
    return bool(covered.all())
