"""The magnetic field of a building: its map and its patterns."""
