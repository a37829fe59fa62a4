"""What Nav2 needs in AMCL's place: the transform, the map, start poses and goals."""
