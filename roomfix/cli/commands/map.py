"""`roomfix map`: exports the floors for Nav2's map_server."""

from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import say
from roomfix.cli.options import with_settings
from roomfix.core.errors import SettingsError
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
) -> None:
    """Write each floor's map for map_server, as the localizer publishes it."""
    from roomfix.navigation.floor_maps import FloorMaps
    from roomfix.site.map_files import map_files
    from roomfix.site.site import Site

    opened = Site.open(site)
    own = parameters.settings(LocalizerSettings).walls if walls is None else walls.split(",")
    maps = FloorMaps(opened, [name.strip() for name in own if name], settings.driven_width)
    files: dict[str, bytes] = {}
    for floor in range(len(opened.floors)):
        files |= map_files(f"floor-{floor}", maps[floor])
    # People draw walls into these pictures.
    for name, content in files.items():
        if (out / name).exists() and (out / name).read_bytes() != content:
            raise SettingsError(f"{out / name} exists, and differs: delete it, or name another folder")
    out.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (out / name).write_bytes(content)
    for floor, height in enumerate(opened.floors):
        say(f"Floor {floor}, at {height:g} m: {out / f'floor-{floor}.yaml'}")
