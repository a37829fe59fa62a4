"""`roomfix survey`: builds a site."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.commands.info import next_step
from roomfix.cli.console import progress, say, silenced
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import check_outputs
from roomfix.core.errors import InputError, OverwriteError, SettingsError, SiteError
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.settings.survey import SurveySettings

if TYPE_CHECKING:
    from roomfix.site.site import Site
    from roomfix.survey.build import Survey
    from roomfix.survey.drive import Drive
    from roomfix.survey.provenance import SurveyInput

_MOST_NAMED = 3
"""How many missing recordings a refusal names, so that it stays one readable line."""


@with_settings
def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(help="Bags, videos, or a folder with a subfolder of photos or videos for each room."),
    ],
    robot: RobotSettings,
    settings: SurveySettings,
    out: Annotated[Path, typer.Option(help="The site's folder.")],
    floor: Annotated[
        list[str] | None,
        typer.Option(metavar="BAG=METRES", help="The height of a bag's floor, where its reference has none."),
    ] = None,
    ignore_reference: Annotated[
        bool,
        typer.Option(
            "--ignore-reference", help="Solve the path from the drive, though there is a reference."
        ),
    ] = False,
    rooms: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Room names, in the columns time and room. Optional: end, bag."),
    ] = None,
    known_points: Annotated[
        Path | None,
        typer.Option(
            metavar="TABLE", help="Points of a floor plan, in the columns time, x and y. Optional: bag."
        ),
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add or redo rooms in the site at --out, from their pictures alone.")
    ] = False,
    update: Annotated[
        bool,
        typer.Option(
            "--update", help="Localize the bags on the site at --out, and renew it only where they went."
        ),
    ] = False,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Replace the site at --out though it was made from other recordings. "
            "With --update, let the labels replace the site's room names where they differ.",
        ),
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Also print the report's details.")] = False,
) -> None:
    """Build a site from bags, videos or photos, and a report beside it. Exits 1 on an untrusted map."""
    from roomfix.io.output import Result
    from roomfix.io.tables.drives import read_known_points
    from roomfix.site.atomic import locked
    from roomfix.site.laser import check_target_kind, is_calibration
    from roomfix.site.site import Site
    from roomfix.site.writer import site_to_replace
    from roomfix.survey.build import findings_logger, survey
    from roomfix.survey.inputs import check_room_names, read_drives, spans, split_inputs
    from roomfix.survey.provenance import provenance, sources_of
    from roomfix.survey.slam.build import Hints
    from roomfix.survey.update import build as revision
    from roomfix.survey.videos import read_videos

    if add and update:
        raise SettingsError("give --add to teach rooms, or --update to renew places, but not both")
    if (add or update) and (floor or known_points):
        raise SettingsError("--floor and --known-points are for a new site: this one keeps its frame")
    bags, photo_folders = split_inputs(inputs)
    if update and photo_folders:
        raise InputError(
            f"{photo_folders[0]} is no bag: photos and videos have no path, so give them to --add"
        )
    heights = dict(map(_height, floor or ()))
    # Reading the site under the lock makes a second --update build on the first one's result.
    with locked(out), silenced(findings_logger):
        site = Site.read(out) if add or update else None
        if site and is_calibration(site):
            raise InputError(f"{out} holds a laser calibration: --add and --update need a site")
        if site:
            site.check_manifest()
        check_target_kind(out, calibration=False, replace=replace)
        replaced = None if site else site_to_replace(out)
        report = _report(out, "update" if site else "survey")
        check_outputs([report], Result.SURVEY_REPORT, replace, [rooms, known_points])
        videos = read_videos(photo_folders, rooms is not None, progress)
        drives = read_drives(bags, robot, heights, progress, ignore_reference or update, rooms, videos)
        check_room_names(drives, photo_folders, site.rooms if site else ())
        if site and not replace:
            _check_no_former_name(site, photo_folders)
        sources = sources_of(bags, photo_folders, progress)
        if replaced and not replace:
            _check_nothing_is_lost(replaced, sources, drives)
        if site and update:
            result = revision.update(site, drives, settings, progress, replace_names=replace)
        elif site:
            result = revision.add_rooms(site, drives, photo_folders, settings, progress, replace)
        else:
            points = read_known_points(known_points, spans(drives)) if known_points else ()
            result = survey(drives, photo_folders, settings, progress, Hints(heights, points))
        result.parts.append(provenance(sources, result.rooms, site))
        _save(result, out, report, replaced, verbose)


def _report(out: Path, kind: str) -> Path:
    return out.resolve().with_name(f"{out.resolve().name}-{kind}.html")


def _check_no_former_name(site: Site, photo_folders: Sequence[Path]) -> None:
    """Photos under a room's former name would make a second room that looks just like it."""
    from roomfix.io.photos import photos_by_room
    from roomfix.site.provenance import Provenance

    present = (site.part(Provenance) or Provenance()).rooms_by_label(site.rooms)
    for name in (name for folder in photo_folders for name in photos_by_room(folder)):
        if present.get(name, "") not in ("", name):
            raise OverwriteError(
                f"{name} is now called {present[name]} in {site.path}: give the folder that name, "
                f"or give --replace to add {name} as another room"
            )


