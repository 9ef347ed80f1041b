"""What an OpenFOAM case's dictionaries promise that its solver will write.

A wrong promise would fail the run that follows the solver, so whatever is in doubt is left out.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vizdask.sources.openfoam.control import CONTROL
from vizdask.sources.openfoam.setup.dictionaries import inside, positive, read_dictionary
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
_OF_THE_MESHER = {"cellLevel", "pointLevel", "nSurfaceLayers", "thickness", "thicknessFraction"}
_ALWAYS_WRITTEN = {"U", "p", "p_rgh", "alpha.water"}
_LOGGERS = ("forceCoeffs", "forces", "solverInfo", "probes")
# Function objects that write a field of their type's name: its components, and its units.
RESULTS = {"Q": (1, "1/s²"), "vorticity": (3, "1/s"), "yPlus": (1, ""), "wallShearStress": (3, "")}
_HARMLESS = {"type", "libs", "log", "enabled", "patches", "writeControl", "executeControl"}
_DEFAULTS: dict[str, tuple[str, ...]] = {"field": ("U",), "writeFields": ("yes", "true", "on")}
_DEFAULTS |= dict.fromkeys(("writeInterval", "executeInterval"), ("1",))
_STOCK = ("solverInfo", *RESULTS)  # the installation's templates that need no arguments
_CONDITIONS = ("region", "timeStart", "timeEnd", "controlMode")
_BY_TIME = ("runTime", "adjustable", "adjustableRunTime")
_AT_STEPS = ("writeTime", "outputTime")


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


def read_outlook(case: Path, fields: Collection[str]) -> Outlook:
    control = read_dictionary(case, CONTROL)[0]
    used, unused = _ALWAYS_WRITTEN & {*fields}, _OF_THE_MESHER
    if (turbulence := _turbulence(case)) is not None:
        used, unused = used | (turbulence & {*fields}), unused | (_TURBULENCE - turbulence)
    if "T" in fields and (case / "constant/thermophysicalProperties").exists():
        used.add("T")
    pressure = "p_rgh" if "p_rgh" in used else "p"
    is_solved_for = pressure in used and "Central" not in control.word("application")
    logs, results = {}, set()
    has_model = turbulence is not None and control.word("application") != "icoFoam"
    for name, kind, entries in _certain_functions(case):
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
        entries.word("writeControl") in _AT_STEPS
        and entries.word("executeControl") not in _BY_TIME
        and all(key in _HARMLESS or entries.word(key) in _DEFAULTS.get(key, ()) for key in entries)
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


def _certain_functions(case: Path) -> Iterator[tuple[str, str, Dictionary]]:
    """Those that work from the solver's first step to its last."""
    for name, kind, entries in _functions(case):
        is_template = bool(entries.gap and entries.gap.reason.startswith("#includeEtc"))
        controls = {
            entries.word(key) for key in ("writeControl", "executeControl") if key in entries
        }
        if (
            (is_template or not entries.gap)
            and not any(key in entries and entries.word(key) != "0" for key in _CONDITIONS)
            and ("enabled" not in entries or entries.word("enabled") in ("true", "yes", "on"))
            and controls <= {"timeStep", *_AT_STEPS, *_BY_TIME}
        ):
            by_name = next(filter(name.startswith, _LOGGERS), "") * is_template
            yield name, kind or by_name, entries


def _functions(case: Path) -> Iterator[tuple[str, str, Dictionary]]:
    """With their types. Arguments would change a template's name and work, and are not read."""
    (control, included), (listed, more) = (
        read_dictionary(case, CONTROL),
        read_dictionary(case, "system/functions"),
    )
    for name, entries in {**inside(control, "functions"), **listed}.items():
        if isinstance(entries, Dictionary):
            yield name, entries.word("type"), entries
    text = ""
    for file in (CONTROL, "system/functions"):
        with suppress(OSError):
            text += (case / file).read_text(errors="replace") if included or more else ""
    plain = re.findall(r"(?m)^\s*#includeFunc\s+([\w.]+)\s*(?:$|//)", text) * ("#if" not in text)
    for name in (name for name in included + more if name in plain):
        if (case / "system" / name).exists():
            entries = read_dictionary(case, f"system/{name}")[0]
            yield name, entries.word("type"), entries
        elif name in _STOCK:
            yield name, name, Dictionary()


def _items(entries: Dictionary, key: str) -> list[object]:
    return next((item for item in entries.get(key, ()) if isinstance(item, list)), [])


def _count_steps(control: Dictionary) -> float | None:
    end, interval, delta = (positive(control, k) for k in ("endTime", "writeInterval", "deltaT"))
    unit = {"timeStep": delta, **dict.fromkeys(_BY_TIME, 1.0)}.get(control.word("writeControl"))
    return end / (interval * unit) if end and interval and unit else None
