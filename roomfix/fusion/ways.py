"""Keeps `Ways` importable, as the manual of 0.1.0 shows it. It is `maps.trajectory.PathPriorMap`."""

from roomfix.maps.trajectory import PathPriorMap as Ways

__all__ = ["Ways"]
