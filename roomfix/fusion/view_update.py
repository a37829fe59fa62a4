"""The released manual shows `ViewModel` here. It is defined in `maps.places`."""

from roomfix.maps.places import ViewModel

__all__ = ["ViewModel"]
