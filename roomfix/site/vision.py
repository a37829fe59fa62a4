"""Loads a site's Recognizer, and tells whether two sites would give the same result for a frame."""

from __future__ import annotations

import json
from importlib.metadata import version

from roomfix.core.errors import SiteError
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.site.folder import MANIFEST_FILE, SiteFolder, checksum
from roomfix.site.parts import is_file_of
from roomfix.vision.encoder import Network
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.places import PlaceIndex
from roomfix.vision.recognizer import Recognizer
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import Tails

_DIGITS = 16


def has_recognizer(site: SiteFolder) -> bool:
    return site.has(Network)


def recognizer_files(site: SiteFolder) -> list[str]:
    """Those that `load_recognizer` reads."""
    kinds = (Network, RoomModel, PlaceIndex, Tails, LandmarkMap)
    return [name for name in site.manifest.files if any(is_file_of(kind, name) for kind in kinds)]


def load_recognizer(site: SiteFolder, settings: RecognizerSettings | None = None) -> Recognizer:
    network = site.part(Network)
    if network is None:
        raise SiteError(f"{site.path} was surveyed without a camera, so it cannot recognize pictures")
    room_model = site.part(RoomModel)
    if room_model and room_model.room_count != len(site.rooms):
        raise SiteError(
            f"{site.path / MANIFEST_FILE} lists {len(site.rooms)} rooms, but {room_model.room_count} were "
            "surveyed: rooms may be renamed there, but none added or removed"
        )
    return Recognizer(
        network,
        site.rooms,
        room_model,
        site.part(PlaceIndex),
        settings,
        site.part(Tails),
        site.part(LandmarkMap),
    )


def fingerprint(site: SiteFolder) -> str:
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
