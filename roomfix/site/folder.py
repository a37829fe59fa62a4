"""A folder of checksummed files that is replaced whole or not at all."""

from __future__ import annotations

import ctypes
import hashlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from roomfix.core.errors import SiteError

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_checked(path: Path, expected: str) -> bytes:
    if not path.is_file():
        raise SiteError(f"{path} is missing: copy the whole folder again")
    content = path.read_bytes()
    if checksum(content) != expected:
        raise SiteError(f"{path} is damaged (its checksum differs): copy the whole folder again")
    return content


def check_replaceable(target: Path, manifest: str) -> None:
    """Refuses a target that holds anything but an earlier folder with a `manifest` file."""
    if target.is_file():
        raise SiteError(f"{target} is a file: name a folder")
    if target.exists() and any(target.iterdir()) and not (target / manifest).is_file():
        raise SiteError(f"{target} is not empty and has no {manifest}: name a new folder")


def replace_folder(target: Path, files: Mapping[str, bytes], outdated: frozenset[str] = frozenset()) -> None:
    """Writes `files` beside `target` and swaps them in. What else it holds stays, unless `outdated`."""
    target = target.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft = Path(scratch) / "new"
            if target.exists():
                dropped = [*outdated, *files]
                shutil.copytree(
                    target, draft, symlinks=True, ignore=lambda at, _: dropped if Path(at) == target else []
                )
            draft.mkdir(exist_ok=True)
            for name, content in files.items():
                with (draft / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            _swap_in(draft, target)
    except OSError as error:
        raise SiteError(f"{target} was not written, and is as it was: {error.strerror or error}") from error


def _swap_in(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and exchange(_CURRENT_FOLDER, bytes(draft), _CURRENT_FOLDER, bytes(target), _EXCHANGE) == 0:
        return
    # Network and non-Linux file systems cannot exchange: there the old folder is moved aside for an instant.
    aside = target.rename(draft.parent.with_name(f"{draft.parent.name}-old"))
    try:
        draft.rename(target)
    except BaseException:
        aside.rename(target)
        raise
    shutil.rmtree(aside)
