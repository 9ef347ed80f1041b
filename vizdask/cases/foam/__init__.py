"""OpenFOAM results."""
