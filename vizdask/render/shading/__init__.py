"""Light, streaks, contour lines and differences, in image space."""
