"""`roomfix view`: the web page."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import say
from roomfix.cli.options import with_settings
from roomfix.core.errors import InputError
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.robot import RobotSettings


@with_settings
def command(
    robot: RobotSettings,
    localizer: LocalizerSettings,
    site: Annotated[
        Path | None, typer.Argument(help="Without one, the page only follows a survey drive.")
    ] = None,
    recordings: Annotated[
        list[Path] | None,
        typer.Argument(help="The survey's bags, for their pictures; other bags and results, as runs."),
    ] = None,
    reference: Annotated[
        list[Path] | None, typer.Option(help="A TUM file with the true poses of the run of the same name.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets in a phone or another computer, with a token that is printed.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 is any that is free.")] = 8642,
    namespace: Annotated[str, typer.Option(help="The namespace of the robot that surveys.")] = "",
) -> None:
    """See a site in a browser, name its rooms, scrub through runs, and watch robots."""
    from roomfix.site.site import Site
    from roomfix.view.app import Page
    from roomfix.view.recordings import Recordings

    if site:
        Site.open(site)
    for path in reference or ():
        if not path.exists():
            raise InputError(f"{path} does not exist")
    page = Page(site, Recordings(recordings or (), robot), reference or (), localizer, namespace)
    page.serve(host, port, lambda address: say(f"Open {address}\nCtrl-C ends it."))
