"""State estimation: the room and the pose over time, from the available sensors. Start at `localizer`."""
