"""An output folder: where things are in it, whose they are, and its lock and log."""
