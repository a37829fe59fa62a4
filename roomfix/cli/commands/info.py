"""`roomfix info`: what a site holds, and how good it is."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomfix.cli.console import quoted, say, say_json

if TYPE_CHECKING:
    from roomfix.report.summary import Summary

_MOST_STRETCHES = 5


def command(
    site: Annotated[Path, typer.Argument(help="The site's folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print all of it as JSON.")] = False,
) -> None:
    """Show what a site holds and how good it is: good, usable or drive again."""
    from roomfix.maps.trajectory import SurveyTrajectory
    from roomfix.navigation.goals import review_goals
    from roomfix.report.summary import Grade, summarize
    from roomfix.site.laser import check_is_site
    from roomfix.site.site import Site

    opened = Site.read(site)
    check_is_site(opened)
    opened.check_manifest()
    review_goals(opened)
    summary, recordings = summarize(opened), opened.manifest.made.get("drives", [])
    if as_json:
        about = {"floors": opened.floors, "recordings": recordings, "edits": opened.edits}
        say_json(summary.as_json() | about)
        return
    say("\n".join([*summary.verdict_lines(), "", *summary.contents]))
    if recordings:
        more = f" and {len(recordings) - 8} more" * (len(recordings) > 8)
        say(f"Recordings: {', '.join(recordings[:8])}{more}")
    if opened.edits:
        say(f"Edits: {len(opened.edits)}. The last: {opened.edits[-1]}")
    _say_rooms(summary)
    if summary.weak:
        say("\nWeak stretches")
        for stretch in summary.weak[:_MOST_STRETCHES]:
            say(f"{stretch.length:5.0f} m around {stretch.place}: {stretch.reason}")
        if (hidden := len(summary.weak) - _MOST_STRETCHES) > 0:
            say(f"and {hidden} more")
    if summary.grade is not Grade.DRIVE_AGAIN:
        say(f"\n{next_step(site, has_path=opened.has(SurveyTrajectory))}")


def next_step(site: Path, has_path: bool) -> str:
    if has_path:
        trial = f"roomfix localize {quoted(site)} BAG --out results"
        return f"Next: look at it with `roomfix view {quoted(site)}`, or try it with `{trial}`."
    return f"Next: try it on other photos with `roomfix classify {quoted(site)} PHOTOS`."


def _say_rooms(summary: Summary) -> None:
    """A column that the site has nothing for is left out."""
    rooms = summary.rooms
    columns = {
        "Path (m)": [f"{room.metres:.1f}" if room.metres else "" for room in rooms],
        "Views": [str(room.views or "") for room in rooms],
        "Named right": ["" if room.accuracy is None else f"{room.accuracy:.0%}" for room in rooms],
    }
    filled = [[title, *cells] for title, cells in columns.items() if any(cells)]
    if not filled:
        return
    names = ["Room", *(room.name for room in rooms)]
    width = max(map(len, names))
    say()
    for row, name in enumerate(names):
        say("  ".join([name.ljust(width), *(cells[row].rjust(len(cells[0])) for cells in filled)]).rstrip())
