"""Replaces a site's folder atomically: whole or not at all, whenever the process is killed or the disk fills.

Writers take turns by a file lock. What a change overwrites is kept in `.SITE-versions/N/` beside the site,
laid out as it was. A version is added before the change and older ones are removed after it, so a killed
writer loses none.
"""

from __future__ import annotations

import ctypes
import fcntl
import glob
import logging
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from roomfix.core.errors import SiteError
from roomfix.site.folder import MANIFEST_FILE

_CURRENT_FOLDER = -100  # AT_FDCWD
_EXCHANGE = 2  # RENAME_EXCHANGE

logger = logging.getLogger(__name__)

_held: ContextVar[frozenset[Path]] = ContextVar("held_site_locks", default=frozenset())


def check_replaceable(target: Path, manifest: str) -> None:
    """Refuses a target that holds anything but an earlier folder with a `manifest` file."""
    if target.is_file():
        raise SiteError(f"{target} is a file, which not even --replace deletes: name a folder")
    if target.exists() and any(target.iterdir()) and not (target / manifest).is_file():
        raise SiteError(
            f"{target} is not empty and has no {manifest}, so not even --replace writes a site there: "
            "name a new folder"
        )
    if os.path.ismount(target.resolve()):
        raise SiteError(f"{target} is a mount point, which cannot be replaced: name a folder inside it")
    parent = next(filter(Path.exists, target.resolve().parents))
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise SiteError(f"{target} cannot be written: {parent} is no writable folder")


def replace_folder(
    target: Path, files: Mapping[str, bytes], outdated: Collection[str], beside: Mapping[str, bytes]
) -> None:
    """Swaps `files` in, and puts others `beside` the folder. What else it holds stays, unless `outdated`.

    What is overwritten or dropped is kept as the previous version. The caller holds the folder's lock.
    """
    target = target.resolve()
    for name in beside:
        if target.with_name(name).is_dir():
            raise SiteError(f"{target} was not written: {target.with_name(name)} is a folder")
    with _scratch_beside(target) as scratch:
        draft, dropped = scratch / "new" / target.name, {*outdated, *files}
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
            _fill(draft.parent, beside)
            _keep_version(target, dropped, beside, scratch / "old")
            _exchange(draft, target)
        for name in beside:
            draft.with_name(name).replace(target.with_name(name))
        # The new site is in place, so a failure from here on costs only tidiness.
        with suppress(OSError):
            _reinstate(draft, target, dropped)
        with suppress(OSError):
            for version in outdated_versions(target):
                version.rename(scratch / version.name)
        _sync(target.parent)


def _keep_version(target: Path, dropped: Collection[str], beside: Collection[str], version: Path) -> None:
    if not (own := [target / name for name in dropped if (target / name).exists()]):
        return
    (version / target.name).mkdir(parents=True)
    for path in [*own, *filter(Path.exists, map(target.with_name, beside))]:
        _carry_over(path, version / path.relative_to(target.parent))
    _sync(version / target.name)
    add_version(target, version)


def _reinstate(original: Path, target: Path, dropped: Collection[str]) -> None:
    """Brings the folder that was swapped out up to date, and swaps it in again.

    A shell or a bind mount holds on to the folder itself and not to its path, so it would otherwise be left
    in a deleted one. At every moment the path leads to a whole site.
    """
    if not original.exists():
        return
    for name in dropped:
        (original / name).unlink(missing_ok=True)
        if (target / name).exists():
            _carry_over(target / name, original / name)
    _sync(original)
    _exchange(original, target)


@contextmanager
def _leaving_as_it_was(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SiteError(f"{target} was not written, and is as it was: {error.strerror or error}") from error


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """First deletes those that killed writers left. None is in use, since the caller holds the lock."""
    prefix = f".{target.name}-draft-"
    for left in target.parent.glob(glob.escape(prefix) + "?" * 8):
        shutil.rmtree(left, ignore_errors=True)
    with _leaving_as_it_was(target):
        scratch = tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent, ignore_cleanup_errors=True)
    with scratch:
        yield Path(scratch.name)


def _carry_over(source: str | Path, copy: str | Path) -> None:
    """A link needs no time and no space, however large a recording the user keeps in the folder."""
    try:
        os.link(source, copy)
    except OSError:
        _sync(Path(shutil.copy2(source, copy)))


def _fill(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
        _sync(folder / name)
    _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _exchange(draft: Path, target: Path) -> None:
    """Afterwards the folder that was at `target`, if there was one, is at `draft`."""
    if not target.exists():
        draft.rename(target)
        return
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and exchange(_CURRENT_FOLDER, bytes(draft), _CURRENT_FOLDER, bytes(target), _EXCHANGE) == 0:
        return
    # Network and non-Linux file systems cannot exchange: there the old folder is moved aside for an instant.
    scratch = draft.parents[1]
    aside = target.rename(scratch.with_name(f"{scratch.name}-old"))
    try:
        draft.rename(target)
    except BaseException:
        aside.rename(target)
        raise
    aside.rename(draft)


def previous_version(target: Path) -> Path | None:
    """The newest kept version that differs from the site, or the newest of all if none does."""
    versions, current = _versions(target), _manifest_text(target)
    differing = [version for version in versions if _manifest_text(version / target.name) != current]
    return next(reversed(differing or versions), None)


def add_version(target: Path, version: Path) -> None:
    """Moves the complete folder `version` among the kept ones, as the newest."""
    number = 1 + max((int(kept.name) for kept in _versions(target)), default=0)
    _versions_folder(target).mkdir(exist_ok=True)
    version.rename(_versions_folder(target) / str(number))


def outdated_versions(target: Path) -> list[Path]:
    previous = previous_version(target)
    return [version for version in _versions(target) if version != previous]


def _versions_folder(target: Path) -> Path:
    return target.with_name(f".{target.name}-versions")


def _versions(target: Path) -> list[Path]:
    """Oldest first."""
    numbered = [path for path in _versions_folder(target).glob("*") if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name))


def _manifest_text(site: Path) -> bytes | None:
    """It holds every other file's checksum, so it stands for the whole site."""
    return (site / MANIFEST_FILE).read_bytes() if (site / MANIFEST_FILE).is_file() else None


@contextmanager
def locked(site: Path) -> Iterator[None]:
    """Waits for any other writer. Whoever changes a site holds this from before reading it. It may nest."""
    target = site.resolve()
    if target in _held.get():
        yield
        return
    check_replaceable(site, MANIFEST_FILE)
    # The lock lies beside the site, because the site's folder is exchanged and may not exist yet.
    lock = target.with_name(f".{target.name}-lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor = _acquire(lock, site)
    except OSError as error:
        raise SiteError(f"{site} cannot be written: {lock} cannot be locked: {error.strerror}") from error
    token = _held.set(_held.get() | {target})
    try:
        yield
    finally:
        _held.reset(token)
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)


def _acquire(lock: Path, site: Path) -> int:
    """The kernel releases an flock when its process dies, so a file left by a killed writer blocks nobody."""
    while True:
        # NFS locks only files that are open for writing, but another user's lock file may be read-only.
        read_only = lock.exists() and not os.access(lock, os.W_OK)
        descriptor = os.open(lock, os.O_CREAT | (os.O_RDONLY if read_only else os.O_RDWR), 0o666)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                logger.info("waiting for another command to finish with %s", site)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            # The last holder deletes the file, and a lock on a deleted file excludes nobody.
            with suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), lock.stat()):
                    return os.dup(descriptor)
        finally:
            os.close(descriptor)
