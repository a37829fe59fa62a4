"""Puts a site's camera parts together."""

from roomfix.core.errors import SiteError
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.site.manifest import MANIFEST_FILE
from roomfix.site.parts import is_file_of
from roomfix.site.site import Site
from roomfix.vision.encoder import Network
from roomfix.vision.landmarks import LandmarkMap
from roomfix.vision.places import PlaceIndex
from roomfix.vision.recognizer import Recognizer
from roomfix.vision.rooms import RoomModel
from roomfix.vision.tails import Tails


def has_recognizer(site: Site) -> bool:
    return site.has(Network)


def recognizer_files(site: Site) -> list[str]:
    """Those that `load_recognizer` reads."""
    kinds = (Network, RoomModel, PlaceIndex, Tails, LandmarkMap)
    return [name for name in site.manifest.files if any(is_file_of(kind, name) for kind in kinds)]


def load_recognizer(site: Site, settings: RecognizerSettings | None = None) -> Recognizer:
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
