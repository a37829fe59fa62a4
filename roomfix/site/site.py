"""An opened site, and the objects that run on it."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from roomfix.site.folder import SiteFolder, read_manifest

if TYPE_CHECKING:
    from roomfix.core.settings.localizer import LocalizerSettings
    from roomfix.core.settings.recognizer import RecognizerSettings
    from roomfix.fusion.localizer import Localizer
    from roomfix.vision.recognizer import Recognizer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Site(SiteFolder):
    @classmethod
    def open(cls, path: str | Path) -> Site:
        """Opens a site for use, and logs a warning if its map cannot be trusted."""
        site = cls.read(path)
        site.check_manifest()
        if site.warning:
            logger.warning("%s", site.warning)
        return site

    @classmethod
    def read(cls, path: str | Path) -> Site:
        """Reads only the manifest. To use the map, call `check_manifest` and pass `warning` on."""
        return cls(Path(path), read_manifest(Path(path)))

    # Each imports on use: a site without a camera never loads ONNX Runtime.

    def recognizer(self, settings: RecognizerSettings | None = None) -> Recognizer:
        from roomfix.site.vision import load_recognizer

        return load_recognizer(self, settings)

    def localizer(self, settings: LocalizerSettings | None = None) -> Localizer:
        from roomfix.fusion.localizer import Localizer
        from roomfix.site.maps import load_maps

        return Localizer(load_maps(self, settings.walls if settings else ()), settings)
