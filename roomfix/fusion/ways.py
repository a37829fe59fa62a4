"""The name under which the manual of 0.1.0 shows `PathPriorMap`."""

from roomfix.maps.trajectory import PathPriorMap as Ways

__all__ = ["Ways"]
