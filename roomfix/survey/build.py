"""Runs a whole survey: it builds every map that the inputs allow, and a summary of them."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from roomfix.core.errors import InputError
from roomfix.core.progress import Progress, silently
from roomfix.core.settings.survey import SurveySettings
from roomfix.magnetic.samples import FieldSamples
from roomfix.maps.trajectory import SurveyTrajectory
from roomfix.motion.noise import MotionModel
from roomfix.report.page import Section
from roomfix.report.site import field_section, plan_sections
from roomfix.site.parts import Part, SomePart, arrays_file, unpack
from roomfix.site.review import PATH_FILE, Review
from roomfix.site.site import Site
from roomfix.site.writer import write_site
from roomfix.survey.drive import Drive
from roomfix.survey.field.collect import collect_samples
from roomfix.survey.field.fit import fit_field
from roomfix.survey.field.self_test import SelfTest, self_test
from roomfix.survey.handedness import is_mirrored, mirrored
from roomfix.survey.motion import check_headings, fit_motion, waypoint_error
from roomfix.survey.path_prior import fit_path_prior
from roomfix.survey.review import describe_featureless, describe_unmapped, describe_weaknesses, review
from roomfix.survey.slam.build import Hints, solve_paths
from roomfix.survey.solution import Solution
from roomfix.survey.trajectory import collect_timeline, collect_trajectory, path_as_tum, time_marks

if TYPE_CHECKING:
    from roomfix.vision.landmarks import LandmarkMap
    from roomfix.vision.views import Views

logger = logging.getLogger(__name__)
findings_logger = logger.getChild("findings")
"""For warnings that the site's verdict repeats. A caller that shows the verdict may silence it."""

_MIRRORED = (
    "the magnetometer's axes are mirrored, or the heading runs clockwise: "
    "the map allows for that, and so suits "
    "only robots that are set up like this one. For others, run roomfix doctor and survey again"
)


@dataclass
class Survey:
    rooms: tuple[str, ...] = ()
    floors: tuple[float, ...] = ()
    parts: list[Part] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """What the site holds besides its parts."""
    made: dict[str, Any] = field(default_factory=dict)
    changes: list[str] = field(default_factory=list)
    """What `--add` or `--update` did to the site."""
    summary: list[str] = field(default_factory=list)
    """The details, for the report and `--verbose`."""
    sections: list[Section] = field(default_factory=list)

    @property
    def trajectory(self) -> SurveyTrajectory | None:
        return self.part(SurveyTrajectory)

    @property
    def is_trusted(self) -> bool:
        return not any(isinstance(part, Review) and part.doubts for part in self.parts)

    def has(self, kind: type[Part]) -> bool:
        return any(isinstance(part, kind) for part in self.parts) or arrays_file(kind) in self.files

    def part(self, kind: type[SomePart]) -> SomePart | None:
        """The part as the site will store it: made by this survey, or else carried over."""
        for part in reversed(self.parts):
            if isinstance(part, kind):
                return part
        readers = {name: partial(self.files.__getitem__, name) for name in self.files}
        return unpack(kind, readers) if self.has(kind) else None

    def columns(self, kind: type[SomePart], *names: str) -> list[np.ndarray]:
        part = self.part(kind)
        return [getattr(part, name) for name in names]

    def write(
        self,
        path: Path,
        templates: Mapping[str, bytes] | None = None,
        beside: Mapping[str, bytes] | None = None,
    ) -> None:
        write_site(path, self.rooms, self.floors, self.parts, self.made, self.files, templates, beside)


def survey(
    drives: Sequence[Drive],
    photo_folders: Sequence[Path] = (),
    settings: SurveySettings | None = None,
    progress: Progress = silently,
    hints: Hints | None = None,
) -> Survey:
    """Solves the paths, and then builds the landmarks, the field map, the room model and the trajectory."""
    settings = settings or SurveySettings()
    settings.check_fit()
    check_headings(drives)
    if wrong_way := is_mirrored(drives):
        logger.warning("%s", _MIRRORED)
        drives = [mirrored(drive) for drive in drives]
    solution = solve_paths(drives, hints or Hints(), progress)
    solution, landmarks = _with_landmarks(solution, progress)
    drives = solution.drives
    result = Survey(
        rooms=tuple(sorted({label.room for drive in drives for label in drive.log.labels if label.room})),
        floors=drives[0].floor_heights if drives else (),
        made={"roomfix": version("roomfix"), "drives": [drive.name for drive in drives]},
    )
    # The trajectory is checked first, since that is quick and the camera's part is not.
    collect_trajectory(drives, ())
    field_test = _add_field(result, drives, wrong_way, progress)
    has_camera = add_camera(result, drives, photo_folders, settings, progress)
    if not (field_test or has_camera):
        raise InputError(
            "nothing to survey: no field readings along a path, and no pictures with a room or a pose"
        )
    if landmarks and has_camera:
        result.parts.append(landmarks)
        result.summary.append(str(landmarks))
    if trajectory := collect_trajectory(drives, result.rooms):
        _add_path(result, trajectory, solution, field_test)
    if drives:
        result.parts.append(collect_timeline(drives))
    return result


