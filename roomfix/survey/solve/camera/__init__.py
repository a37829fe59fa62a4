"""What the camera adds to a solved path: the places that it saw twice."""
