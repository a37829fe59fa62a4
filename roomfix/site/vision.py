"""Puts a site's camera parts together."""

from roomfix.core.errors import SiteError
from roomfix.core.settings.recognizer import RecognizerSettings
from roomfix.site.site import Site
from roomfix.vision.encoder import Network
from roomfix.vision.places import PlaceIndex
from roomfix.vision.recognizer import Recognizer
from roomfix.vision.rooms import RoomModel


def has_recognizer(site: Site) -> bool:
    return site.has(Network)


def load_recognizer(site: Site, settings: RecognizerSettings | None = None) -> Recognizer:
    network = site.part(Network)
    if network is None:
        raise SiteError(f"{site.path} was surveyed without a camera, so it cannot recognize pictures")
    return Recognizer(network, site.rooms, site.part(RoomModel), site.part(PlaceIndex), settings)
