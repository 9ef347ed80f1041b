"""The functions that installed packages add to formulas.

An operation's name holds its package's version, so every key that covers a formula covers that.
"""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask._util.plugins import FUNCTIONS, Plugin, as_planned, find_plugin, names_in
from vizdask.errors import PluginError

_PREFIX = "installed "
_SIZES = (1, 3, 6, 9)


def is_installed(operation: str) -> bool:
    return operation.startswith(_PREFIX)


def installed_names() -> list[str]:
    return names_in(FUNCTIONS)


def installed_operation(name: str, arguments: int) -> str | None:
    """None if no package has this function. Raises `PluginError` if it cannot be used."""
    if not (plugin := find_plugin(FUNCTIONS, name)):
        return None
    if not arguments:
        raise PluginError(f"{plugin} is given no argument. Give it a field.")
    operation = f"{_PREFIX}{name} {plugin.version} {plugin.package}"
    function = _loaded(operation)[1]
    try:
        signature = inspect.signature(function)
    except ValueError:  # as of a compiled one: the call will tell
        return operation
    try:
        signature.bind(*range(arguments))
    except TypeError as error:
        raise PluginError(f"{plugin} takes {signature}: {error}.") from None
    return operation


def apply_installed(operation: str, values: list[Array]) -> Array:
    plugin, function = _loaded(operation)
    (count,) = np.broadcast_shapes(*(value.shape[:1] for value in values))
    whole = (np.broadcast_to(value, (count, value.shape[1])) for value in values)  # and read-only
    try:
        result = function(*(each[:, 0] if each.shape[1] == 1 else each for each in whole))
        result = np.asarray(result, np.float64)
    except MemoryError:
        raise
    except Exception as error:
        raise PluginError(f"{plugin} failed: {error!r}.") from error
    if result.shape not in [(count,), *((count, size) for size in _SIZES)]:
        raise PluginError(
            f"{plugin} gave the shape {result.shape} for {count} sample(s). It must give a row for "
            "each: one number, or 3, 6 or 9."
        )
    return result if result.ndim == 2 else result[:, None]


@cache
def _loaded(operation: str) -> tuple[Plugin, Callable[..., Any]]:
    name, version, package = operation.removeprefix(_PREFIX).split(" ", 2)
    plugin = as_planned(FUNCTIONS, name, package, version)
    if not callable(function := plugin.load()):
        raise PluginError(f"{plugin} cannot be called. Correct its entry point.")
    return plugin, function
