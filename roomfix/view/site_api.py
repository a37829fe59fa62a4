"""What the Site and Edit views ask for. Unsaved edits stay in the browser, which sends them all each time."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt
from starlette.responses import Response
from starlette.routing import Route

from roomfix.core.errors import InputError
from roomfix.editing import Edit, Editor, can_undo_save, revision_of, summarize, undo_save
from roomfix.magnetic.field_map import FieldMap
from roomfix.report.summary import Assessment, Grade
from roomfix.site.site import Site
from roomfix.view.layers import field_layer, landmark_layer
from roomfix.view.recordings import Recordings
from roomfix.view.routes import get, post
from roomfix.view.shapes import Json, path_shape, weak_shapes
from roomfix.vision.landmarks import LandmarkMap


class SiteApi:
    def __init__(self, path: Path, recordings: Recordings) -> None:
        self._path, self._recordings = path, recordings
        self._editor = Editor(path)

    def routes(self) -> list[Route]:
        return [
            get("site", self.site),
            get("site/field", self.field),
            get("site/landmarks", self.landmarks),
            get("site/plan", self.plan),
            get("site/moment", self.moment),
            post("site/preview", self.preview),
            post("site/save", self.save),
            post("site/undo", self.undo),
        ]

    def site(self) -> Json:
        editor = self._saved()
        site, summary = editor.site, summarize(editor.site)
        return {
            "name": self._path.resolve().name,
            "revision": editor.revision,
            "canUndo": can_undo_save(self._path),
            "floors": site.floors,
            "recordings": editor.timeline.names,
            "hasField": site.has(FieldMap),
            "hasLandmarks": site.has(LandmarkMap),
            "verdict": summary.verdict,
            "findings": [*_goals_findings(editor), *summary.findings],
            "contents": summary.contents,
            "roomFigures": summary.rooms,
            "weak": weak_shapes(summary.weak),
            **_editable(editor),
        }

    def field(self, floor: int) -> Json | None:
        return field_layer(Site.read(self._path), floor)

    def landmarks(self, floor: int) -> list[float]:
        return landmark_layer(Site.read(self._path), floor)

    def plan(self, floor: int) -> Response:
        if not (plan := self._saved().plans.get(floor)):
            raise InputError(f"floor {floor} has no floor plan")
        return Response(plan.picture, media_type="application/octet-stream")

    def moment(self, point: NonNegativeInt) -> Json:
        """When the survey passed a point of its path, and which of the given bags shows that."""
        moment = self._saved().moment(point)
        bags = self._recordings.bags_named(moment.recording)
        return {
            "recording": moment.recording,
            "seconds": moment.seconds,
            "stamp": moment.stamp,
            "bag": self._recordings.all.index(bags[0]) if bags else None,
        }

    def preview(self, revision: str, edits: list[Edit]) -> Json:
        return _editable(Editor(self._path, revision).apply(*edits))

    def save(self, revision: str, edits: list[Edit]) -> list[str]:
        return Editor(self._path, revision).apply(*edits).save()

    def undo(self, revision: str) -> None:
        undo_save(self._path, revision)

    def _saved(self) -> Editor:
        """The site as it is on disk. It is opened anew only if it has changed."""
        if self._editor.revision != revision_of(self._path):
            self._editor = Editor(self._path)
        return self._editor


def _goals_findings(editor: Editor) -> list[Assessment]:
    advice = "Until that is mended, no robot can be sent to a room, and the map shows the survey's goals"
    reason = f"The goals cannot be read: {editor.goals_error}"
    return [Assessment(Grade.USABLE, reason, advice)] if editor.goals_error else []


def _editable(editor: Editor) -> Json:
    trajectory, nothing = editor.trajectory, np.zeros(0)
    return {
        "rooms": editor.rooms,
        "path": path_shape(
            *((trajectory.positions, trajectory.floors, trajectory.rooms) if trajectory else (nothing,) * 3)
        ),
        "goals": [
            {"room": goal.room, "floor": goal.floor, "edited": goal.edited, **goal.pose._asdict()}
            for goal in editor.goals
        ],
        "plans": [
            {"floor": floor, "width": plan.width, "height": plan.height, "transform": plan.transform}
            for floor, plan in editor.plans.items()
        ],
        "changes": editor.changes,
    }
