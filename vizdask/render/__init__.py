"""From polygons and their values to pictures."""
