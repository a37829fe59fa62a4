"""Folders that the simulator may write again, because it can prove that it made all that is in them."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from roomfix.core.errors import InputError

MANIFEST = "simulated.yaml"


def check_own(folder: Path) -> None:
    """Refuses a folder with any file that the simulator did not write, or that was changed since."""
    if folder.is_file():
        raise InputError(f"{folder} is a file: name another folder")
    try:
        listed = dict(yaml.safe_load((folder / MANIFEST).read_bytes())["files"])
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        listed = {}
    for name, path in _files(folder):
        if not listed or (name != MANIFEST and (name not in listed or listed[name] != _checksum(path))):
            raise InputError(
                f"{path} is not as the simulator wrote it, and would be lost: name another folder"
            )


@contextmanager
def own_folder(folder: Path, settings: Mapping[str, object]) -> Iterator[Path]:
    """A path to fill, which then takes the place of `folder`. After a failure the old one is still there."""
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch) / target.name
            yield draft
            files = {name: _checksum(path) for name, path in _files(draft)}
            (draft / MANIFEST).write_text(yaml.safe_dump({"settings": dict(settings), "files": files}))
            check_own(folder)
            if target.exists():
                shutil.rmtree(target)
            draft.rename(target)
    except OSError as error:
        raise InputError(f"{folder} was not written: {error.strerror or error}") from error


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_dir():
            yield path.relative_to(folder).as_posix(), path


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
