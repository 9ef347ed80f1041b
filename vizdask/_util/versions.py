"""The versions that a run's results depend on."""

import importlib.metadata
import platform
from contextlib import suppress

from vizdask import __version__
from vizdask._util.plugins import loaded_packages

_PACKAGES = ("dask", "distributed", "dask-jobqueue", "numpy", "numba", "vtk", "av", "pillow")


def installed_versions() -> dict[str, str]:
    versions = {"vizdask": __version__, "Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(importlib.metadata.PackageNotFoundError):
            versions[package] = importlib.metadata.version(package)
    return versions | loaded_packages
