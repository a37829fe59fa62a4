"""Rooms and places from a camera."""
