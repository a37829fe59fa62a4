"""`roomfix restore`: undoes the last change to a site."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import say


def command(
    site: Annotated[Path, typer.Argument(help="A site, or a laser head's calibration.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Also where an untrusted map would replace a trusted one.")
    ] = False,
) -> None:
    """Bring back the version of a site from before its last change. A second restore undoes the first."""
    from roomfix.editing import summarize, undo_save
    from roomfix.navigation.goals import review_goals
    from roomfix.site.laser import is_calibration
    from roomfix.site.site import Site

    undo_save(site, allow_untrusted=replace)
    review_goals(restored := Site.open(site))
    say(f"Restored the previous version of {site}.")
    if not is_calibration(restored):
        summary = summarize(restored)
        say("\n".join([*summary.contents, *summary.verdict_lines()]))
    say("Next: copy it to each robot. To undo this, restore it again.")
