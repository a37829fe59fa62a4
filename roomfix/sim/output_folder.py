"""Folders that the simulator may write again, because it can prove that it made all that is in them."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from roomfix.core.errors import InputError, OverwriteError
from roomfix.io.output import file_checksum

MANIFEST = "simulated.yaml"


def check_own(folder: Path, replace_edited: bool = False) -> None:
    """Refuses a folder with a file that the simulator did not write, or, unless asked, one edited since."""
    if folder.is_file():
        raise OverwriteError(f"{folder} is a file, which not even --replace deletes: name another folder")
    try:
        listed = dict(yaml.safe_load((folder / MANIFEST).read_bytes())["files"])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        listed = {}
    for name, path in _files(folder):
        if not listed or name not in (MANIFEST, *listed):
            raise OverwriteError(
                f"{path} was not written by the simulator and would be lost, "
                "which not even --replace allows: name another folder"
            )
        if not (replace_edited or name == MANIFEST or listed[name] == file_checksum(path)):
            raise OverwriteError(
                f"{path} was changed after the simulator wrote it and would be lost: "
                "name another folder, or give --replace to overwrite it"
            )


@contextmanager
def own_folder(folder: Path, settings: Mapping[str, object], replace_edited: bool) -> Iterator[Path]:
    """A path to fill, which then takes the place of `folder`. After a failure the old one is still there."""
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch) / target.name
            yield draft
            files = {name: file_checksum(path) for name, path in _files(draft)}
            (draft / MANIFEST).write_text(yaml.safe_dump({"settings": dict(settings), "files": files}))
            check_own(folder, replace_edited)
            if target.exists():
                shutil.rmtree(target)
            draft.rename(target)
    except OSError as error:
        raise InputError(f"{folder} was not written: {error.strerror or error}") from error


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_dir():
            yield path.relative_to(folder).as_posix(), path
