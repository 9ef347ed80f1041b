"""The files of OpenFOAM's function objects."""

import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import Place
from vizdask.sources.remarks import remark
from vizdask.sources.tables.last_line import sound_lines
from vizdask.sources.tables.text import head, is_missing, is_number, number, opened

_HEADER = re.compile(r"#\s*Time(\s[^;\[]*|\s+patch\s.*)?$")
_NAME = re.compile(
    r"[^\s#]\S*(?: \[[^]]*\])?"
)  # with any unit; continuityError has a # before each
_VALUE = re.compile(r"\([^()]*\)|[^\s()]+")
_PARTS = re.compile(r"(\w+?)s?\((\w+(?:,? \w+)+)\)")  # forces(pressure viscous)
_COMPONENTS = {
    3: ["x", "y", "z"],
    6: ["xx", "xy", "xz", "yy", "yz", "zz"],
    9: [row + column for row in "xyz" for column in "xyz"],
}
# What a probe outside the mesh reads, in double and single precision: from openfoam.org's number
# to openfoam.com's.
_NOT_FOUND = (-2e307, -1e300), (-3.5e37, -0.999e37)

Columns = dict[str, list[int]]  # the cells of a row whose sum each column is


def is_foam(path: Path) -> bool:
    """Also if the solver has not yet written more than comments."""
    lines = head(path)
    rows = [line for line in lines if line.strip() and line[0] != "#"]
    return not rows or (any(map(_HEADER.match, lines)) and "," not in rows[0])


def foam_columns(path: Path) -> list[str]:
    names: dict[str, None] = {}
    for _, cells, columns in _rows(path, head(path)):
        for name, (first, *_) in columns.items():
            if name not in names and (is_number(cells[first]) or is_missing(cells[first])):
                names[name] = None
    return list(names)


def read_foam(path: Path, column: str, is_growing: bool) -> Array:
    """Times and values, with NaN where a row lacks the column."""
    values = array("d")
    with opened(path) as file:
        for line, cells, columns in _rows(path, sound_lines(path, file, " ", is_growing)):
            parts = columns.get(column)
            try:
                time, value = float(cells[0]), 0.0 if parts else math.nan
                for part in parts or ():
                    value += float(cells[part])
            except ValueError:
                time = number(cells[0], ".", path, line)
                value = sum(number(cells[i], ".", path, line) for i in parts) if parts else math.nan
            if not parts and values and values[-2] == time:  # the row of another patch or field
                continue
            values.append(time)
            values.append(value)
    rows = np.frombuffer(values).reshape(-1, 2)
    for low, high in _NOT_FOUND:
        rows[(low <= rows[:, 1]) & (rows[:, 1] <= high), 1] = np.nan
    times = rows[~np.isnan(rows[:, 1]), 0]
    if 2 * np.count_nonzero(np.diff(times) == 0) >= len(times) > 0:
        remark(f"{path} has several rows for each time, of which only the last is shown.")
    return rows


def _rows(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, list[str], Columns]]:
    header: list[str] = []
    known: dict[tuple[str, int], Columns] = {}
    is_labelled = False
    for line, text in enumerate(lines, 1):
        if text[-1] != "\n":  # the solver is still writing it
            return
        if text[0] == "#":
            if _HEADER.match(text):
                header, known = _names(text), {}
                is_labelled = header[:1] in (["patch"], ["field"])
            continue
        cells = (text.replace("(", " ").replace(")", " ") if "(" in text else text).split()
        if not cells:
            continue
        label = "".join(text.split(None, 2)[1:2]) if is_labelled else ""
        if (label, len(cells)) not in known:
            known[label, len(cells)] = _columns(Place(path, line), header, label, text)
        yield line, cells, known[label, len(cells)]


def _names(header: str) -> list[str]:
    """Those after the time. One that comes again, as for each gauge, is numbered."""
    header = _PARTS.sub(
        lambda m: " ".join(f"{m[1]}_{part}" for part in m[2].replace(",", "").split()), header
    )
    plain = re.sub(r"(?<!\S)\(([^()]*)\)", r"\1", header[1:])
    names = _NAME.findall(plain)[1:]
    totals, seen = Counter(names), defaultdict[str, Iterator[int]](count)
    return [name if totals[name] == 1 else f"{name}_{next(seen[name])}" for name in names]


def _columns(place: Place, header: list[str], label: str, text: str) -> Columns:
    """`label` is the patch or field that the row is for, where each has a row of its own."""
    prefix, position = "", 1
    values = text.split(None, 2 if label else 1)[2 if label else 1 :]
    sizes = [len(value.strip("()").split()) for value in _VALUE.findall("".join(values))]
    if label:
        prefix, header = f"{label}_", header[1:]
        position += len(re.findall(r"[^()]+", label))  # mag(U) is two cells
    elif all(name.isdigit() for name in header):  # probes, in a file named after their field
        prefix, header = f"{place.path.name}_", header or [str(i) for i in range(len(sizes))]
    if len(header) == sum(sizes):
        sizes = [1] * len(header)
    elif sizes == [3, 3] * len(header):  # boxes
        header = [f"{name}_{corner}" for name in header for corner in ("min", "max")]
    if len(header) != len(sizes):
        raise place.error(
            f"The row has {len(sizes)} values after the time, but the header names {len(header)}. "
            "Mend or remove the row."
        )
    columns: Columns = {}
    for name, size in zip(header, sizes, strict=True):
        for suffix in _COMPONENTS.get(size, range(size)):
            columns[f"{prefix}{name}" if size == 1 else f"{prefix}{name}_{suffix}"] = [position]
            position += 1
    # The Foundation's forces.dat has only the parts of each force.
    for name, cells in list(columns.items()):
        if part := re.fullmatch(r"(force|moment)_(?:pressure|viscous|porous)(_[xyz])", name):
            columns.setdefault(f"{part[1]}_total{part[2]}", []).extend(cells)
    return columns