def _with_landmarks(solution: Solution, progress: Progress) -> tuple[Solution, LandmarkMap | None]:
    """Bundle adjustment also refines the solved paths, so it comes before all that is placed along them."""
    if not any(drive.has_camera for drive in solution.drives):
        return solution, None
    from roomfix.survey.landmarks.build import survey_landmarks

    landmarks, drives = survey_landmarks(solution.drives, [each.name for each in solution.outcomes], progress)
    return replace(solution, drives=drives), landmarks


def _add_path(
    result: Survey, trajectory: SurveyTrajectory, solution: Solution, field_test: SelfTest | None
) -> None:
    featureless = field_test.failed if field_test else []
    found, motion = review(solution, result.floors, featureless), fit_motion(solution.drives)
    if solution.outcomes:
        # A solved path follows the odometry, so it cannot tell how noisy that is.
        usual = MotionModel()
        steps = replace(usual.steps, scale=motion.steps.scale, scale_sigma=motion.steps.scale_sigma)
        motion = MotionModel(usual.odometry, steps, max(motion.reference_error, solution.error / 2**0.5))
        result.made["solved"] = [
            each.name for each in solution.outcomes if each.name not in solution.unplaced
        ]
        result.sections.insert(0, solution.section())
    if field_test:
        motion = replace(motion, reference_error=max(motion.reference_error, field_test.reference_error))
    samples = next((part for part in result.parts if isinstance(part, FieldSamples)), None)
    if samples and not any(drive.has_camera for drive in solution.drives):
        found = replace(found, field_gaps=tuple(describe_unmapped(samples, trajectory, result.floors)))
    result.parts += [trajectory, motion, found]
    if path_prior := fit_path_prior(trajectory):
        result.parts.append(path_prior)
    result.files[PATH_FILE] = path_as_tum(solution.drives)
    heights = ", ".join(f"{height:g}" for height in result.floors)
    result.summary[:0] = [f"Path: {trajectory.length:.0f} m, on floors at {heights} m", *solution.summary]
    result.summary += describe_weaknesses(found)
    result.sections[:0] = plan_sections(
        trajectory, found, result.rooms, result.floors, time_marks(solution.drives)
    )
    for warning in (*solution.warnings, *found.field_gaps):
        findings_logger.warning("%s", warning)
    if featureless and not any(drive.has_camera for drive in solution.drives):
        findings_logger.warning(
            "%s", describe_featureless(featureless, trajectory, result.rooms, result.floors)
        )


def _add_field(
    result: Survey, drives: Sequence[Drive], wrong_way: bool, progress: Progress
) -> SelfTest | None:
    samples = collect_samples(drives)
    if samples is None:
        return None
    field_map, aligned = fit_field(samples, waypoint_error(drives), progress)
    test = self_test(field_map, aligned, progress)
    result.parts += [samples, replace(field_map, mirrored=wrong_way, chance_level=test.chance_level)]
    result.parts.append(test.result())
    result.summary.append(str(test.result()))
    result.sections.append(field_section(field_map, result.floors))
    return test


def add_camera(
    result: Survey,
    drives: Sequence[Drive],
    photo_folders: Sequence[Path],
    settings: SurveySettings,
    progress: Progress,
    earlier: Site | None = None,
    earlier_views: Views | None = None,
) -> bool:
    if not photo_folders and not any(drive.has_camera for drive in drives):
        return False
    from roomfix.survey.places import fit_view_model
    from roomfix.survey.vision import survey_vision
    from roomfix.vision.places import PlaceIndex

    vision = survey_vision(drives, photo_folders, settings, progress, earlier, earlier_views)
    if vision is None:
        return False
    result.rooms = vision.rooms
    result.parts += vision.parts
    result.parts += [fit_view_model(part) for part in vision.parts if isinstance(part, PlaceIndex)]
    result.made["camera"] = vision.made
    result.changes += vision.changes
    result.summary += vision.details
    result.sections += vision.sections
    return True
