"""Writes a draft as its site's next version. What the edits did not touch is carried over byte for byte."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress
from roomfix.core.settings.groups import fill
from roomfix.core.settings.survey import SurveySettings
from roomfix.editing.draft import Draft
from roomfix.navigation.goals import GOALS_FILE, goal_notes, goals_table
from roomfix.site.parts import Part, is_file_of
from roomfix.site.plans import StoredPlans, plan_files
from roomfix.site.provenance import Provenance
from roomfix.site.writer import write_site
from roomfix.survey.provenance import provenance
from roomfix.vision.encoder import Network
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import Tails
from roomfix.vision.views import Views


def save_draft(draft: Draft, progress: Progress) -> None:
    """The caller holds the site's lock."""
    site = draft.site
    parts: list[Part] = [_provenance(draft), *filter(None, [draft.trajectory])]
    outdated: list[type[Part]] = [StoredPlans]
    if _changes_views(draft):
        parts += _refitted(draft, progress)
        outdated += [RoomModel, Tails]
    kept = {
        name: read() for name, read in site.files.items() if not any(is_file_of(k, name) for k in outdated)
    }
    made = site.manifest.made | {"edits": [*site.edits, *draft.changes]}
    files = kept | plan_files(draft.plans)
    write_site(site.path, draft.rooms, site.floors, parts, made, files, user_files=_goals_file(draft))


def _provenance(draft: Draft) -> Provenance:
    pairs = sorted(draft.relabelled)
    return replace(
        provenance([], draft.site.rooms, draft.site).with_rooms(draft.rooms, draft.rooms_by_label),
        relabelled_from=tuple(first for first, _ in pairs),
        relabelled_to=tuple(second for _, second in pairs),
    )


def _goals_file(draft: Draft) -> dict[str, bytes]:
    """It is always written, so that the previous version has it. Unchanged goals keep the user's layout."""
    path = draft.site.path / GOALS_FILE
    if path.is_file() and goals_table(draft.goals) == goals_table(Draft.of(draft.site).goals):
        return {GOALS_FILE: path.read_bytes()}
    if not (path.is_file() or draft.goals):
        return {}
    return {GOALS_FILE: goals_table(draft.goals, goal_notes(draft.site, draft.successors))}


def _changes_views(draft: Draft) -> bool:
    """A room model knows its rooms by number, so a rename needs no refit."""
    site = draft.site
    return site.has(Views) and not (
        len(draft.rooms) == len(site.rooms)
        and np.array_equal(draft.views.rooms, site.columns(Views, "rooms")[0])
    )


def _refitted(draft: Draft, progress: Progress) -> list[Part]:
    from roomfix.survey.vision.dataset import folds_of
    from roomfix.survey.vision.surveyor import fit_room_parts, room_test

    site, rooms = draft.site, draft.views.rooms
    network, views = site.part(Network), site.part(Views)
    assert network and views
    settings = fill(SurveySettings, site.manifest.made.get("camera", {}))
    if network.trunk and settings.backbone_file:
        raise InputError(
            f"the heading model of {site.path} is trained from {settings.backbone_file}, which the site does "
            "not hold: rooms can be renamed, but other changes need a new survey"
        )
    # A network that was trained has seen all folds but the first, so those must stay as they are.
    views = replace(
        views, rooms=rooms, folds=views.folds if network.tuned else np.array(folds_of(rooms.tolist()))
    )
    # A photo without a room is of no further use. A frame may be named again, by its place or its time.
    views = views[(rooms >= 0) | (views.drives >= 0)]
    if not (draft.trajectory or (views.rooms >= 0).any()):
        raise InputError(f"that would leave {site.path} with no room and no path: delete the folder instead")
    model, validation, tails = fit_room_parts(network, views, len(draft.rooms), settings, progress)
    return [views, room_test(validation, len(draft.rooms)), *filter(None, [model, tails])]
