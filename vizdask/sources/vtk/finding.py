"""Which files a name stands for: itself, a pattern, or a folder's one result."""

import math
import operator
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path

from vizdask.errors import Place, suggest
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import indexes
from vizdask.sources.vtk.companions import Series, series_of, without_companions
from vizdask.sources.vtk.formats import REFUSED, exodus_names, format_of, own_format, refusal_of
from vizdask.sources.vtk.formats.ensight.servers import read_servers
from vizdask.sources.vtk.formats.installed import installed_ending
from vizdask.sources.vtk.indexes import Timetable
from vizdask.sources.vtk.numbering import is_counted, numbers_of, pattern_of, shape_of
from vizdask.sources.vtk.pvd import read_pvd

_TIMETABLES = {
    ".pvd": ("pvd", "ParaView collection", read_pvd),
    ".series": ("series", "file series", indexes.read_series),
}
# In a folder, an index wins over the files that it lists.
_PRECEDENCE = ((*_TIMETABLES, ".sos"), indexes.COMPOSITE, indexes.PARTITIONED)


@dataclass(frozen=True)
class FoundResult:
    path: Path  # a file or a pattern
    format: str
    layout: str
    timetable: Timetable  # without times, if the files know their own
    is_numbered: bool = False  # then it has the files' numbers, or none if several vary


def looks_like_result(path: Path) -> bool:
    if path.is_dir():
        return bool(_known(_names(path)))
    return bool(_known([path.name]) or (_is_pattern(path) and _matches(path)))


def find(path: Path, is_exact: bool = False) -> FoundResult:
    """Unless `is_exact`, the first file of a numbered series stands for all of it."""
    if path.is_dir():
        path = _only_result(path)
    if _is_pattern(path):
        return _numbered(path)
    if stretches := exodus_names.stretches(path, _names(path.parent), is_exact):
        return _exodus(path, stretches)
    if not os.path.isfile(path):  # noqa: PTH113 - it does not raise
        beside = _names(path.parent)
        fix = suggest(path.name, beside) if beside else "Name a result's file or folder."
        raise Place(path).error(f"there is no such file or folder. {fix}")
    if path.suffix.lower() == ".sos":
        entries = tuple(("", name) for name in read_servers(path))
        return FoundResult(path, "ensight", "EnSight Gold, in pieces", [(None, entries)])
    if path.suffix.lower() in _TIMETABLES:
        name, title, read = _TIMETABLES[path.suffix.lower()]
        if not (timetable := read(path)):
            raise Place(path).error("it lists no files. Run the solver, or name another result.")
        if name == "series":
            name = f"{_describe(path.parent / timetable[0][1][0][1])[0]}-series"
        return FoundResult(path, name, f"VTK, {title}", timetable)
    if not is_exact and (series := series_of(path, [path.name])):
        return _with_companions(path, series)
    if len(kin := _kin(path)) > 1:
        pattern = pattern_of(kin)
        if not is_exact and starts_series(path):
            alone = f"[{path.name[0]}]{path.name[1:]}"
            remark(f"{path} is taken with its series, '{pattern}'. For it alone, name '{alone}'.")
            return _numbered(path.with_name(pattern))
        remark(f"{path} is one of {len(kin)} numbered files. Name '{pattern}' to get them all.")
    return FoundResult(path, *_describe(path), [(None, (("", path.name),))])


def starts_series(path: Path) -> bool:
    """Solvers pad their counters. `run1.vtu` and `run2.vtu` are more likely two results."""
    return len(kin := _kin(path)) > 1 and path.name == kin[0] and is_counted(kin)


def _kin(path: Path) -> list[str]:
    return [name for name in _names(path.parent) if shape_of(name) == shape_of(path.name)]


def _describe(path: Path) -> tuple[str, str]:
    suffix = path.suffix.lower()
    if suffix in indexes.PARTITIONED + indexes.COMPOSITE:
        return suffix[
            1:
        ], f"VTK XML, {'multi-block' if suffix in indexes.COMPOSITE else 'in pieces'}"
    format = format_of(path)
    return suffix[1:] if format.name == "vtk-xml" else format.name, format.title


def is_built_in(name: str) -> bool:
    return any(map(name.lower().endswith, _PRECEDENCE)) or own_format(name) is not None


def _known(names: list[str]) -> list[str]:
    """Packages are asked only where we read nothing, so that none changes what a name means."""
    has_own = any(map(is_built_in, names))
    installed = [] if has_own else list(filter(installed_ending, names))
    return installed or [name for name in names if is_built_in(name) or refusal_of(name)]


