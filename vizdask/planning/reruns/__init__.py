"""What earlier runs have left: which of it is done, and which must be kept."""
