"""`--add` and `--update`. Whatever they do not make anew is carried over byte for byte."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.settings.survey import SurveySettings
from roomfix.core.track import travelled
from roomfix.magnetic.field_map import FieldMap
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.report.site import field_section, plan_sections
from roomfix.site.review import PATH_FILE, Review
from roomfix.site.site import Site
from roomfix.site.timeline import timeline_of
from roomfix.site.vision import has_recognizer
from roomfix.survey.build import Survey, add_camera
from roomfix.survey.drive import Drive
from roomfix.survey.field.collect import collect_samples
from roomfix.survey.handedness import mirrored
from roomfix.survey.path_prior import fit_path_prior
from roomfix.survey.review import describe_weaknesses, passed_again
from roomfix.survey.trajectory import collect_timeline, collect_trajectory, path_as_tum, time_marks
from roomfix.survey.update.field import updated_field
from roomfix.survey.update.locate import locate
from roomfix.survey.update.names import NEW_GROUND_M, Naming, with_present_names
from roomfix.vision.landmarks import LandmarkMap

_SAME_PATH_M = 0.2

logger = logging.getLogger(__name__)


def add_rooms(
    site: Site,
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress = silently,
    replace_names: bool = False,
) -> Survey:
    """Teaches rooms by their pictures. No position changes.

    A room's former name means that room, or with `replace_names` a new one.
    """
    if not replace_names:
        drives = with_present_names(drives, site, revive=True)
    result = _carried_over(site, drives)
    unplaced = [replace(drive, path=None) for drive in drives]
    if not add_camera(result, unplaced, photo_folders, settings, progress, site):
        raise InputError("nothing to add: no picture has a room's name")
    if trajectory := site.part(SurveyTrajectory):
        result.parts.append(_renumbered(trajectory, site.rooms, result.rooms))
    if drives:
        result.parts.append(timeline_of(site).extended(collect_timeline(unplaced)))
    return result


def update(
    site: Site,
    drives: Sequence[Drive],
    settings: SurveySettings,
    progress: Progress = silently,
    replace_names: bool = False,
) -> Survey:
    """Replaces places and field where the drives went, and with `replace_names` also the rooms' names."""
    trajectory, found = site.part(SurveyTrajectory), site.part(Review)
    if not (trajectory and found):
        raise InputError(f"{site.path} has no positions to update: use --add to teach it rooms")
    sees = has_recognizer(site) and any(drive.has_camera for drive in drives)
    if (field := site.part(FieldMap)) and field.mirrored:
        drives = [mirrored(drive) for drive in drives]
    located = [locate(drive, site, trajectory, progress) for drive in drives]
    naming = Naming(site, trajectory, located, replace_names)
    drives = naming.drives
    result = _carried_over(naming.site, drives)
    result.changes += [*map(_describe, drives), *naming.summary]

    old, new = site.part(FieldSamples), collect_samples(drives)
    if field and old and new:
        samples, field = updated_field(field, old, new)
        result.parts += [samples, field]
        result.summary.append(
            f"Field: {len(new)} samples replace {len(old) + len(new) - len(samples)} of {len(old)}"
        )
        result.sections.append(field_section(field, site.floors))
    if sees:
        from roomfix.survey.landmarks.build import survey_landmarks

        landmarks, drives = survey_landmarks(drives, (), progress, site.part(LandmarkMap))
        if landmarks:
            result.parts.append(landmarks)
            result.summary.append(str(landmarks))
        add_camera(result, drives, (), settings, progress, naming.site, naming.views())
    driven = collect_trajectory(drives, result.rooms)
    if not ((result.parts or naming.summary) and driven):
        raise InputError(f"too little of the drive could be placed on {site.path}, which is as it was")

    apart = trajectory.nearest(driven.positions, driven.floors)[0]
    trajectory, fresh = _renumbered(naming.trajectory, naming.site.rooms, result.rooms), apart > _SAME_PATH_M
    found = passed_again(found, trajectory, drives)
    trajectory = SurveyTrajectory(
        np.concatenate([trajectory.positions, driven.positions[fresh]]),
        np.concatenate([trajectory.floors, driven.floors[fresh]]),
        np.concatenate([trajectory.rooms, driven.rooms[fresh]]),
    )
    if apart.max() > NEW_GROUND_M and (path_prior := fit_path_prior(trajectory)):
        result.parts.append(path_prior)
    result.parts += [trajectory, found, timeline_of(site).extended(collect_timeline(drives), fresh)]
    result.files[PATH_FILE] += path_as_tum(drives)
    result.summary += describe_weaknesses(found)
    result.sections[:0] = plan_sections(trajectory, found, result.rooms, site.floors, time_marks(drives))
    return result


def _carried_over(site: Site, drives: Sequence[Drive]) -> Survey:
    made = dict(site.manifest.made)
    made["drives"] = [*made.get("drives", ()), *(drive.name for drive in drives)]
    return Survey(
        site.rooms, site.floors, files={name: read() for name, read in site.files.items()}, made=made
    )


def _renumbered(
    trajectory: SurveyTrajectory, before: Sequence[str], after: Sequence[str]
) -> SurveyTrajectory:
    return replace(trajectory, rooms=np.array([*map(after.index, before), -1])[trajectory.rooms])


def _describe(drive: Drive) -> str:
    assert drive.path
    legs = np.diff(travelled(drive.path.track.poses))
    if (unsure := legs[~drive.path.known].sum()) > 1:
        logger.warning(
            "%.0f m of %s could not be placed beyond doubt, and change nothing", unsure, drive.name
        )
    return f"Updated along {legs[drive.path.known].sum():.0f} m of {drive.name}"
