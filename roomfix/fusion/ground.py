"""The name under which the manual of 0.1.0 shows `SurveyTrajectory`."""

from roomfix.maps.trajectory import SurveyTrajectory as Ground

__all__ = ["Ground"]
