"""Putting a data file's variables on a case's zones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vizdask._util.arrays import Array
from vizdask.errors import DamagedFileError
from vizdask.sources.vtk.file_format import Fields
from vizdask.sources.vtk.formats.fluent.model import Values
from vizdask.sources.vtk.formats.fluent.zones import ZoneMesh

_LISTS = re.compile(r"SV_Y([-_]|$)|SPECIES|UD[MS]")  # no vectors, even with three columns


def fields_of(
    data: Path, case: Path, meshes: Sequence[ZoneMesh], stored: Sequence[Values], wanted: Fields
) -> list[dict[str, Array]]:
    """For each zone. A face that has no value of its own takes that of its cell."""
    spans = [mesh.zone.span for mesh in meshes if mesh.cells is None]
    starts, stops = {span.start for span in spans}, {span.stop for span in spans}
    on_cells = [values.span for values in stored if values.is_on_cells]
    variables = defaultdict(list)
    for values in sorted(stored, key=lambda values: not values.is_on_cells):
        variables[values.name].append(values)
    if (
        not on_cells
        or min(s.start for s in on_cells) not in starts
        or (max(s.stop for s in on_cells) not in stops)
    ):
        raise _mismatch(data, case)
    found: list[dict[str, Array]] = [{} for _ in meshes]
    for variable, lists in variables.items():
        components = lists[0].components
        columns = {variable: slice(None)}
        if components > 3 or (components > 1 and _LISTS.search(variable)):
            columns = {f"{variable}_{n}": slice(n, n + 1) for n in range(components)}
        columns = {name: part for name, part in columns.items() if wanted is None or name in wanted}
        if not columns:
            continue
        loaded = [(v, v.load()) for v in lists if v.components == components and _used(v, meshes)]
        cells, faces = (
            [(v.span, rows) for v, rows in loaded if v.is_on_cells == c] for c in (1, 0)
        )
        for mesh, fields in zip(meshes, found, strict=True):
            span = mesh.zone.span
            if mesh.rows is None or mesh.cells is None:
                rows = _within(cells, span)
                if rows is None and any(_overlap(span, each) for each, _ in cells):
                    raise _mismatch(data, case)
            elif (rows := _within(faces, span)) is not None:
                rows = rows[mesh.rows]
            else:
                rows = _beside(cells, mesh.cells)
            if rows is not None:
                fields.update({name: rows[:, part] for name, part in columns.items()})
    return found


def _mismatch(data: Path, case: Path) -> DamagedFileError:
    return DamagedFileError(
        f"{data}: its values do not fit the cells of {case.name}. "
        "Put the case file that was saved with it beside it, under the same name."
    )


def _overlap(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _used(values: Values, meshes: Sequence[ZoneMesh]) -> bool:
    patches = (mesh.zone.span for mesh in meshes if mesh.cells is not None)
    return values.is_on_cells or any(_overlap(values.span, span) for span in patches)


def _within(lists: list[tuple[range, Array]], span: range) -> Array | None:
    """None unless the lists cover the span, once."""
    parts, end = [], span.start
    for each, rows in sorted(lists, key=lambda entry: entry[0].start):
        if shared := _overlap(each, span):
            if shared.start != end:
                return None
            parts.append(rows[shared.start - each.start : shared.stop - each.start])
            end = shared.stop
    return np.concatenate(parts) if end == span.stop else None


def _beside(lists: list[tuple[range, Array]], cells: Array) -> Array | None:
    found = None
    for span, rows in lists:
        if (is_inside := (cells >= span.start) & (cells < span.stop)).any():
            if found is None:
                found = np.full((len(cells), rows.shape[1]), np.nan, np.result_type(rows, "f4"))
            found[is_inside] = rows[cells[is_inside] - span.start]
    return found
