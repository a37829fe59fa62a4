"""What Nav2 needs from a site: a map of each floor, and a goal in each room."""
