"""The released manual shows `Ground` here. It is defined in `maps.ground`."""

from roomfix.maps.ground import SurveyTrajectory as Ground

__all__ = ["Ground"]
