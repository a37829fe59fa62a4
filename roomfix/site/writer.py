"""Writes a site, so that an interrupted survey leaves the old one whole."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from roomfix.site.draft import check_replaceable, replace_folder
from roomfix.site.folder import checksum
from roomfix.site.manifest import MANIFEST_FILE, Manifest, read_manifest
from roomfix.site.parts import Part, is_file_of, pack


def files_to_replace(path: Path) -> frozenset[str]:
    """The files of the site that is at `path` already. Refuses a folder that is no readable site."""
    check_replaceable(path, MANIFEST_FILE)
    return frozenset(read_manifest(path).files if (path / MANIFEST_FILE).exists() else ())


def write_site(
    path: Path,
    rooms: Sequence[str],
    floors: Sequence[float],
    parts: Iterable[Part],
    made: Mapping[str, Any],
    extra_files: Mapping[str, bytes] | None = None,
    templates: Mapping[str, bytes] | None = None,
    beside: Mapping[str, bytes] | None = None,
) -> None:
    """Files that the user has put into an earlier site at `path` stay, and take the place of `templates`.

    The files `beside` it, such as a report, are replaced only if the site is.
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
    files |= {name: blank for name, blank in (templates or {}).items() if not os.path.lexists(path / name)}
    replace_folder(path, {**files, MANIFEST_FILE: text.encode()}, files_to_replace(path), beside or {})
