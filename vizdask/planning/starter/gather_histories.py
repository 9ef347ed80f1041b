"""Finding the histories that a solver has written, or is set to write."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from vizdask.errors import InputError
from vizdask.planning.starter.facts import History, HistoryKind
from vizdask.sources.openfoam.setup.dictionaries import FunctionObject
from vizdask.sources.tables import history_columns, history_files, read_history

_MOST_OBJECTS = 100
_MOST_BYTES_CHECKED = 4 * 2**20
_MOST_RUNS = 200  # an object with more folders writes one for each step, and is no history
_KINDS: dict[str, HistoryKind] = {
    "forceCoeffs": "coefficients",
    "forces": "forces",
    "solverInfo": "residuals",
    "residuals": "residuals",
}


def find_histories(case: Path, functions: Sequence[FunctionObject]) -> list[History]:
    """In the order of the function objects. Others, as of `postProcess`, come last."""
    root, types = case / "postProcessing", {each.name: each.type for each in functions}
    folders = sorted(folder.name for folder in islice(root.glob("*/"), _MOST_OBJECTS))
    found = []
    for name in dict.fromkeys([*types, *folders]):
        if columns := _columns(case, name):
            found.append(History(name, _kind(name, types.get(name, ""), columns), columns))
        elif types.get(name) in _KINDS:
            found.append(History(name, _KINDS[types[name]], ()))
    return found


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
    is_named = _KINDS.get(type_name or name) == "residuals"
    return "residuals" if is_named or any(c.endswith("_initial") for c in columns) else "other"
