"""Readings, results, geometry, settings and errors that every other layer shares."""
