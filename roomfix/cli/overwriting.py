"""Which files a command may overwrite. Every command checks its outputs here before its work starts.

Unasked, a command overwrites only its own earlier results, as it wrote them. `--replace` extends that to any
plain file, but never to an input, a recording or a file in a site.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from roomfix.core.errors import OverwriteError, SiteError
from roomfix.io.bags.files import METADATA, is_bag
from roomfix.io.output import Result, is_unchanged_result, was_recorded
from roomfix.io.videos import is_video

Replace = Annotated[
    bool, typer.Option("--replace", help="Also overwrite what is not this command's own earlier result.")
]


def check_outputs(
    paths: Iterable[Path], kind: Result, replace: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuses the first of `paths` that may not be overwritten by a result of that kind."""
    paths, inputs = list(paths), [path for path in inputs if path and path.exists()]
    for folder in dict.fromkeys(path.parent for path in paths):
        check_output_folder(folder)
    for path in filter(os.path.lexists, paths):
        if not path.is_file():
            raise _protected(path, "is not a plain file")
        if any(source and path.samefile(source) for source in inputs):
            raise _protected(path, "is an input of this command")
        if is_bag(path) or is_video(path):
            raise _protected(path, "is a recording")
        # An empty file, as `mktemp` makes, holds nothing that could be lost.
        if not (replace or path.stat().st_size == 0 or _is_own(path, kind)):
            raise OverwriteError(
                f"{path} exists and would be lost, since it is not an unchanged result of {kind.value}: "
                "name another output, or give --replace to overwrite it"
            )


def check_output_folder(folder: Path) -> None:
    """Refuses a folder that cannot take results."""
    if what := protected_as(folder):
        raise _protected(folder, f"is {what}")
    existing = next(filter(os.path.lexists, [folder, *folder.absolute().parents]))
    if not existing.is_dir():
        raise _protected(existing, "is a file where a folder is needed")
    if not os.access(existing, os.W_OK):
        raise OverwriteError(f"{existing} is not writable: name another output")


def protected_as(folder: Path) -> str | None:
    """What the folder is, if results must stay out of it."""
    from roomfix.site.folder import read_manifest

    if (folder / METADATA).is_file() and is_bag(folder):
        return "a bag"
    try:
        read_manifest(folder)
    except SiteError:
        return None
    return "a site or a calibration"


def _is_own(path: Path, kind: Result) -> bool:
    from roomfix.report.page import EVALUATION_TITLE, SURVEY_TITLE, is_page

    if was_recorded(path):
        return is_unchanged_result(path, kind)
    # Unlike a table, a report shows who wrote it. It needs no record, and may travel with its site.
    title = {Result.EVALUATION: EVALUATION_TITLE, Result.SURVEY_REPORT: SURVEY_TITLE}.get(kind)
    return title is not None and is_page(path, title)


def _protected(path: Path, reason: str) -> OverwriteError:
    return OverwriteError(f"{path} {reason}, so not even --replace writes there: name another output")
