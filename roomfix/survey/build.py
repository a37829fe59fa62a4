"""A survey from start to end: it uses what the inputs hold, and says what it built."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.settings.survey import SurveySettings
from roomfix.report.page import Section
from roomfix.report.site import field_section, ground_section
from roomfix.site.parts import Part
from roomfix.site.site import Site
from roomfix.site.writer import write_site
from roomfix.survey.drive import Drive
from roomfix.survey.field.collect import collect_samples
from roomfix.survey.field.fit import fit_field_map
from roomfix.survey.ground import collect_ground
from roomfix.survey.motion import fit_motion, waypoint_error


@dataclass
class Survey:
    rooms: tuple[str, ...] = ()
    floors: tuple[float, ...] = ()
    parts: list[Part] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """What the site holds besides its parts."""
    made: dict[str, Any] = field(default_factory=dict)
    summary: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def write(self, path: Path) -> None:
        write_site(path, self.rooms, self.floors, self.parts, self.made, self.files)


def survey(
    drives: Sequence[Drive],
    photo_folders: Sequence[Path] = (),
    settings: SurveySettings | None = None,
    progress: Progress = silently,
) -> Survey:
    result = Survey(
        rooms=tuple(sorted({label.room for drive in drives for label in drive.log.labels if label.room})),
        floors=drives[0].floor_heights if drives else (),
        made={"roomfix": version("roomfix"), "drives": [drive.name for drive in drives]},
    )
    # The ground is checked first, since that is quick and the camera's part is not.
    collect_ground(drives, ())
    has_field = _add_field(result, drives, progress)
    has_camera = _add_camera(result, drives, photo_folders, settings or SurveySettings(), progress)
    if not (has_field or has_camera):
        raise InputError(
            "nothing to survey: no field readings along a path, and no pictures with a room or a pose"
        )
    if ground := collect_ground(drives, result.rooms):
        result.parts += [ground, fit_motion(drives)]
        heights = ", ".join(f"{height:g}" for height in result.floors)
        result.summary.insert(0, f"Path: {ground.length:.0f} m, on floors at {heights} m")
        result.sections.insert(0, ground_section(ground, result.rooms, result.floors))
    return result


def _add_field(result: Survey, drives: Sequence[Drive], progress: Progress) -> bool:
    samples = collect_samples(drives)
    if samples is None:
        return False
    field_map = fit_field_map(samples, waypoint_error(drives), progress)
    result.parts += [samples, field_map]
    result.summary.append(
        f"Field: it changes over {field_map.grain:.1f} m, by {field_map.prior.variances.mean() ** 0.5:.1f} µT; "
        f"passes differ by {field_map.prior.pass_error.mean():.1f} µT"
    )
    result.sections.append(field_section(field_map, result.floors))
    return True


def _add_camera(
    result: Survey,
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress,
    earlier: Site | None = None,
) -> bool:
    if not photo_folders and not any(drive.has_camera for drive in drives):
        return False
    from roomfix.survey.places import fit_view_model
    from roomfix.survey.vision import survey_vision

    vision = survey_vision(drives, photo_folders, settings, progress, earlier)
    if vision is None:
        return False
    result.rooms = vision.rooms
    result.parts += vision.parts
    if vision.views.placed.any():
        result.parts.append(fit_view_model(vision.views[vision.views.placed]))
    result.made["camera"] = vision.made
    result.summary += vision.summary
    result.sections += vision.sections
    return True
