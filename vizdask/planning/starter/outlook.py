"""What an OpenFOAM case's dictionaries promise that its solver will write.

A wrong promise would fail the run that follows the solver, so whatever is in doubt is left out.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vizdask.sources.openfoam.control import CONTROL
from vizdask.sources.openfoam.setup.dictionaries import (
    RESULTS,
    FunctionObject,
    inside,
    positive,
    read_dictionary,
)
from vizdask.sources.openfoam.syntax.scopes import Dictionary, fits

# The fields of each model besides nut. Tutorials bring those of other models along.
_MODELS = {
    "(|RNG|buoyant)[kK]Epsilon|realizableKE|LaunderSharmaKE": ("k", "epsilon"),
    "kOmega(SST(I?D?DES|SAS)?)?": ("k", "omega"),
    "SpalartAllmaras(I?D?DES)?": ("nuTilda",),
    "kEqn|dynamicKEqn": ("k",),
    "Smagorinsky|WALE": (),
}
_TURBULENCE = {"k", "epsilon", "omega", "nuTilda", "nut", "alphat"}
OF_THE_MESHER = {"cellLevel", "pointLevel", "nSurfaceLayers", "thickness", "thicknessFraction"}
_ALWAYS_WRITTEN = {"U", "p", "p_rgh", "alpha.water"}
_BY_TIME = ("runTime", "adjustable", "adjustableRunTime")
_AT_STEPS = ("writeTime", "outputTime")
# Keys that change neither whether a function object writes, nor under which names.
_HARMLESS = {"type", "name", "libs", "functionObjectLibs", "log", "patches", "writePrecision"}
_INTERVALS = {"writeInterval", "executeInterval", "outputInterval", "timeInterval"}
_OF_FORCES = {"p", "U", "rho", "rhoInf", "pRef", "porosity", "writeFields", "binData", "CofR"}
_OF_FORCES |= {"origin", "e1", "e2", "e3", "rotation", "coordinateSystem", *_INTERVALS}
_OF_FORCES |= {"liftDir", "dragDir", "pitchAxis", "magUInf", "lRef", "Aref"}
_LOGGERS = {
    "forceCoeffs": _OF_FORCES,
    "forces": _OF_FORCES,
    "solverInfo": {"fields", "writeResidualFields", *_INTERVALS},
    "probes": {"fields", "probeLocations", "interpolationScheme", "fixedLocations", *_INTERVALS},
}
# Keys that are harmless with these values.
_USUAL: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("enabled", "writeToFile", "writeFields"), ("yes", "true", "on")),
    **dict.fromkeys(("writeControl", "executeControl"), ("timeStep", *_AT_STEPS, *_BY_TIME)),
    **dict.fromkeys(_INTERVALS, ("1",)),
    "timeStart": ("0",),
    "field": ("U",),
}


class Log(NamedTuple):
    """A history that will be written."""

    type: str
    fields: list[str]  # that it probes, of those that will be there
    probes: int


class Outlook(NamedTuple):
    fields: set[str]  # of the start conditions
    unused: set[str]  # which the solver will not write. It may or may not write the rest
    results: set[str]  # further fields, which function objects write at each step
    logs: dict[str, Log]
    steps: float | None


def read_outlook(
    case: Path, fields: Collection[str], functions: Iterable[FunctionObject]
) -> Outlook:
    control = read_dictionary(case, CONTROL)[0]
    used, unused = _ALWAYS_WRITTEN & {*fields}, OF_THE_MESHER
    if (turbulence := _turbulence(case)) is not None:
        used, unused = used | (turbulence & {*fields}), unused | (_TURBULENCE - turbulence)
    if "T" in fields and (case / "constant/thermophysicalProperties").exists():
        used.add("T")
    pressure = "p_rgh" if "p_rgh" in used else "p"
    is_solved_for = pressure in used and "Central" not in control.word("application")
    logs, results = {}, set()
    has_model = turbulence is not None and control.word("application") != "icoFoam"
    for name, kind, entries in _certain(functions):
        if kind in RESULTS and has_model and {"U", "p"} <= used and _writes_each_step(entries):
            results.add(kind)
        named = _items(entries, "fields") if "fields" in entries else ["p", "U"]
        own = [f for f in sorted(used) if any(fits(n, f) for n in named if isinstance(n, str))]
        # solverInfo logs nothing of a field that has no equation of its own.
        if kind in _LOGGERS and (kind != "solverInfo" or (is_solved_for and pressure in own)):
            logs[name] = Log(kind, own, len(_items(entries, "probeLocations")))
    return Outlook(used | results, unused, results, logs, _count_steps(control))


def _writes_each_step(entries: Dictionary) -> bool:
    """It has no entries if it is the installation's own."""
    return not entries or (
        entries.word("writeControl") in _AT_STEPS and entries.word("executeControl") not in _BY_TIME
    )


def _turbulence(case: Path) -> set[str] | None:
    """The fields of the model, if it is known."""
    properties = read_dictionary(case, "constant/turbulenceProperties")[0]
    properties = properties or read_dictionary(case, "constant/momentumTransport")[0]
    if (kind := properties.word("simulationType")) == "laminar":
        return set()
    entries = inside(properties, kind)
    model = entries.word(f"{kind}Model") or entries.word("model")
    is_hot = (case / "constant/thermophysicalProperties").exists()
    known = (own for pattern, own in _MODELS.items() if re.fullmatch(pattern, model))
    return next(({"nut", *["alphat"] * is_hot, *own} for own in known), None)


def _certain(functions: Iterable[FunctionObject]) -> Iterator[tuple[str, str, Dictionary]]:
    """Those that work from the solver's first step to its last, and write what is usual."""
    for function in functions:
        if (entries := function.entries) is not None:
            harmless = {*_HARMLESS, *_LOGGERS.get(function.type, ())}
            if all(key in harmless or entries.word(key) in _USUAL.get(key, ()) for key in entries):
                yield function.name, function.type, entries


def _items(entries: Dictionary, key: str) -> list[object]:
    return next((item for item in entries.get(key, ()) if isinstance(item, list)), [])


def _count_steps(control: Dictionary) -> float | None:
    end, interval, delta = (positive(control, k) for k in ("endTime", "writeInterval", "deltaT"))
    unit = {"timeStep": delta, **dict.fromkeys(_BY_TIME, 1.0)}.get(control.word("writeControl"))
    return end / (interval * unit) if end and interval and unit else None
