"""Writes a site, or brings its previous version back. An interruption leaves the site whole."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from roomfix.core.errors import OverwriteError, SiteError
from roomfix.site.atomic import check_replaceable, locked, previous_version, replace_folder
from roomfix.site.folder import MANIFEST_FILE, Manifest, checksum
from roomfix.site.parts import Part, is_file_of, pack
from roomfix.site.site import Site

logger = logging.getLogger(__name__)


def site_to_replace(path: Path) -> Site | None:
    """The site that is at `path` already. Refuses a folder that holds anything but a readable site."""
    check_replaceable(path, MANIFEST_FILE)
    return Site.read(path) if (path / MANIFEST_FILE).exists() else None


def is_trusted(site: Site) -> bool:
    """A site whose review is damaged counts as trusted, which protects it the most."""
    with suppress(SiteError):
        return not site.warning
    return True


def write_site(
    path: Path,
    rooms: Sequence[str],
    floors: Sequence[float],
    parts: Iterable[Part],
    made: Mapping[str, Any],
    extra_files: Mapping[str, bytes] | None = None,
    templates: Mapping[str, bytes] | None = None,
    beside: Mapping[str, bytes] | None = None,
    user_files: Mapping[str, bytes] | None = None,
) -> None:
    """Files that the user has put into an earlier site at `path` stay, and take the place of `templates`.

    The files `beside` it, such as a report, are replaced only if the site is. What is replaced is kept
    as the previous version. `user_files` overwrite files of the user's, and get no checksum.
    """
    files = dict(extra_files or {})
    for part in parts:
        # A part may have fewer files than the one that it replaces.
        files = {name: files[name] for name in files if not is_file_of(type(part), name)} | pack(part)
    manifest = Manifest(
        rooms=tuple(rooms),
        floors=tuple(floors),
        made=dict(made),
        files={name: checksum(files[name]) for name in sorted(files)},
    )
    text = yaml.safe_dump(manifest.model_dump(mode="json"), allow_unicode=True, sort_keys=False)
    with locked(path):
        existing = site_to_replace(path)
        files |= {
            name: blank for name, blank in (templates or {}).items() if not os.path.lexists(path / name)
        }
        files |= user_files or {}
        outdated = existing.manifest.files if existing else ()
        replace_folder(path, {**files, MANIFEST_FILE: text.encode()}, outdated, beside or {})
    if existing and existing.manifest.format < manifest.format:
        logger.warning(
            "%s now has format %d: upgrade roomfix on each robot before you copy it there",
            path,
            manifest.format,
        )


def version_to_restore(path: Path) -> Path:
    if not (version := previous_version(path.resolve())):
        if not (path / MANIFEST_FILE).is_file():
            raise SiteError(f"{path} is no site, and has no previous version")
        raise SiteError(f"{path} has no previous version: one is kept from its first change on")
    return version


def restore_site(path: Path, allow_untrusted: bool = False, editable: Collection[str] = ()) -> None:
    """Exchanges a site and its reports with their previous version.

    The user's files stay as they are now, but for the `editable` ones if the change was an edit.
    """
    target = path.resolve()
    with locked(path):
        version = version_to_restore(path)
        previous, current = Site.read(version / target.name), None
        # A site that was deleted, or whose manifest is damaged, is the one most in need of restoring.
        with suppress(SiteError):
            current = Site.read(path)
        if current and is_trusted(current) and previous.warning and not allow_untrusted:
            raise OverwriteError(
                f"the previous version of {path} is an untrusted map and the present one is trusted: "
                "give --replace to restore it all the same"
            )
        files = {name: read() for name, read in previous.files.items()}
        files[MANIFEST_FILE] = (previous.path / MANIFEST_FILE).read_bytes()
        reports = {report.name: report.read_bytes() for report in version.iterdir() if report.is_file()}
        outdated = [*current.manifest.files] if current else []
        for name in editable:
            if (previous.path / name).is_file():
                files[name] = (previous.path / name).read_bytes()
            elif current and len(current.edits) > len(previous.edits):
                outdated.append(name)
        replace_folder(path, files, outdated, reports)
