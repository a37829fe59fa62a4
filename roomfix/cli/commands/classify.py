"""`roomfix classify`: names the room in photos and videos."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from roomfix.cli.console import progress, remark
from roomfix.cli.options import with_settings
from roomfix.cli.overwriting import Replace, check_outputs
from roomfix.core.errors import InputError
from roomfix.core.readings import Frame
from roomfix.core.results import UNKNOWN, Sighting
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.io.parameters import Parameters

log = logging.getLogger(__name__)

_DOUBTFUL = 0.5
"""Below this confidence, a name is worth checking. A design choice."""


@with_settings
def command(
    site: Annotated[Path, typer.Argument(help="A site made by `roomfix survey`.")],
    paths: Annotated[list[Path], typer.Argument(help="Photos, videos, or folders of them.")],
    settings: RecognizerSettings,
    parameters: Parameters,
    out: Annotated[Path | None, typer.Option(help="Write the table to this file, not to stdout.")] = None,
    replace: Replace = False,
) -> None:
    """Name the room in each photo and throughout each video, as a table of file, room and confidence."""
    from roomfix.core.lean import lean
    from roomfix.io.output import Result, replacing
    from roomfix.io.photos import ENDINGS, find_pictures
    from roomfix.io.tables.rooms import write_photo_rooms
    from roomfix.io.videos import VIDEO_ENDINGS
    from roomfix.site.site import Site

    files = [file for path in paths for file in find_pictures(path)]
    if out:
        check_outputs([out], Result.PHOTO_ROOMS, replace, [*files, parameters.path])
        if out.suffix.lower() in ENDINGS | VIDEO_ENDINGS:
            raise InputError(f"--out {out} is the name of a picture or a video: name a .csv file")
    recognizer = Site.open(site).recognizer(settings)
    if not recognizer.names_rooms:
        raise InputError(
            f"{site} has no pictures of named rooms: name them with `roomfix rooms label`, "
            "or give photos to `roomfix survey --add`"
        )

    def classified() -> Iterator[tuple[str, Sighting]]:
        for file in progress(files, "Classifying"):
            try:
                for name, frame in _named_frames(file, recognizer.short_side):
                    yield name, recognizer.judge(recognizer.glimpse(frame))
            except InputError as error:
                log.warning("skipped %s", error)

    with lean():
        seen = list(classified())
    rows = [(name, sighting.room, sighting.confidence) for name, sighting in seen]
    if not rows:
        raise InputError(f"no readable photo or video in {', '.join(map(str, paths))}")
    if out is None:
        write_photo_rooms(sys.stdout, rows)
        sys.stdout.flush()
    else:
        with replacing(out, Result.PHOTO_ROOMS) as file:
            write_photo_rooms(file, rows)
        remark(f"Wrote {out}")
    for line in _summary([sighting for _, sighting in seen]):
        remark(line)


def _summary(sightings: list[Sighting]) -> list[str]:
    """How many pictures were named, and a remedy for each cause of the rest."""
    named = [sighting for sighting in sightings if sighting.room != UNKNOWN]
    useless = sum(not len(sighting.scores) for sighting in sightings)
    causes = {
        f"Named with a confidence under {_DOUBTFUL}": (
            sum(sighting.confidence < _DOUBTFUL for sighting in named),
            "They fit several rooms, or none well. Teach those that are wrong with `roomfix survey --add`",
        ),
        "Unknown, because they match no surveyed room": (
            len(sightings) - len(named) - useless,
            "If roomfix should know those places, teach them with `roomfix survey --add`",
        ),
        "Unknown, because they are dark, blank or blurred": (
            useless,
            "Take them again, in more light and with a still camera",
        ),
    }
    return [
        f"Named a room in {len(named)} of {len(sightings)} pictures.",
        *(f"{cause}: {count}. {remedy}." for cause, (count, remedy) in causes.items() if count),
    ]


def _named_frames(file: Path, short_side: int) -> Iterator[tuple[str, Frame]]:
    """A video's key frames are named as media fragments, such as walk.mp4#t=2.25."""
    from roomfix.io.photos import read_photo
    from roomfix.io.videos import is_video, key_frames

    name = os.fsencode(file).decode(errors="replace")
    if is_video(file):
        yield from ((f"{name}#t={frame.stamp:.2f}", frame) for frame in key_frames(file, 2 * short_side))
    else:
        yield name, read_photo(file, short_side)
