"""The released manual shows `ViewModel` here. It is defined in `maps.maps`."""

from roomfix.maps.maps import ViewModel

__all__ = ["ViewModel"]
