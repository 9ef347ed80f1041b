"""OpenFOAM's files: dictionaries, macros and lists of numbers."""
