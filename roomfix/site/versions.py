"""The version of a site from before its last change, kept in a hidden folder beside it.

`.SITE-versions/N/` holds what a change overwrote, laid out as it was: `SITE/` and the reports beside it.
A version is added before the change and older ones are removed after it, so a killed writer loses none.
"""

from pathlib import Path

from roomfix.site.manifest import MANIFEST_FILE


def previous_version(target: Path) -> Path | None:
    """The newest kept version that differs from the site, or the newest of all if none does."""
    versions, current = _versions(target), _manifest_text(target)
    differing = [version for version in versions if _manifest_text(version / target.name) != current]
    return next(reversed(differing or versions), None)


def add_version(target: Path, version: Path) -> None:
    """Moves the complete folder `version` among the kept ones, as the newest."""
    number = 1 + max((int(kept.name) for kept in _versions(target)), default=0)
    _folder(target).mkdir(exist_ok=True)
    version.rename(_folder(target) / str(number))


def outdated_versions(target: Path) -> list[Path]:
    previous = previous_version(target)
    return [version for version in _versions(target) if version != previous]


def _folder(target: Path) -> Path:
    return target.with_name(f".{target.name}-versions")


def _versions(target: Path) -> list[Path]:
    """Oldest first."""
    numbered = [path for path in _folder(target).glob("*") if path.name.isdecimal()]
    return sorted(numbered, key=lambda path: int(path.name))


def _manifest_text(site: Path) -> bytes | None:
    """It holds every other file's checksum, so it stands for the whole site."""
    return (site / MANIFEST_FILE).read_bytes() if (site / MANIFEST_FILE).is_file() else None
