"""Pose and room over time, from whichever sensors there are."""
