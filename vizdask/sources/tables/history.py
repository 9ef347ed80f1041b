"""Quantities over time: finds their files, and joins the runs that wrote them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import NotYetError, Place, suggest
from vizdask.sources.remarks import remark
from vizdask.sources.tables.delimited import read_rows
from vizdask.sources.tables.foam import foam_columns, is_foam, read_foam
from vizdask.sources.tables.last_line import sound_lines
from vizdask.sources.tables.layout import Layout
from vizdask.sources.tables.repeats import repeats
from vizdask.sources.tables.runs import oldest_first, series_of, start_of
from vizdask.sources.tables.text import check_size, opened

# A capital T is a temperature.
_TIME = re.compile(
    r"(t|(?i:((flow|physical|cur|solution|simulation)[-_ ]?)?time))(_s| ?[(\[/:].*)?"
)
_ITERATION = re.compile(r"((time|outer|inner)[-_ ]?)?(iter(ations?)?|step)", re.I)


def history_files(name: str, case: Path | None, folder: Path) -> list[Path]:
    """The files of a function object, oldest first, or else the one file of that name."""
    if case and not case.is_dir() and (case.exists() or case.suffix):
        case = case.parent
    choices: set[str] = set()
    if case:
        root = case / "postProcessing"
        if files := _object_files(root / name):
            return _in_order(files, case)
        files = _object_files((root / name).parent)
        if chosen := [path for path in files if Path(name).name in (series_of(path), path.name)]:
            return _in_order(chosen, case)
        choices = {str(Path(name).parent / series_of(path)) for path in files}
        runs = (*root.glob("*/*/"), *root.glob("*/*/*/"))
        choices |= {str(run.parent.relative_to(root)) for run in runs if start_of(run) is not None}
    for base in (case, folder) if case else (folder,):
        if (base / name).is_file():
            return [base / name]
        choices.update(path.name for path in (*base.glob("*.csv"), *base.glob("*.dat")))
    others = suggest(name, choices) if choices else "The solver has logged nothing so far."
    raise Place(case or folder).not_yet(f"There is no history '{name}'. {others}")


def history_columns(files: Sequence[Path], is_growing: bool = False) -> list[str]:
    """The numeric columns besides time, from the heads alone."""
    return list(_columns(files, is_growing))


def read_history(
    files: Sequence[Path], column: str, is_growing: bool = False
) -> tuple[Array, Array]:
    """Strictly rising times and their values. Times without a value are left out.

    `is_growing` if the solver is known to be at work.
    """
    columns = _columns(files, is_growing)
    # A column may first appear under a later header, beyond the head.
    series, name = columns.get(column, (series_of(files[-1]), column))
    own = [path for path in files if series_of(path) == series]
    check_size(own)
    folders = {path.parent for path in own}
    parts = [np.empty((0, 2))]
    for path in files:
        start = start_of(path.parent)
        if start is not None and (path in own or path.parent not in folders):
            # A row without a value, which supersedes all after the start.
            parts.append(np.array([[math.nextafter(start, math.inf), math.nan]]))
        if path in own:
            parts.append((read_foam if is_foam(path) else _read_csv)(path, name, is_growing))
    rows = np.concatenate(parts)
    times, values = rows[np.isfinite(rows[:, 0])].T
    earliest_later = np.append(np.minimum.accumulate(times[::-1])[::-1][1:], np.inf)
    kept = (times < earliest_later) & ~np.isnan(values)
    if kept.any():
        return times[kept], values[kept]
    place = Place(own[-1])
    if columns and column not in columns:
        raise place.error(f"It has no column '{column}'. {suggest(column, columns)}")
    raise place.not_yet(f"It has no values of '{column}'. A probe outside the mesh never has any.")


def _object_files(folder: Path) -> list[Path]:
    return [
        path
        for path in folder.glob("*/*")
        if start_of(path.parent) is not None and path.is_file() and is_foam(path)
        if not path.name.startswith(".") and not path.name.endswith(("~", ".bak", ".orig"))
    ]


def _in_order(files: Sequence[Path], case: Path) -> list[Path]:
    """Tells of each folder in which one log hides another, since the choice may be wrong."""
    left_out = repeats(sorted(files))
    kept = oldest_first([path for path in files if path not in left_out])
    hidden = [
        first
        for first, second in combinations(kept, 2)
        if first.parent == second.parent and series_of(first) == series_of(second)
    ]
    for paths, cause in (
        (left_out, "it only repeats some rows of the solver's log, as postProcess does"),
        (hidden, "a second solve or postProcess has written a newer log beside it"),
    ):
        for path in {path.parent: path for path in reversed(paths)}.values():
            remark(
                f"{path} is left out, since {cause}. "
                f"To draw it, write 'history: {path.relative_to(case)}'."
            )
    return kept


def _columns(files: Sequence[Path], is_growing: bool) -> dict[str, tuple[str, str]]:
    """For each column its series of files, and its name in them."""
    found = dict.fromkeys(
        (series_of(path), name)
        for path in sorted(files, key=series_of)
        for name in (foam_columns(path) if is_foam(path) else _csv_columns(path, is_growing))
    )
    counts = Counter(name for _, name in found)
    return {
        name if counts[name] == 1 else f"{series}_{name}": (series, name) for series, name in found
    }


def _clocks(layout: Layout) -> list[str]:
    """The columns that may be the time, best first."""
    # SU2's Time(sec) is the time on the wall.
    times = [name for name in layout.names if _TIME.fullmatch(name) and name != "Time(sec)"]
    iterations = [name for name in layout.names if _ITERATION.fullmatch(name)]
    return [*times[:1], *iterations] or [layout.names[min(layout.key, len(layout.names) - 1)]]


def _csv_columns(path: Path, is_growing: bool) -> list[str]:
    try:
        layout = Layout.of(path, is_growing)
    except NotYetError:
        return []
    clocks = _clocks(layout)
    return [
        name for i, name in enumerate(layout.names) if i in layout.numeric and name not in clocks
    ]


def _read_csv(path: Path, column: str, is_growing: bool) -> Array:
    layout = Layout.of(path, is_growing)
    clocks = _clocks(layout)
    with opened(path) as file:
        lines = sound_lines(path, file, layout.delimiter, is_growing)
        rows = read_rows(path, lines, layout, [*clocks, column])
    # A steady run of SU2 has columns for time that stay at 0.
    known = [times[np.isfinite(times)] for times in rows.T[:-1]]
    clock = next((i for i, times in enumerate(known) if (times != times[:1]).any()), 0)
    steps = np.diff(known[clock])
    if len(clocks) == 1 and len(steps) > 1 and 2 * np.count_nonzero(steps > 0) < len(steps):
        raise Place(path).error(
            f"'{clocks[0]}' is taken as the time, but in most rows it does not rise. "
            "Give the file one row for each time, oldest first, and name that column 'time'."
        )
    return rows[:, [clock, -1]]
