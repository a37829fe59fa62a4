"""Replaces a folder whole or not at all, whenever the process is killed or the disk fills."""

from __future__ import annotations

import ctypes
import fcntl
import glob
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from roomfix.core.errors import SiteError

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE


def check_replaceable(target: Path, manifest: str) -> None:
    """Refuses a target that holds anything but an earlier folder with a `manifest` file."""
    if target.is_file():
        raise SiteError(f"{target} is a file: name a folder")
    if target.exists() and any(target.iterdir()) and not (target / manifest).is_file():
        raise SiteError(f"{target} is not empty and has no {manifest}: name a new folder")
    if os.path.ismount(target.resolve()):
        raise SiteError(f"{target} is a mount point, which cannot be replaced: name a folder inside it")
    parent = next(filter(Path.exists, target.resolve().parents))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise SiteError(f"{target} cannot be written: {parent} is no writable folder")


def replace_folder(
    target: Path, files: Mapping[str, bytes], outdated: Collection[str], beside: Mapping[str, bytes]
) -> None:
    """Swaps `files` in, and puts others `beside` the folder. What else it holds stays, unless `outdated`."""
    target = target.resolve()
    for name in beside:
        if target.with_name(name).is_dir():
            raise SiteError(f"{target} was not written: {target.with_name(name)} is a folder")
    with _scratch_beside(target) as scratch:
        draft, dropped = scratch / target.name, [*outdated, *files]
        with _leaving_as_it_was(target):
            if target.exists():
                shutil.copytree(
                    target,
                    draft,
                    symlinks=True,
                    ignore=lambda at, _: dropped if Path(at) == target else [],
                    copy_function=_carry_over,
                )
            _fill(draft, files)
            _fill(scratch, beside)
            _swap_in(draft, target)
        for name in beside:
            (scratch / name).replace(target.with_name(name))
        _sync(target.parent)


@contextmanager
def _leaving_as_it_was(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SiteError(f"{target} was not written, and is as it was: {error.strerror or error}") from error


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """First deletes those that killed writers left, which are the ones that nobody has locked."""
    prefix = f".{target.name}-draft-"
    for left in target.parent.glob(glob.escape(prefix) + "?" * 8):
        with suppress(OSError), _opened(left) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left)
    with _leaving_as_it_was(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent, ignore_cleanup_errors=True)
    with _opened(Path(scratch.name)) as descriptor, scratch:
        with suppress(OSError):  # Where folders cannot be locked, none is ever deleted above.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield Path(scratch.name)


def _carry_over(source: str, copy: str) -> None:
    """A link needs no time and no space, however large a recording the user keeps in the folder."""
    try:
        os.link(source, copy)
    except OSError:
        _sync(Path(shutil.copy2(source, copy)))


def _fill(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        _sync(folder / name)
    _sync(folder)


def _sync(path: Path) -> None:
    with _opened(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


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
    shutil.rmtree(aside, ignore_errors=True)
