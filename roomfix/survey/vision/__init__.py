"""The camera's part of a survey: from photos and drives to a network, rooms and places."""

from roomfix.survey.vision.build import VisionSurvey, survey_vision

__all__ = ["VisionSurvey", "survey_vision"]
