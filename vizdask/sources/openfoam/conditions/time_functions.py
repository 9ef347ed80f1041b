"""Settings that vary with time, which OpenFOAM calls `Function1`: constants, tables and ramps."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.sources.openfoam.syntax.dimensions import powers_of
from vizdask.sources.openfoam.syntax.lists import NumberList
from vizdask.sources.openfoam.syntax.scopes import Dictionary

_RAMPS: dict[str, Callable[[float], float]] = {
    "linearRamp": lambda share: share,
    "quadraticRamp": lambda share: share**2,
    "halfCosineRamp": lambda share: (1 - math.cos(math.pi * share)) / 2,
    "quarterCosineRamp": lambda share: 1 - math.cos(math.pi / 2 * share),
    "quarterSineRamp": lambda share: math.sin(math.pi / 2 * share),
}


class NotWorkedOut(Exception):
    """Only the solver could give these values. The text is a clause that says why."""


def value_at(scope: Dictionary, key: str, time: float, width: int = 1) -> Array:
    """One row."""
    entry, settings = scope.get(key), scope.get(f"{key}Coeffs")
    if isinstance(entry, Dictionary):
        entry, settings = entry.get("type"), entry
    items = [item for item in entry or () if powers_of(item) is None]
    try:
        value = _value(items, settings if isinstance(settings, Dictionary) else scope, time)
        return np.array(value, np.float64).reshape(1, width)
    except (TypeError, ValueError, LookupError, ZeroDivisionError):
        raise NotWorkedOut(f"its '{key}' is not a constant, a table or a ramp") from None


def _value(items: list[Any], settings: Dictionary, time: float) -> Any:
    match items:
        case ["constant" | "uniform"]:
            return _plain(settings["value"])
        case ["constant" | "uniform", value]:
            return value
        case ["table", *given] if "file" not in settings or given:
            return _from_table(_plain(given or settings["values"]), settings, time)
        case [str() as name] if name in _RAMPS:
            start = float(_plain(settings.get("start", ["0"])))
            share = (time - start) / float(_plain(settings["duration"]))
            return _RAMPS[name](min(max(share, 0), 1))
    (value,) = items
    return value


def _plain(items: list[Any]) -> Any:
    """An entry's value, without the length that may precede a list."""
    if any(isinstance(item, NumberList | tuple) for item in items):
        raise ValueError
    return items[-1]


def _from_table(rows: list[Any], settings: Dictionary, time: float) -> list[float]:
    if settings.word("interpolationScheme") not in ("", "linear") or "units" in settings:
        raise ValueError
    times = np.array([row[0] for row in rows], np.float64)
    values = np.array([row[1] for row in rows], np.float64).reshape(len(rows), -1)
    if settings.word("outOfBounds") == "repeat" and times[-1] > times[0]:
        time = times[0] + (time - times[0]) % (times[-1] - times[0])
    return [float(np.interp(time, times, column)) for column in values.T]
