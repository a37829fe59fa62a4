"""`roomfix map`: exports the floors for Nav2's map_server."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import say
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.settings.localizer import LocalizerSettings
from roomfix.core.settings.navigation import MapSettings
from roomfix.io.parameters import Parameters


@with_settings
def command(
    site: Annotated[Path, typer.Argument(help="The folder that survey made.")],
    settings: MapSettings,
    parameters: Parameters,
    out: Annotated[Path, typer.Option(help="The folder for floor-0.yaml, floor-0.pgm and so on.")],
    walls: Annotated[
        str | None,
        typer.Option(metavar="A,B,...", help=LocalizerSettings.model_fields["walls"].description),
    ] = None,
    replace: Replace = False,
) -> None:
    """Write each floor's map for map_server, as the localizer publishes it."""
    from roomfix.io.output import Result, replacing
    from roomfix.navigation.floor_maps import FloorMaps
    from roomfix.site.map_files import map_files, picture_of, wall_files
    from roomfix.site.site import Site

    opened = Site.open(site)
    own = parameters.settings(LocalizerSettings).walls if walls is None else walls.split(",")
    own = [name.strip() for name in own if name]
    maps = FloorMaps(opened, own, settings.driven_width)
    files: dict[str, bytes] = {}
    for floor in range(len(opened.floors)):
        files |= map_files(f"floor-{floor}", maps[floor])
    changed = {
        out / name: content
        for name, content in files.items()
        if not ((out / name).is_file() and (out / name).read_bytes() == content)
    }
    inputs = [path for wall_file in wall_files(opened, own) for path in (wall_file, picture_of(wall_file))]
    check_outputs(changed, Result.FLOOR_MAP, replace, [*inputs, parameters.path])
    for path, content in changed.items():
        with replacing(path, Result.FLOOR_MAP, binary=True) as file:
            file.write(content)
    for floor, height in enumerate(opened.floors):
        say(f"Floor {floor}, at {height:g} m: {out / f'floor-{floor}.yaml'}")
    if wall_files(opened, own):
        say("These are your own maps, turned upright for Nav2.")
    else:
        say(
            f"Only a band of {settings.driven_width:g} m along the survey's path is free, "
            "so Nav2 plans along it. For routes elsewhere, give a map of the walls with --walls."
        )
    say("Next: give a floor's .yaml file to map_server. roomfix's own launch files need no such file.")
