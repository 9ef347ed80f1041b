"""Movies of transient CFD results, rendered by Dask on Slurm or on one machine.

The names in `__all__` are the public interface. Every module inside the package is private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from vizdask.errors import InputError, VizdaskError

if TYPE_CHECKING:
    from vizdask.api import Result, cluster, load, plan, run
    from vizdask.campaign import Campaign
    from vizdask.plugins import Reader
    from vizdask.results import Extract, Results, Snapshot

__version__ = "0.1.0"
__all__ = [
    "Campaign",
    "Extract",
    "InputError",
    "Reader",
    "Result",
    "Results",
    "Snapshot",
    "VizdaskError",
    "cluster",
    "load",
    "plan",
    "run",
]
_MODULES = {"Campaign": "campaign", "Reader": "plugins"}
_MODULES |= dict.fromkeys(["Extract", "Results", "Snapshot"], "results")


def __getattr__(name: str) -> Any:
    """Imports late, so that `vizdask --help` and task processes start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'vizdask' has no attribute '{name}'")
    return getattr(importlib.import_module(f"vizdask.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
