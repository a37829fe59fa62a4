"""What the camera adds to a solved path: places seen twice, and the direction of the walls."""
