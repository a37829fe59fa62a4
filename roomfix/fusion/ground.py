"""Keeps `Ground` importable, as the manual of 0.1.0 shows it. It is `maps.trajectory.SurveyTrajectory`."""

from roomfix.maps.trajectory import SurveyTrajectory as Ground

__all__ = ["Ground"]
