"""Finding the histories that a solver has written, or is set to write."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vizdask.errors import InputError
from vizdask.planning.starter.facts import AXES, PROBE, Facts, History, HistoryKind
from vizdask.planning.starter.outlook import Log
from vizdask.sources.tables import history_columns, history_files, read_history

_MOST_OBJECTS = 100
_MOST_PROBES = 10  # that one plot tells apart
_MOST_BYTES_CHECKED = 4 * 2**20
_MOST_RUNS = 200  # an object with more folders writes one for each step, and is no history
_KINDS: dict[str, HistoryKind] = {
    "forceCoeffs": "coefficients",
    "forces": "forces",
    "solverInfo": "residuals",
    "residuals": "residuals",
}


def find_histories(case: Path, facts: Facts, promised: Mapping[str, Log]) -> list[History]:
    """In the order of the function objects. Others, as of `postProcess`, come last."""
    functions = facts.settings.functions if facts.settings else ()
    root, types = case / "postProcessing", {each.name: each.type for each in functions}
    folders = sorted(folder.name for folder in islice(root.glob("*/"), _MOST_OBJECTS))
    found = []
    types |= {name: log.type for name, log in promised.items()}
    for name in dict.fromkeys([*types, *folders]):
        foreseen = _foreseen(promised[name], facts) if name in promised else []
        if columns := foreseen or _columns(case, name):
            found.append(History(name, _kind(name, types.get(name, ""), columns), columns))
        elif types.get(name) in _KINDS:
            found.append(History(name, _KINDS[types[name]], ()))
    return found


def _foreseen(log: Log, facts: Facts) -> list[str]:
    """Enough of its columns to choose among them as among those of a written one."""
    if log.type != "probes":
        known = {"forceCoeffs": ["Cd", "Cl"], "forces": ["force_total_x"]}
        return known.get(log.type, ["p_initial"])
    return [
        f"{field}_{number}{ending}"
        for field in log.fields
        for number in range(log.probes)
        for ending in ([f"_{axis}" for axis in AXES] if facts.has(field, 3) else [""])
    ]


def _columns(case: Path, name: str) -> list[str]:
    with suppress(InputError, OSError):
        runs = list(islice((case / "postProcessing" / name).glob("*/"), _MOST_RUNS + 1))
        files = islice(runs[0].iterdir(), _MOST_OBJECTS) if 0 < len(runs) <= _MOST_RUNS else ()
        if any(file.suffix in ("", ".dat") and file.is_file() for file in files):
            return _with_values(history_files(name, case, case))
    return []


def _with_values(files: Sequence[Path]) -> list[str]:
    """A young history may have columns that hold only N/A so far."""
    columns = history_columns(files)
    if len(columns) * sum(file.stat().st_size for file in files) > _MOST_BYTES_CHECKED:
        return columns
    filled = []
    for column in columns:
        with suppress(InputError):
            read_history(files, column)
            filled.append(column)
    return filled


def _kind(name: str, type_name: str, columns: Sequence[str]) -> HistoryKind:
    if "Cd" in columns:
        return "coefficients"
    if "force_total_x" in columns:
        return "forces"
    probes = [PROBE.fullmatch(column) for column in columns]
    if (type_name or name).startswith("probes") and all(probes):
        return "probes" if len({m[2] for m in probes if m}) <= _MOST_PROBES else "other"
    is_named = _KINDS.get(type_name or name) == "residuals"
    return "residuals" if is_named or any(c.endswith("_initial") for c in columns) else "other"
