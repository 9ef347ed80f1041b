"""Dask workers on a batch system or on this machine. Nothing here knows of pictures."""
