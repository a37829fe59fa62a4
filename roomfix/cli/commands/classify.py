"""`roomfix classify`: names the room in photos."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import progress
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.errors import InputError
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.io.parameters import Parameters

log = logging.getLogger(__name__)


@with_settings
def command(
    site: Annotated[Path, typer.Argument(help="A site made by `roomfix survey`.")],
    paths: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    settings: RecognizerSettings,
    parameters: Parameters,
    out: Annotated[Path | None, typer.Option(help="Write the table to this file, not to stdout.")] = None,
    replace: Replace = False,
) -> None:
    """Name the room in each photo, as a table of file, room and confidence."""
    from roomfix.core.lean import lean
    from roomfix.io.output import Result, replacing
    from roomfix.io.photos import ENDINGS, find_photos, read_photo
    from roomfix.io.rooms_csv import write_photo_rooms
    from roomfix.site.site import Site

    photos = [photo for path in paths for photo in find_photos(path)]
    if out:
        check_outputs([out], Result.PHOTO_ROOMS, replace, [*photos, parameters.path])
        if out.suffix.lower() in ENDINGS:
            raise InputError(f"--out {out} is a picture's name: name a .csv file")
    recognizer = Site.open(site).recognizer(settings)

    def judged() -> Iterator[tuple[str, str, float]]:
        for photo in progress(photos, "Classifying"):
            try:
                sighting = recognizer.see(read_photo(photo, recognizer.short_side))
            except InputError as error:
                log.warning("skipped %s", error)
            else:
                yield os.fsencode(photo).decode(errors="replace"), sighting.room, sighting.confidence

    with lean():
        rows = list(judged())
    if not rows:
        raise InputError(f"no readable photo in {', '.join(map(str, paths))}")
    if out is None:
        write_photo_rooms(sys.stdout, rows)
        return
    with replacing(out, Result.PHOTO_ROOMS) as file:
        write_photo_rooms(file, rows)
