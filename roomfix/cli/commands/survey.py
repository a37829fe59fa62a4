"""`roomfix survey`: builds a site."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import progress, say
from roomfix.cli.options import with_settings
from roomfix.core.errors import InputError, SettingsError
from roomfix.core.settings.robot import RobotSettings
from roomfix.core.settings.survey import SurveySettings


@with_settings
def command(
    inputs: Annotated[
        list[Path], typer.Argument(help="Bags, or a folder with one subfolder of photos for each room.")
    ],
    robot: RobotSettings,
    settings: SurveySettings,
    out: Annotated[Path, typer.Option(help="The site's folder. A site that is there already is replaced.")],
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
) -> None:
    """Build a site from recordings or photos, and a report beside it."""
    from roomfix.io.drive_tables import read_known_points
    from roomfix.navigation.goals import goals_template, review_goals
    from roomfix.report.page import Section, render
    from roomfix.site.laser import check_no_calibration
    from roomfix.site.site import Site
    from roomfix.survey.build import survey
    from roomfix.survey.inputs import check_room_names, read_drives, spans, split_inputs
    from roomfix.survey.solve.build import Hints
    from roomfix.survey.update import build as revision

    check_no_calibration(out)
    if add and update:
        raise SettingsError("give --add to teach rooms, or --update to renew places, but not both")
    if (add or update) and (floor or known_points):
        raise SettingsError("--floor and --known-points are for a new site: this one keeps its frame")
    site = Site.open(out) if add or update else None
    bags, photo_folders = split_inputs(inputs)
    if update and photo_folders:
        raise InputError(f"{photo_folders[0]} is no bag: photos have no path, so give them to --add")
    heights = dict(map(_height, floor or ()))
    drives = read_drives(bags, robot, heights, progress, ignore_reference or update, rooms)
    check_room_names(drives, photo_folders, site.rooms if site else ())
    if site and update:
        result = revision.update(site, drives, settings, progress)
    elif site:
        result = revision.add_rooms(site, drives, photo_folders, settings, progress)
    else:
        points = read_known_points(known_points, spans(drives)) if known_points else ()
        result = survey(drives, photo_folders, settings, progress, Hints(heights, points))
    name = out.resolve().name
    report = out.resolve().with_name(f"{name}-{'update' if site else 'survey'}.html")
    page = render(f"Survey of {name}", [Section("Summary", "\n\n".join(result.summary)), *result.sections])
    result.write(out, goals_template(result.ground, result.rooms), {report.name: page.encode()})
    review_goals(Site.open(out))
    say("\n".join([*result.summary, f"Site: {out}", f"Report: {report}"]))


def _height(text: str) -> tuple[str, float]:
    name, _, metres = text.rpartition("=")
    try:
        if name and math.isfinite(float(metres)):
            return Path(name).name, float(metres)
    except ValueError:
        pass
    raise SettingsError(f"--floor takes a bag's name and a height, as in upstairs=3.2, not {text!r}")