def _is_pattern(path: Path) -> bool:
    return bool(re.search(r"[*?[]", path.name)) and not os.path.lexists(path)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(n for n in os.listdir(folder) if not n.startswith("."))  # noqa: PTH208
    except (OSError, ValueError):
        return []


def _matches(pattern: Path) -> list[str]:
    return _known([name for name in _names(pattern.parent) if fnmatchcase(name, pattern.name)])


def _without_sequels(names: list[str]) -> list[str]:
    """The pieces and continuations of an Exodus result count as one, under their common name."""
    return list(dict.fromkeys(map(exodus_names.base_of, names)))


def _only_result(folder: Path) -> Path:
    names = _names(folder)
    readable = [name for name in names if is_built_in(name)]
    for suffixes in _PRECEDENCE:
        readable = [name for name in readable if name.lower().endswith(suffixes)] or readable
    readable = without_companions(folder, readable)
    # A .dat file is often just a table.
    readable = [name for name in readable if not name.lower().endswith(".dat")] or readable
    # A .plt file is often a script for gnuplot, or a second copy of the result.
    readable = [name for name in readable if not name.lower().endswith(".plt")] or readable
    readable = readable or list(filter(installed_ending, names))
    readable = readable or [name for name in names if name.lower().endswith(tuple(REFUSED))]
    results = defaultdict(list)
    for name in _without_sequels(readable):
        results[shape_of(name)].append(name)
    choices = [kin[0] if len(kin) == 1 else pattern_of(kin) for kin in results.values()]
    if not choices:
        raise Place(folder).error(
            "there is no result in this folder. Name an OpenFOAM case's folder (with "
            "constant/polyMesh), or a result file such as a .pvd, .vtu, .case, .cgns or .e."
        )
    if len(choices) > 1:
        raise Place(folder).error(f"it holds several results. Name one. {suggest('', choices)}")
    return folder / choices[0]


def _numbered(pattern: Path) -> FoundResult:
    matches = _matches(pattern)
    if len(matches) > 1 and (series := series_of(pattern, matches)):
        return _with_companions(pattern, series)
    names = _without_sequels(matches)
    if not names:
        raise Place(pattern).error("no result file matches this pattern. Check folder and name.")
    if len({shape_of(name) for name in names}) > 1:
        raise Place(pattern).error(
            f"it matches files of different series, such as {names[0]} and "
            f"{next(n for n in names if shape_of(n) != shape_of(names[0]))}. Narrow the pattern."
        )
    if len(matches) == 1:
        return find(pattern.parent / matches[0], is_exact=True)
    if len(names) == 1:
        return find(pattern.parent / names[0])
    if pattern.suffix.lower() in _PRECEDENCE[0]:
        raise Place(pattern).error(f"it matches several series. Name one. {suggest('', names)}")
    beside = _names(pattern.parent)
    if set(names) & {base for name in beside if (base := exodus_names.base_of(name)) != name}:
        raise Place(pattern).error(
            f"it matches several Exodus results in several files. Name one. {suggest('', names)}"
        )
    numbered = sorted(zip(numbers_of(names), names, strict=True))
    # Several numbers may vary if they rise together, as a step's count and its time do.
    is_clear = all(math.isfinite(x) for numbers, _ in numbered for x in numbers) and all(
        one and all(map(operator.lt, one, other)) for (one, _), (other, _) in pairwise(numbered)
    )
    name, title = _describe(pattern.parent / names[0])
    timetable: Timetable = [
        (numbers[0] if is_clear else None, (("", file),)) for numbers, file in numbered
    ]
    return FoundResult(pattern, name, f"{title}, numbered files", timetable, is_numbered=True)


def _with_companions(path: Path, series: Series) -> FoundResult:
    name, title = _describe(path.parent / series[0][1])
    if len(series) == 1:
        return FoundResult(path, name, title, [(None, (("", series[0][1]),))])
    timetable: Timetable = [(number, (("", file),)) for number, file in series]
    return FoundResult(path, name, f"{title}, numbered files", timetable, is_numbered=True)


def _exodus(path: Path, stretches: list[list[str]]) -> FoundResult:
    layout = "Exodus"
    if (pieces := len(stretches[0])) > 1:
        layout += f", split in {pieces}"
    if len(stretches) > 1:
        layout += f", continued in {len(stretches) - 1} more"
    timetable: Timetable = [(None, tuple(("", name) for name in files)) for files in stretches]
    return FoundResult(path, "exodus", layout, timetable)
