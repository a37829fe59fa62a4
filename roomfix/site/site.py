"""An opened site, and the objects that run on it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from roomfix.core.errors import SiteError
from roomfix.site.folder import read_checked
from roomfix.site.manifest import Manifest, read_manifest
from roomfix.site.parts import SomePart, arrays_file, unpack
from roomfix.site.review import Review

if TYPE_CHECKING:
    from roomfix.core.settings.localizer import LocalizerSettings
    from roomfix.core.settings.recognizer import RecognizerSettings
    from roomfix.fusion.localizer import Localizer
    from roomfix.vision.recognizer import Recognizer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Site:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> Site:
        """Opens a site for use, and logs a warning if its map cannot be trusted."""
        site = cls.read(path)
        if site.warning:
            logger.warning("%s", site.warning)
        return site

    @classmethod
    def read(cls, path: str | Path) -> Site:
        """Reads only the manifest. A caller that uses the map must pass `warning` on."""
        return cls(Path(path), read_manifest(Path(path)))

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

    # Each imports on use: a site without a camera never loads ONNX Runtime.

    def recognizer(self, settings: RecognizerSettings | None = None) -> Recognizer:
        from roomfix.site.vision import load_recognizer

        return load_recognizer(self, settings)

    def localizer(self, settings: LocalizerSettings | None = None) -> Localizer:
        from roomfix.fusion.localizer import Localizer
        from roomfix.site.maps import load_maps

        return Localizer(load_maps(self, settings.walls if settings else ()), settings)
