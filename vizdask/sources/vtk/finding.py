"""Which files a name stands for: itself, a pattern, or a folder's one result."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from vizdask.errors import Place, suggest
from vizdask.sources.remarks import remark
from vizdask.sources.vtk import indexes
from vizdask.sources.vtk.formats import REFUSED, find_format, format_of, refusal_of
from vizdask.sources.vtk.formats.plot3d import GRIDS
from vizdask.sources.vtk.indexes import Timetable

_TIMETABLES = {
    ".pvd": ("pvd", "ParaView collection", indexes.read_pvd),
    ".series": ("series", "file series", indexes.read_series),
}
_SPLIT = re.compile(r"(.+)\.(\d+)\.(\d+)")  # Exodus: name.e.pieces.piece
_NUMBER = re.compile(r"(\d+\.\d+(?:[eE][-+]?\d+)?|\d+)")
# In a folder, an index wins over the files that it lists.
_PRECEDENCE = (tuple(_TIMETABLES), indexes.COMPOSITE, indexes.PARTITIONED)


@dataclass(frozen=True)
class FoundResult:
    path: Path  # a file or a pattern
    format: str
    layout: str
    timetable: Timetable  # one entry without a time, if the file knows its own times
    is_timed: bool = True  # else the timetable has the files' numbers


def looks_like_result(path: Path) -> bool:
    if path.is_dir():
        return any(map(_is_known, _names(path)))
    return _is_known(path.name) or bool(_is_pattern(path) and _matches(path))


def find(path: Path, is_exact: bool = False) -> FoundResult:
    """Unless `is_exact`, the first file of a numbered series stands for all of it."""
    if path.is_dir():
        path = _only_result(path)
    if _is_pattern(path):
        return _numbered(path)
    if pieces := _split_pieces(path):
        entries = tuple(("", name) for name in pieces)
        return FoundResult(path, "exodus", f"Exodus, split in {len(pieces)}", [(None, entries)])
    if not os.path.isfile(path):  # noqa: PTH113 - it does not raise
        beside = _names(path.parent)
        fix = suggest(path.name, beside) if beside else "Name a result's file or folder."
        raise Place(path).error(f"there is no such file or folder. {fix}")
    if path.suffix.lower() in _TIMETABLES:
        name, title, read = _TIMETABLES[path.suffix.lower()]
        if not (timetable := read(path)):
            raise Place(path).error("it lists no files. Run the solver, or name another result.")
        if name == "series":
            name = f"{_describe(path.parent / timetable[0][1][0][1])[0]}-series"
        return FoundResult(path, name, f"VTK, {title}", timetable)
    kin = [name for name in _names(path.parent) if _shape(name) == _shape(path.name)]
    if len(kin) > 1:
        pattern = _pattern_of(kin)
        # Solvers pad their counters. `run1.vtu` and `run2.vtu` are more likely two results.
        if path.name == kin[0] and _is_counted(kin) and not is_exact:
            alone = f"[{path.name[0]}]{path.name[1:]}"
            remark(f"{path} is taken with its series, '{pattern}'. For it alone, name '{alone}'.")
            return _numbered(path.with_name(pattern))
        remark(f"{path} is one of {len(kin)} numbered files. Name '{pattern}' to get them all.")
    return FoundResult(path, *_describe(path), [(None, (("", path.name),))])


def _describe(path: Path) -> tuple[str, str]:
    suffix = path.suffix.lower()
    if suffix in indexes.PARTITIONED + indexes.COMPOSITE:
        return suffix[
            1:
        ], f"VTK XML, {'multi-block' if suffix in indexes.COMPOSITE else 'in pieces'}"
    format = format_of(path)
    return suffix[1:] if format.name == "vtk-xml" else format.name, format.title


def _is_readable(name: str) -> bool:
    return any(map(name.lower().endswith, _PRECEDENCE)) or find_format(name) is not None


def _is_known(name: str) -> bool:
    return _is_readable(name) or refusal_of(name) is not None


def _is_pattern(path: Path) -> bool:
    return bool(re.search(r"[*?[]", path.name)) and not os.path.lexists(path)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(n for n in os.listdir(folder) if not n.startswith("."))  # noqa: PTH208
    except (OSError, ValueError):
        return []


def _matches(pattern: Path) -> list[str]:
    return [n for n in _names(pattern.parent) if fnmatchcase(n, pattern.name) and _is_known(n)]


def _shape(name: str) -> tuple[str, ...]:
    """What the files of a series have in common."""
    if split := _SPLIT.fullmatch(name):
        return (split[1],)
    return (*_NUMBER.split(Path(name).stem)[::2], Path(name).suffix)


def _is_counted(names: list[str]) -> bool:
    """Whether they differ by one number alone, which is padded to three digits or more."""
    columns = zip(*(_NUMBER.findall(Path(name).stem) for name in names), strict=False)
    varying = [column for column in columns if len(set(column)) > 1]
    return len(varying) == 1 and re.fullmatch(r"0\d{2,}", varying[0][0]) is not None


def _pattern_of(names: list[str]) -> str:
    columns = zip(*(_NUMBER.split(Path(name).stem) for name in names), strict=False)
    stem = "".join(column[0] if len(set(column)) == 1 else "*" for column in columns)
    return stem + Path(names[0]).suffix


def _only_result(folder: Path) -> Path:
    names = _names(folder)
    readable = [name for name in names if _is_readable(name)]
    for suffixes in _PRECEDENCE:
        readable = [name for name in readable if name.lower().endswith(suffixes)] or readable
    # A .dat file is often just a table, or the data of a Fluent case.
    readable = [name for name in readable if not name.lower().endswith(".dat")] or readable
    if any(name.lower().endswith(".q") for name in readable):  # PLOT3D's solutions find their grid
        readable = [name for name in readable if not name.lower().endswith(GRIDS)]
    results = defaultdict(list)
    for name in readable or [name for name in names if name.lower().endswith(tuple(REFUSED))]:
        results[_shape(name)].append(name)
    choices = [
        kin[0] if len(kin) == 1 or _SPLIT.fullmatch(kin[0]) else _pattern_of(kin)
        for kin in results.values()
    ]
    if not choices:
        raise Place(folder).error(
            "there is no result in this folder. Name an OpenFOAM case's folder (with "
            "constant/polyMesh), or a result file such as a .pvd, .vtu, .case, .cgns or .e."
        )
    if len(choices) > 1:
        raise Place(folder).error(f"it holds several results. Name one. {suggest('', choices)}")
    return folder / choices[0]


def _numbered(pattern: Path) -> FoundResult:
    names = _matches(pattern)
    if not names:
        raise Place(pattern).error("no result file matches this pattern. Check folder and name.")
    if len({_shape(name) for name in names}) > 1:
        raise Place(pattern).error(
            f"it matches files of different series, such as {names[0]} and "
            f"{next(n for n in names if _shape(n) != _shape(names[0]))}. Narrow the pattern."
        )
    if len(names) == 1 or _SPLIT.fullmatch(names[0]):
        return find(pattern.parent / names[0], is_exact=True)
    if pattern.suffix.lower() in _TIMETABLES:
        raise Place(pattern).error(f"it matches several series. Name one. {suggest('', names)}")
    columns = zip(*(_NUMBER.findall(Path(name).stem) for name in names), strict=True)
    varying = [column for column in columns if len(set(column)) > 1]
    times = [float(number) for number in varying[0]] if len(varying) == 1 else []
    if len(set(times)) < len(names):
        raise Place(pattern).error(
            "its files do not differ by exactly one number, so their order is unclear. "
            "Narrow the pattern, or list them in a .pvd file."
        )
    name, title = _describe(pattern.parent / names[0])
    timetable: Timetable = [(t, (("", file),)) for t, file in zip(times, names, strict=True)]
    return FoundResult(pattern, name, f"{title}, numbered files", timetable, is_timed=False)


def _split_pieces(path: Path) -> list[str]:
    """Any piece of a split Exodus result stands for all, and so does their common name."""
    format = find_format(path.name)
    split = _SPLIT.fullmatch(path.name)
    if format is None or format.name != "exodus" or (not split and os.path.lexists(path)):
        return []
    base = split[1] if split else path.name
    kin = [m for n in _names(path.parent) if (m := _SPLIT.fullmatch(n)) and m[1] == base]
    if not kin:
        return []
    count = int(split[2]) if split else max(int(match[2]) for match in kin)
    pieces = {int(match[3]): match[0] for match in kin if int(match[2]) == count}
    absent = min(set(range(len(pieces) + 1)) - set(pieces))
    if absent < count:
        raise Place(path).error(f"piece {absent} of {base}.{count} is missing. Restore it.")
    return [pieces[piece] for piece in range(count)]
