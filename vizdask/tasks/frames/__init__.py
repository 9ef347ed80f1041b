"""From stored samples to a frame's panels, for measuring and drawing."""