def _check_nothing_is_lost(site: Site, sources: Sequence[SurveyInput], drives: Sequence[Drive]) -> None:
    """Unasked, only a survey of the same recordings, or of those and more, replaces a site."""
    from roomfix.site.review import PATH_FILE
    from roomfix.survey.provenance import missing_sources

    if drives and PATH_FILE not in site.files and (site.path / PATH_FILE).exists():
        raise OverwriteError(
            f"{site.path / PATH_FILE} is not the site's own file and would be lost: "
            "move it, or give --replace to overwrite it"
        )
    if site.edits:
        raise OverwriteError(
            f"{site.path} has edits that a new survey would lose (the last: {site.edits[-1]}): "
            "give --update or --add to keep them, or --replace to start over"
        )
    try:
        missing = missing_sources(site, sources, drives)
    except SiteError as error:
        raise OverwriteError(f"{error}, or give --replace to survey the site anew") from error
    if missing is None:
        cause = "does not say which recordings it was made from"
    elif missing:
        more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
        cause = f"was made from recordings that this survey lacks ({', '.join(missing[:_MOST_NAMED])}{more})"
        if missing[0] in {source.name for source in sources}:
            cause += f", as the {missing[0]} given now has other content"
    else:
        return
    raise OverwriteError(
        f"{site.path} {cause}. It would be lost: give --add to teach it rooms, "
        "--update to renew the places that a bag passes, or --replace to start over"
    )


def _save(result: Survey, out: Path, report: Path, replaced: Site | None, verbose: bool) -> None:
    """Writes the site and its report. An untrusted map is an error, and never replaces a trusted one."""
    from roomfix.io.output import Result, replacing
    from roomfix.maps.trajectory import SurveyTrajectory
    from roomfix.navigation.goals import goals_template, review_goals
    from roomfix.report.page import SURVEY_TITLE, Section, render
    from roomfix.report.summary import Grade, summarize
    from roomfix.site.site import Site
    from roomfix.site.writer import is_trusted

    summary = summarize(result)
    lines = [*result.changes, *summary.contents, *summary.verdict_lines()]
    details = [line for line in result.summary if line not in lines]
    first = Section("Summary", "\n\n".join([*summary.verdict_lines(), *result.changes, *summary.contents]))
    last = Section("Details", "\n\n".join(details))
    page = render(SURVEY_TITLE + out.resolve().name, [first, *result.sections, last])
    if verbose:
        lines = [*details, "", *lines]
    if replaced and is_trusted(replaced) and not result.is_trusted:
        refusal = (
            f"the new map cannot be trusted, so {out} is unchanged. Not even --replace puts "
            "an untrusted map in place of a trusted one: to keep it, name a new folder"
        )
        rejected = _report(out, "rejected")
        try:
            check_outputs([rejected], Result.SURVEY_REPORT, replace=False)
        except OverwriteError:
            raise OverwriteError(f"{refusal}. Its report is not written, since {rejected} exists") from None
        with replacing(rejected) as file:
            file.write(page)
        say("\n".join([*lines, f"Report: {rejected}"]))
        raise OverwriteError(refusal)
    result.write(out, goals_template(result.trajectory, result.rooms), {report.name: page.encode()})
    written = Site.read(out)
    review_goals(written)
    say("\n".join([*lines, f"Site: {out}", f"Report: {report}"]))
    if summary.grade is not Grade.DRIVE_AGAIN:
        say(next_step(out, has_path=result.has(SurveyTrajectory)))
    if written.warning:
        raise SiteError(f"the site was written, but {written.warning}")


def _height(text: str) -> tuple[str, float]:
    name, _, metres = text.rpartition("=")
    try:
        if name and math.isfinite(float(metres)):
            return Path(name).name, float(metres)
    except ValueError:
        pass
    raise SettingsError(f"--floor takes a bag's name and a height, as in upstairs=3.2, not {text!r}")
