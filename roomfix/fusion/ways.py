"""The released manual shows `Ways` here. It is defined in `maps.path_prior`."""

from roomfix.maps.ways import PathPriorMap as Ways

__all__ = ["Ways"]
