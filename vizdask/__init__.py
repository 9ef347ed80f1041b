"""Movies of transient CFD results, rendered by Dask on Slurm or on one machine.

The names in `__all__` are the public interface. Every module inside the package is private.
"""

from typing import TYPE_CHECKING, Any

from vizdask.errors import InputError, VizdaskError

if TYPE_CHECKING:
    from vizdask.api import Result, cluster, plan, run

__version__ = "0.1.0"
__all__ = ["InputError", "Result", "VizdaskError", "cluster", "plan", "run"]


def __getattr__(name: str) -> Any:
    """Imports late, so that `vizdask --help` and task processes start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'vizdask' has no attribute '{name}'")
    from vizdask import api

    return getattr(api, name)
