"""The released manual shows `Ways` here. It is defined in `maps.ways`."""

from roomfix.maps.ways import Ways

__all__ = ["Ways"]
