"""Makes the writers of one site take turns, across processes and threads."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from roomfix.core.errors import SiteError
from roomfix.site.draft import check_replaceable
from roomfix.site.manifest import MANIFEST_FILE

logger = logging.getLogger(__name__)

_held: ContextVar[frozenset[Path]] = ContextVar("held_site_locks", default=frozenset())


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
