"""A site's folder: the manifest `site.yaml`, and the files that it lists with their checksums."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any
from zipfile import BadZipFile

import numpy as np
import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from roomfix.core.errors import SiteError
from roomfix.core.names import room_name
from roomfix.core.results import UNKNOWN
from roomfix.site.parts import SomePart, arrays_file, unpack
from roomfix.site.provenance import Provenance
from roomfix.site.review import Review

MANIFEST_FILE = "site.yaml"
FORMAT_VERSION = 2

# A bare name, so that no manifest can point outside its folder.
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: int = FORMAT_VERSION
    rooms: tuple[Annotated[str, AfterValidator(room_name)], ...]
    floors: tuple[float, ...]
    """Heights in metres, lowest first. Everything else names a floor by its index here."""
    made: dict[str, Any]
    files: dict[FileName, str]
    """SHA-256 by file name."""


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_FILE
    if not folder.exists():
        raise SiteError(f"{folder} does not exist: make a site with `roomfix survey`")
    if folder.is_file():
        raise SiteError(f"{folder} is no site but a file: name the folder that `roomfix survey` made")
    if not path.is_file():
        raise SiteError(f"{folder} is no site: it has no {MANIFEST_FILE}. Make one with `roomfix survey`")
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise SiteError(f"{path} is damaged: {' '.join(str(error).split())}") from error
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise SiteError(f"{path} is damaged: it names no format version")
    if version > FORMAT_VERSION:
        raise SiteError(
            f"{folder} has site format {version}, and this roomfix reads up to {FORMAT_VERSION}: "
            "upgrade roomfix"
        )
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][:1] == ("rooms",) and first["type"] == "string_type":
            raise SiteError(
                f"{path}: YAML reads a room's name as {first['input']!r}: put it in quotes"
            ) from error
        raise SiteError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_checked(path: Path, expected: str) -> bytes:
    if not path.is_file():
        raise SiteError(f"{path} is missing: copy the whole folder again")
    content = path.read_bytes()
    if checksum(content) != expected:
        raise SiteError(f"{path} is damaged (its checksum differs): copy the whole folder again")
    return content


@dataclass(frozen=True)
class SiteFolder:
    """What a site stores. `Site` adds the objects that run on it."""

    path: Path
    manifest: Manifest

    @cached_property
    def warning(self) -> str:
        """Why the survey found that its map cannot be trusted. Empty if it can."""
        review = self.part(Review)
        doubts = review.doubts if review else ()
        return f"{self.path} is an untrusted map: {'; '.join(doubts)}" if doubts else ""

    @property
    def rooms(self) -> tuple[str, ...]:
        return self.manifest.rooms

    @property
    def floors(self) -> tuple[float, ...]:
        return self.manifest.floors

    @property
    def made(self) -> dict[str, Any]:
        return self.manifest.made

    @property
    def files(self) -> dict[str, Callable[[], bytes]]:
        """For each file's name, a function that reads it and verifies its checksum."""
        listed = self.manifest.files
        return {name: partial(read_checked, self.path / name, listed[name]) for name in listed}

    def has(self, kind: type[SomePart]) -> bool:
        return arrays_file(kind) in self.manifest.files

    def part(self, kind: type[SomePart]) -> SomePart | None:
        try:
            return unpack(kind, self.files) if self.has(kind) else None
        except (TypeError, ValueError, BadZipFile) as error:
            where = self.path / arrays_file(kind)
            raise SiteError(f"{where} is not as roomfix writes it ({error}): survey again") from error

    def columns(self, kind: type[SomePart], *names: str) -> list[np.ndarray]:
        """Some arrays of a part that the site has. The others, such as features, are not unpacked."""
        return self._arrays(arrays_file(kind), *names)

    @property
    def edits(self) -> list[str]:
        """A sentence for each edit that was saved since the survey."""
        return list(self.manifest.made.get("edits", ()))

    def check_manifest(self) -> None:
        """Other files refer to rooms and floors by position, so a hand edit may only rename a room."""
        path, written = self.path / MANIFEST_FILE, (self.part(Provenance) or Provenance()).rooms
        advice = "undo that, and use `roomfix rooms` to rename, merge or remove rooms"
        if written is None:
            lacking = max(map(self._count, ("ground.npz", "views.npz"))) - len(self.rooms)
            if lacking > 0:
                raise SiteError(f"{path} lacks {lacking} of the rooms that were surveyed: {advice}")
        elif len(written) != len(self.rooms):
            differing = ", ".join(sorted(set(written) ^ set(self.rooms)))
            raise SiteError(
                f"{path} lists {len(self.rooms)} rooms, but {len(written)} were surveyed "
                f"(it differs in {differing or 'a repeated name'}): {advice}"
            )
        else:
            for old, new in zip(written, self.rooms, strict=True):
                if new != old and new in ("", UNKNOWN):
                    raise SiteError(f'{path}: {old} cannot be called "{UNKNOWN}", or nothing: {advice}')
                if new != old and new in written and self.rooms[written.index(new)] != new:
                    raise SiteError(f"{path} lists {new} in the position of {old}: {advice}")
        if self._count("ground.npz", "floors") > len(self.floors):
            raise SiteError(f"{path} lacks a floor that was surveyed: put its height back")

    def _count(self, name: str, column: str = "rooms") -> int:
        """How many rooms or floors a file refers to."""
        return int(self._arrays(name, column)[0].max(initial=-1)) + 1 if name in self.manifest.files else 0

    def _arrays(self, name: str, *columns: str) -> list[np.ndarray]:
        with np.load(io.BytesIO(self.files[name]()), allow_pickle=False) as archive:
            return [archive[column] for column in columns]
