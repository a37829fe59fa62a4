"""Tells whether two computers' sites would make the same of a frame."""

import json
from importlib.metadata import version

from roomfix.site.folder import checksum
from roomfix.site.site import Site
from roomfix.site.vision import recognizer_files

_DIGITS = 16


def fingerprint(site: Site) -> str:
    """NAME=CHECKSUM for all that a sighting depends on. The field map, the goals and the like may differ."""
    parts = {
        "roomfix-version": version("roomfix"),
        # They stand in the manifest alone, where they may be edited.
        "room-names": checksum(json.dumps(site.rooms).encode()),
        **{name: site.manifest.files[name] for name in sorted(recognizer_files(site))},
    }
    return " ".join(f"{name}={value[:_DIGITS]}" for name, value in parts.items())


def differences(ours: str, theirs: str) -> list[str]:
    """The names of the parts in which two fingerprints differ."""
    return sorted({part.partition("=")[0] for part in set(ours.split()) ^ set(theirs.split())})
