"""A laser head's calibration on disk: a folder in a site's format, with that one part."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomfix.core.errors import InputError, OverwriteError, SettingsError, SiteError
from roomfix.core.settings.laser import HEADS, LaserSettings, RangerSettings
from roomfix.laser.calibration import LaserCalibration
from roomfix.site.atomic import locked
from roomfix.site.folder import MANIFEST_FILE
from roomfix.site.site import Site
from roomfix.site.writer import site_to_replace, write_site

if TYPE_CHECKING:
    from roomfix.laser.ranger import Ranger

REPORT_FILE = "report.html"


def is_calibration(site: Site) -> bool:
    return site.has(LaserCalibration)


def check_is_site(site: Site) -> None:
    if is_calibration(site):
        raise InputError(f"{site.path} is no site but a laser calibration: see {site.path / REPORT_FILE}")


def check_target_kind(path: Path, calibration: bool, replace: bool) -> None:
    """Refuses a folder that is no site and, unless asked, a site in place of a calibration or the reverse."""
    existing = site_to_replace(path)
    if existing and not replace and is_calibration(existing) != calibration:
        held = "no laser calibration but a site" if calibration else "a laser calibration"
        raise OverwriteError(
            f"{path} holds {held}, which would be lost: name a new folder, or give --replace to overwrite it"
        )


def write_calibration(
    path: Path, calibration: LaserCalibration, made: Mapping[str, Any], report: str, replace: bool = False
) -> None:
    with locked(path):
        check_target_kind(path, calibration=True, replace=replace)
        write_site(path, (), (), [calibration], made, {REPORT_FILE: report.encode()})


def read_calibration(path: str | Path) -> LaserCalibration:
    path = Path(path)
    calibration = Site.open(path).part(LaserCalibration) if (path / MANIFEST_FILE).is_file() else None
    if calibration is None:
        raise SiteError(f"{path} is no laser calibration: make one with `roomfix calibrate laser`")
    return calibration


def calibration_folders(settings: LaserSettings, site: Site | None) -> dict[str, Path]:
    """By head. A calibration may stand in for the site, on a robot that has nothing but laser heads."""
    folders = {head: Path(getattr(settings, head)).expanduser() for head in HEADS if getattr(settings, head)}
    if site and is_calibration(site):
        folders = {HEADS[0]: site.path, **folders}
    if settings.room_size and len(folders) < 2:
        raise SettingsError("room_size needs two heads: give both laser and laser2")
    return folders


def open_ranger(folder: Path, head: str, lasers: LaserSettings, settings: RangerSettings | None) -> Ranger:
    from roomfix.laser.ranger import Ranger

    return Ranger(read_calibration(folder), settings, head, lasers.mount_of(head))
