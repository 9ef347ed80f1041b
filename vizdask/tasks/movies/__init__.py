"""What all movies share, whoever draws their frames: keys, ranges, segments and joining."""
