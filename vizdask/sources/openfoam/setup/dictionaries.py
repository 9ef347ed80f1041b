"""What the dictionaries in `system/` and `constant/` say of the flow."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import InputError
from vizdask.sources.openfoam.control import CONTROL
from vizdask.sources.openfoam.logs import has_ended
from vizdask.sources.openfoam.syntax.entries import EntryReader
from vizdask.sources.openfoam.syntax.files import File, open_foam
from vizdask.sources.openfoam.syntax.scopes import Dictionary

_MOST_BYTES = 2**20
_UNIVERSAL_GAS_CONSTANT = 8314.47  # per kilomole
# Templates that only an installation has, by how their names begin.
_TEMPLATES = ("forceCoeffs", "forces", "solverInfo", "residuals", "probes")
# Function objects that write a field of their type's name: its components, and its units.
RESULTS = {"Q": (1, "1/s²"), "vorticity": (3, "1/s"), "yPlus": (1, ""), "wallShearStress": (3, "")}
_STOCK = ("solverInfo", *RESULTS)  # they need no arguments


@dataclass(frozen=True)
class FunctionObject:
    name: str
    type: str
    patches: tuple[str, ...]  # names, groups and quoted patterns
    speed: float | None
    density: float | None
    drag: Array | None
    lift: Array | None
    entries: Dictionary | None  # empty for a stock template; None unless all of them are known


@dataclass(frozen=True)
class Settings:
    functions: tuple[FunctionObject, ...] = ()
    is_steady: bool = False
    has_ended: bool = False  # by the solver's log
    gravity: Array | None = None
    gas_constant: float | None = None  # of a perfect gas
    density: float | None = None  # if it is constant


def read_settings(case: Path) -> Settings:
    """What cannot be read, or only the solver could work out, is left out."""
    control, included = read_dictionary(case, CONTROL)
    listed, more = read_dictionary(case, "system/functions")  # openfoam.org's place for them
    own = {**inside(control, "functions"), **listed}.items()
    functions = {name: _function(name, e) for name, e in own if isinstance(e, Dictionary)}
    functions |= {name: _included(case, name, plain) for name, plain in (included | more).items()}
    gravity = _numbers(read_dictionary(case, "constant/g")[0], "value", 3)
    thermo = read_dictionary(case, "constant/thermophysicalProperties")[0]
    thermo = thermo or read_dictionary(case, "constant/physicalProperties")[0]
    state = inside(thermo, "thermoType").word("equationOfState")
    weight = positive(inside(thermo, "mixture", "specie"), "molWeight")
    density = positive(inside(thermo, "mixture", "equationOfState"), "rho")
    return Settings(
        functions=tuple(filter(None, functions.values())),
        is_steady="steadyState" in time_scheme(case),
        has_ended=has_ended(case / f"log.{control.word('application')}"),
        gravity=gravity if gravity is not None and gravity.any() else None,
        gas_constant=_UNIVERSAL_GAS_CONSTANT / weight if weight and state == "perfectGas" else None,
        density=density if state == "rhoConst" else None,
    )


def time_scheme(case: Path) -> list[str]:
    """The words of the default for time derivatives, such as `bounded Euler`."""
    scheme = inside(read_dictionary(case, "system/fvSchemes")[0], "ddtSchemes").get("default", [])
    return [word for word in scheme if isinstance(word, str)]


def read_dictionary(case: Path, name: str) -> tuple[Dictionary, dict[str, bool]]:
    """Its entries, and the `EntryReader.functions`."""
    with suppress(InputError, OSError):
        if (path := case / name).is_file() and path.stat().st_size <= _MOST_BYTES:
            with (
                open_foam(File(path, case), header={}) as parser,
                EntryReader(parser, case) as reader,
            ):
                return reader.read(), reader.functions
    return Dictionary(), {}


def _included(case: Path, name: str, is_plain: bool) -> FunctionObject | None:
    """Arguments would change a template's name and work, and are not read."""
    if is_plain and name in _STOCK and not (case / "system" / name).exists():
        return FunctionObject(name, name, (), None, None, None, None, Dictionary())
    return _function(name, read_dictionary(case, f"system/{name}")[0], is_plain)


def _function(name: str, entries: Dictionary, is_plain: bool = True) -> FunctionObject | None:
    kind = entries.word("type") or next(filter(name.startswith, _TEMPLATES), "")
    if not kind or entries.word("enabled") in ("false", "no", "off"):
        return None
    is_template = entries.gap and entries.gap.reason.startswith("#includeEtc")
    is_known = is_template or (entries.word("type") and not entries.gap)
    lists = [item for item in entries.get("patches", []) if isinstance(item, list)]
    patches = lists[0] if lists else entries.get("patches", [])
    return FunctionObject(
        name,
        kind,
        tuple(patch for patch in patches if isinstance(patch, str)),
        positive(entries, "magUInf"),
        positive(entries, "rhoInf"),
        _direction(entries, "dragDir"),
        _direction(entries, "liftDir"),
        entries if is_plain and is_known else None,
    )


def inside(entries: Dictionary, *keys: str) -> Dictionary:
    found: Any = entries
    for key in keys:
        if not isinstance(found := found.get(key), Dictionary):
            return Dictionary()
    return found  # type: ignore[no-any-return]


def _numbers(entries: Dictionary, key: str, count: int) -> Array | None:
    with suppress(KeyError, TypeError, ValueError):
        numbers = np.array(entries[key], np.float64).reshape(count)
        return numbers if np.isfinite(numbers).all() else None
    return None


def positive(entries: Dictionary, key: str) -> float | None:
    number = _numbers(entries, key, 1)
    return float(number[0]) if number is not None and number[0] > 0 else None


def _direction(entries: Dictionary, key: str) -> Array | None:
    vector = _numbers(entries, key, 3)
    return vector / math.hypot(*vector) if vector is not None and vector.any() else None
