"""Fluent's case and data files, classic and HDF5."""
