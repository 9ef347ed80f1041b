"""PLOT3D: a grid file, and beside it files for the solution and for functions."""
