"""Range, obstacles and position from one camera that watches four laser spots."""
