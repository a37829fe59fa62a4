"""Keeps `ViewModel` importable from here, as the manual of 0.1.0 shows it. It is defined in `maps.maps`."""

from roomfix.maps.maps import ViewModel

__all__ = ["ViewModel"]
