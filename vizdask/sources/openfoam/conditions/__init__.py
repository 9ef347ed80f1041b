"""Values on boundaries, which files often leave for the reader to work out."""
